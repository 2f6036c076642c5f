package model

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openai/openai-go/v3/option"

	"github.com/tongs/tongs/resolver"
)

func TestNewChecksWhereAKeyGoes(t *testing.T) {
	key := func(context.Context, func(resolver.Secret) error) error { return nil }
	for url, want := range map[string]string{
		"https://models.example/v1/":             "",
		"http://LOCALHOST:8000/v1":               "",
		"http://[::1]:8000/v1":                   "",
		"http://models.example/v1":               "in the clear",
		"http://localhost.example/v1":            "in the clear",
		"localhost:8000":                         "must look like",
		"https://me:quoted@models.example/v1":    "no password",
		"https://models.example/v1?key=quoted":   "no password",
		"https://models.example:quoted/v1?a=%zz": "must look like",
	} {
		_, err := New(Config{URL: url, Key: key})
		if got := fmt.Sprint(err); (err == nil) != (want == "") || !strings.Contains(got, want) || strings.Contains(got, "quoted") {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
	}
}

// served is a server that needs no network.
type served func(*http.Request) *http.Response

func (s served) Do(req *http.Request) (*http.Response, error) { return s(req), nil }

func (s served) complete(l Listener) error {
	c, err := New(Config{URL: "https://models.invalid/v1"})
	if err != nil {
		return err
	}
	c.api.Options = append(c.api.Options, option.WithHTTPClient(s))
	l.Text = func(string) {}
	_, err = c.Complete(context.Background(), []Message{User("Go")}, nil, l)
	return err
}

func answering(body io.Reader) served {
	return func(*http.Request) *http.Response {
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body)}
	}
}

func TestRetriesWaitAsAsked(t *testing.T) {
	const s = time.Second
	for asked, want := range map[string][]time.Duration{
		"":                              {s / 2, s, 2 * s, 4 * s},
		"7":                             {7 * s, 7 * s, 7 * s, 7 * s},
		"Sat, 01 Jan 2000 00:00:09 GMT": {9 * s, 0, 0, 0},
		"3600":                          nil,
	} {
		synctest.Test(t, func(t *testing.T) {
			var waits []time.Duration
			err := served(func(*http.Request) *http.Response {
				return &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {asked}}, Body: http.NoBody}
			}).complete(Listener{Retry: func(_ error, wait time.Duration) { waits = append(waits, wait) }})
			if err == nil || !slices.EqualFunc(waits, want, func(got, most time.Duration) bool { return got <= most && got >= most*3/4 }) {
				t.Errorf("Retry-After %q: waited %v, and got %v", asked, waits, err)
			}
		})
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestAReplyIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := served(func(req *http.Request) *http.Response {
			return answering(readerFunc(func([]byte) (int, error) {
				<-req.Context().Done()
				return 0, req.Context().Err()
			}))(req)
		}).complete(Listener{})
		if !errors.Is(err, errSilent) {
			t.Errorf("a silent server: %v", err)
		}
	})
	comment := ":" + strings.Repeat(" ", 1000) + "\n"
	err := answering(readerFunc(func(p []byte) (int, error) { return copy(p, comment), nil })).complete(Listener{})
	if !errors.Is(err, errTooLarge) {
		t.Errorf("an endless reply: %v", err)
	}
}
