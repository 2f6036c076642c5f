// Package cloudtest stands in for the clouds' token services, on loopback. Each
// checks the parent credential and records what it was asked for.
package cloudtest

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tongs/tongs/resolver"
)

// Client reaches only loopback addresses, and looks no name up.
func Client() *http.Client {
	return &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if to, err := netip.ParseAddrPort(address); err != nil || !to.Addr().IsLoopback() {
				return nil, &net.OpError{Op: "dial", Err: fmt.Errorf("%s is not on loopback", address)}
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}}
}

// A Server is a token service. It ends with its test.
type Server struct {
	URL string

	mu     sync.Mutex
	asked  []url.Values
	status int
	body   string
}

func (s *Server) start(t testing.TB, handler http.Handler) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		s.mu.Lock()
		status, body := s.status, s.body
		s.mu.Unlock()
		if status == 0 {
			handler.ServeHTTP(w, req)
			return
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
}

// Answer makes this the answer to every request from now on.
func (s *Server) Answer(status int, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status, s.body = status, body
}

// Asked returns the parameters of each request for a token.
func (s *Server) Asked() []url.Values {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.asked)
}

func (s *Server) record(asked url.Values) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asked = append(s.asked, asked)
}

type object map[string]any

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// Lacks fails the test if secret shows in any of values: printed, or as a credential's field.
func Lacks(t testing.TB, secret string, values ...any) {
	t.Helper()
	for _, value := range values {
		shown := []string{fmt.Sprintf("%v %+[1]v %#[1]v", value)}
		if c, ok := value.(resolver.Credential); ok {
			for _, field := range c.Fields {
				shown = append(shown, field.Reveal())
			}
		}
		if strings.Contains(strings.Join(shown, "\n"), secret) {
			t.Errorf("the secret shows in a %T", value)
		}
	}
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
