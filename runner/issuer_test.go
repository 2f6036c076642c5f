package runner_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/lease"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/service"
)

var refreshRef = ref.MustParse("test://refresh")

func accessToken(n int) string  { return testsecret.New(fmt.Sprint("access", n)) }
func refreshToken(n int) string { return testsecret.New(fmt.Sprint("refresh", n)) }

// A safe is a store that, like a remote vault, does not announce changes.
type safe struct {
	mu     sync.Mutex
	values map[string]string
	broken bool
}

func (s *safe) Resolve(_ context.Context, r ref.Ref) (resolver.Credential, error) {
	return resolver.Value(resolver.NewSecret(s.get(r.Path()))), nil
}

func (s *safe) Store(ctx context.Context, r ref.Ref, value resolver.Secret) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.broken {
		return fmt.Errorf("%w: cannot write %s", errBroken, value.Reveal())
	}
	if ctx.Err() == nil {
		s.values[r.Path()] = value.Reveal()
	}
	return ctx.Err()
}

func (s *safe) Delete(context.Context, ref.Ref) error { return errBroken }

func (s *safe) get(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.values[name]
}

func (s *safe) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// An issuer is a token endpoint that takes each refresh token once, and an API that
// echoes every token there has been. Set its options before the first call.
type issuer struct {
	*safe
	t   *testing.T
	url string

	lifetime int
	bodyOnly bool             // where it looks for the client's secret
	answer   http.HandlerFunc // in place of a token
	onIssue  func()
	onCall   func()

	state   sync.Mutex
	forms   []url.Values
	issued  int
	revoked int // access tokens up to this one
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{t: t, lifetime: 3600, safe: &safe{values: map[string]string{"client": token, "refresh": refreshToken(0)}}}
	server := httptest.NewServer(i)
	t.Cleanup(server.Close)
	i.url = server.URL
	return i
}

func (i *issuer) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	i.state.Lock()
	defer i.state.Unlock()
	if req.URL.Path == "/token/" {
		i.issue(w, req)
		return
	}
	if i.onCall != nil {
		i.onCall()
	}
	var all []string
	status := http.StatusUnauthorized
	for n := 1; n <= i.issued; n++ {
		if n > i.revoked && req.Header.Get("Authorization") == "Bearer "+accessToken(n) {
			status = http.StatusOK
			all = append(all, accessToken(n))
		}
	}
	if req.URL.Query().Has("refresh") {
		all = append(all, refreshToken(i.issued))
	}
	reply(status, strings.Join(all, " "))(w, req)
}

func (i *issuer) issue(w http.ResponseWriter, req *http.Request) {
	check(req.ParseForm())
	i.forms = append(i.forms, req.PostForm)
	_, secret, _ := req.BasicAuth()
	if i.bodyOnly {
		secret = req.PostForm.Get("client_secret")
	}
	w.Header().Set("Content-Type", "application/json")
	switch refreshing := req.PostForm.Get("grant_type") == "refresh_token"; {
	case i.answer != nil:
		i.answer(w, req)
	case secret != i.get("client"):
		reply(401, `{"error": "invalid_client"}`)(w, req)
	case refreshing && req.PostForm.Get("refresh_token") != refreshToken(i.issued):
		reply(400, `{"error": "invalid_grant"}`)(w, req)
	default:
		if i.issued++; i.onIssue != nil {
			i.onIssue()
		}
		check(json.NewEncoder(w).Encode(map[string]any{
			"access_token": accessToken(i.issued), "refresh_token": refreshToken(i.issued), "expires_in": i.lifetime,
		}))
	}
}

func (i *issuer) requests() []url.Values {
	i.state.Lock()
	defer i.state.Unlock()
	return i.forms
}

func (i *issuer) revoke() {
	i.state.Lock()
	defer i.state.Unlock()
	i.revoked = i.issued
}

func (i *issuer) service(refresh ref.Ref) service.Service {
	s := bearer(i.t, i.url+"/v1")
	s.Headers, s.OAuth2 = nil, &service.OAuth2{
		TokenURL: i.url + "/token/", ClientID: ref.MustParseTemplate("tongs"), ClientSecret: ref.MustParseTemplate("{{test://client}}"),
		RefreshToken: refresh, Scopes: []string{"read", "write"}, Params: map[string]string{"audience": "the api"},
	}
	return s
}

func (i *issuer) config(refresh ref.Ref) runner.Config {
	return runner.Config{Services: map[string]service.Service{"api": i.service(refresh)}, Store: i.safe}
}

// start returns a runner that shares nothing but the safe with others, as in another process.
func (i *issuer) start(cfg runner.Config, opts lease.Options) *rig {
	r := &rig{ring: audit.NewRing(500)}
	leases := lease.New(i.safe, opts)
	var err error
	r.Runner, err = runner.New(leases, mask.New(), r.ring, cfg)
	must(i.t, err)
	i.t.Cleanup(func() {
		r.CloseIdleConnections()
		must(i.t, leases.Close(context.Background()))
		events := fmt.Sprint(r.ring.Events())
		for n := range len(i.requests()) + 1 {
			if strings.Contains(events, accessToken(n)) || strings.Contains(events, refreshToken(n)) {
				i.t.Errorf("a token is in the audit log: %s", events)
			}
		}
	})
	return r
}

// together runs f n times at once.
func together(n int, f func(n int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { f(i) })
	}
	all.Wait()
}

func (r *rig) wantStatus(t *testing.T, name string, status int) runner.CallResult {
	t.Helper()
	result, err := r.Call(t.Context(), runner.CallRequest{Service: name, Path: "/me"})
	if err != nil || result.Status != status {
		t.Errorf("got %+v, %v; want status %d", result, err, status)
	}
	return result
}
