package service_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/runner/service"
)

// misplaced stands wherever a person or a server might put a secret. No error may quote it.
var misplaced = testsecret.New("misplaced")

const base = `base_url = "https://api.example.com/v1"` + "\n"

func decode(t testing.TB, config string) service.Service {
	t.Helper()
	var s service.Service
	if err := toml.NewDecoder(strings.NewReader(config)).DisallowUnknownFields().Decode(&s); err != nil {
		t.Fatalf("decoding %s: %v", config, err)
	}
	return s
}

func allowing(t testing.TB, route string) service.Service {
	t.Helper()
	return decode(t, base+fmt.Sprintf("allow = [%q]", route))
}

func parse(t testing.TB, s string) *url.URL {
	t.Helper()
	u, err := url.Parse(s)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

// admit takes a target the way that a call does.
func admit(s service.Service, method, target string) error {
	u, err := s.URL(target)
	if err != nil {
		return err
	}
	_, err = s.Admit(method, u)
	return err
}

func wantError(t testing.TB, input string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), misplaced) {
		t.Errorf("%.100q: got error %v, want one that says %q and quotes no secret", input, err, want)
	}
}
