package runner_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tongs/tongs/lease"
	"github.com/tongs/tongs/runner"
)

func TestRotatedTokenIsTaughtAndSavedFirst(t *testing.T) {
	i := newIssuer(t)
	i.onCall = func() { equal(t, i.get("refresh"), refreshToken(i.issued)) }
	r := i.start(i.config(refreshRef), lease.Options{})
	result := r.call(t, runner.CallRequest{Path: "/me?refresh"})
	equal(t, result.Body, "[hidden:api access token] [hidden:test://refresh renewed]")
	equal(t, result.Warnings, nil)
	together(20, func(int) { r.wantStatus(t, "api", 200) })
	equal(t, len(i.requests()), 1)

	i.revoke()
	r.wantStatus(t, "api", 401)
	together(20, func(int) { r.wantStatus(t, "api", 200) })
	equal(t, i.get("refresh"), refreshToken(2))
}

func TestRotatedTokenOutlivesACancelledCall(t *testing.T) {
	i := newIssuer(t)
	ctx, cancel := context.WithCancel(t.Context())
	i.onIssue = cancel
	r := i.start(i.config(refreshRef), lease.Options{})
	if _, err := r.Call(ctx, runner.CallRequest{Service: "api", Path: "/me"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
	equal(t, i.get("refresh"), refreshToken(1))
	r.wantStatus(t, "api", 200)
	equal(t, len(i.requests()), 1)
}

func TestRotatedTokenThatCannotBeSaved(t *testing.T) {
	i := newIssuer(t)
	i.broken = true
	r := i.start(i.config(refreshRef), lease.Options{})
	for n := 1; n <= 2; n++ {
		warnings := strings.Join(r.wantStatus(t, "api", 200).Warnings, "\n")
		if !strings.Contains(warnings, "could not be saved (broken") || strings.Contains(warnings, refreshToken(n)) ||
			!strings.Contains(r.lastEvent().Detail, "could not be saved") {
			t.Errorf("the warnings are %q, and the event %+v", warnings, r.lastEvent())
		}
		if n == 1 {
			i.revoke()
			r.wantStatus(t, "api", 401)
		}
	}
	i.change(func() { i.broken = false })
	equal(t, r.wantStatus(t, "api", 200).Warnings, nil)
	equal(t, i.get("refresh"), refreshToken(2))
	equal(t, len(i.requests()), 2)
}

func TestRotatedTokenWithoutAStore(t *testing.T) {
	i := newIssuer(t)
	i.lifetime = -1
	cfg := i.config(refreshRef)
	cfg.Store = nil
	r := i.start(cfg, lease.Options{})
	for range 3 {
		equal(t, len(r.wantStatus(t, "api", 200).Warnings), 1)
	}
}

func TestStoredTokenWinsOverTheOneInMemory(t *testing.T) {
	i := newIssuer(t)
	i.broken = true
	r := i.start(i.config(refreshRef), lease.Options{})
	r.wantStatus(t, "api", 200)
	i.change(func() { i.values["refresh"] = other })
	_, err := r.try(t, runner.CallRequest{Path: "/me"})
	wantError(t, err, "invalid_grant")
	equal(t, i.requests()[1].Get("refresh_token"), other)
}

func TestServicesShareARefreshToken(t *testing.T) {
	i := newIssuer(t)
	cfg := i.config(refreshRef)
	cfg.Services["second"] = i.service(refreshRef)
	r := i.start(cfg, lease.Options{})
	together(20, func(n int) { r.wantStatus(t, []string{"api", "second"}[n%2], 200) })
	equal(t, len(i.requests()), 2)
}

func TestRunnersTakeTurns(t *testing.T) {
	i := newIssuer(t)
	i.lifetime = -1
	cfg := i.config(refreshRef)
	cfg.Locks = filepath.Join(t.TempDir(), "locks")
	rigs := []*rig{i.start(cfg, lease.Options{}), i.start(cfg, lease.Options{}), i.start(cfg, lease.Options{})}
	together(12, func(n int) { rigs[n%3].wantStatus(t, "api", 200) })
	equal(t, i.get("refresh"), refreshToken(12))
}

func TestAnUnsavedTokenOutlivesAReload(t *testing.T) {
	i := newIssuer(t)
	i.broken = true
	cfg := i.config(refreshRef)
	r := i.start(cfg, lease.Options{})
	r.wantStatus(t, "api", 200)
	cfg.Replaces = r.Runner
	i.change(func() { i.broken = false })
	i.start(cfg, lease.Options{}).wantStatus(t, "api", 200)
	equal(t, i.get("refresh"), refreshToken(2))
}
