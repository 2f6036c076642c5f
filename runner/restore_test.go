package runner_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/service"
)

// A client stands in for a command's own requests, which it makes as the proxy would.
type client func(ctx context.Context, through http.RoundTripper)

func (c client) Open(ctx context.Context, r *runner.Runner, _ runner.Confinement, _ *exec.Cmd) (runner.Route, error) {
	through, err := r.Transport("state")
	c(ctx, through)
	return runner.Route{Close: func() error { return nil }}, err
}

func TestACommandGetsBackWhatItHoldsAndWritesNoMarker(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		equal(t, req.Method, http.MethodGet)
		fmt.Fprint(w, token, " ", other)
	}))
	defer api.Close()
	base, err := service.ParseBaseURL(api.URL)
	must(t, err)
	cfg := program(t, runner.Limits{})
	command := cfg.Commands["tool"]
	command.Services = []string{"state"}
	cfg.Commands["tool"], cfg.Services = command, map[string]service.Service{"state": {Host: service.Host{BaseURL: base}}}
	cfg.Proxy = client(func(ctx context.Context, through http.RoundTripper) {
		send := func(method, body string) (string, error) {
			req, _ := http.NewRequestWithContext(ctx, method, api.URL, strings.NewReader(body))
			resp, err := through.RoundTrip(req)
			if err != nil {
				return "", err
			}
			defer resp.Body.Close()
			reply, err := io.ReadAll(resp.Body)
			return string(reply), err
		}
		state, _ := send(http.MethodGet, "")
		equal(t, state, token+" [hidden:other]")
		_, err := send(http.MethodPut, state)
		equal(t, errors.Is(err, runner.ErrRefused), true)
	})
	r := newRig(t).start(t, cfg)
	must(t, r.sanitizer.Learn("other", other))
	equal(t, r.exec(t, tool("look", placeholder)).Warnings, []string{"the proxy changed a reply, as it held other, now hidden"})
}
