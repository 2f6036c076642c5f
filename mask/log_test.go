package mask_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/slogtest"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
)

func TestLogHandlerIsAHandler(t *testing.T) {
	var out bytes.Buffer
	slogtest.Run(t, func(*testing.T) slog.Handler {
		out.Reset()
		return mask.LogHandler(mask.New(), slog.NewJSONHandler(&out, nil))
	}, func(t *testing.T) (record map[string]any) {
		if err := json.Unmarshal(out.Bytes(), &record); err != nil {
			t.Fatal(err)
		}
		return record
	})
}

func TestLogsHoldNoSecretInAnyPlace(t *testing.T) {
	secret := testsecret.New("log")
	type login struct{ Password *string }
	var out bytes.Buffer
	for _, next := range []slog.Handler{slog.NewJSONHandler(&out, nil), slog.NewTextHandler(&out, nil)} {
		s := mask.New()
		logger := slog.New(mask.LogHandler(s, next)).With("early", secret).WithGroup(secret)
		if err := s.Learn("key", secret); err != nil {
			t.Fatal(err)
		}
		out.Reset()
		logger.Info(secret, secret, 1, "err", errors.New(secret), "login", login{&secret}, slog.Group("g", "bytes", []byte(secret)), "n", 7)
		if got := out.String(); strings.Contains(got, secret) || strings.Count(got, "[hidden:key]") < 6 || !strings.Contains(got, "7") {
			t.Errorf("got %s", got)
		}
	}
}

func TestJSONMasksEachText(t *testing.T) {
	secret, digits, s := testsecret.New("json"), testsecret.From("pin", "123456789", 30), mask.New()
	if err := errors.Join(s.Learn("key", secret), s.Learn("pin", digits)); err != nil {
		t.Fatal(err)
	}
	escaped := fmt.Sprintf(`\u%04x%s`, secret[0], secret[1:])
	got, hidden, err := mask.JSON(s, []byte(`{ "`+secret+`" : [`+digits+`, 1.50, "\"`+escaped+`"] }`), mask.Options{})
	if want := `{ "[hidden:key]" : ["[hidden:pin]", 1.50, "\"[hidden:key]"] }`; string(got) != want || hidden["key"] != 2 || err != nil {
		t.Errorf("got %s, %v, %v", got, hidden, err)
	}
	if got, _, err := mask.JSON(s, []byte(`{"a": "`+secret), mask.Options{}); got != nil || err == nil {
		t.Errorf("of broken JSON, got %s, %v", got, err)
	}
}

func TestLogsShowNoMoreThanWithoutTheHandler(t *testing.T) {
	secret, s := testsecret.New("log"), mask.New()
	named, token := testsecret.From("aws", alphanumeric, 40), testsecret.From("url", alphanumeric, 24)
	if err := s.Learn("key", secret); err != nil {
		t.Fatal(err)
	}
	user := struct {
		Name          string
		Key, Password string `json:"-"`
	}{"ada", secret, "unlogged"}
	var asJSON, asText bytes.Buffer
	slog.New(mask.LogHandler(s, slog.NewJSONHandler(&asJSON, nil))).Info("", "user", user, "m", map[string]string{"aws_secret_access_key": named})
	slog.New(mask.LogHandler(s, slog.NewTextHandler(&asText, nil))).Info("", "user", user, "aws_secret_access_key", named, "body", []byte("postgres://app:"+token+"@db.example.com/app"))
	all := asJSON.String() + asText.String()
	if !strings.Contains(asJSON.String(), `"user":{"Name":"ada"}`) || strings.Contains(all, secret) || strings.Contains(all, named) || strings.Contains(all, token) {
		t.Errorf("got %s", all)
	}
}

const alphanumeric = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
