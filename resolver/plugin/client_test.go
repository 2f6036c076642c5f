package plugin

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/resolvertest"
)

func inherit(globs ...string) func(*Config) {
	return func(cfg *Config) { cfg.Inherit = append(cfg.Inherit, globs...) }
}

func TestEnvConforms(t *testing.T) {
	t.Setenv("PROBE_SET", puppetValue)
	resolvertest.Run(t, resolvertest.Fixture{
		Resolver: newRig(t, "env", options{}, inherit("PROBE_*")),
		Existing: at("PROBE_SET"), Value: resolver.NewSecret(puppetValue), Missing: at("PROBE_NEVER_SET"),
	})
}

func TestLocalConforms(t *testing.T) {
	r, secret := newRig(t, "local", options{}), resolver.NewSecret(puppetValue)
	must(t, r.Store(t.Context(), at("team/github"), secret))
	resolvertest.Run(t, resolvertest.Fixture{
		Resolver: r, Existing: at("team/github"), Value: secret, Missing: at("team/none"), Writable: at("team/new"),
	})
	if log := r.finalLog(); log != "" {
		t.Errorf("all went well, yet the log has %q", log)
	}
}

func TestLeaseCrossesOver(t *testing.T) {
	r := newRig(t, "puppet", options{})
	got, err := r.Resolve(t.Context(), at("lease"))
	must(t, err)
	if diff := cmp.Diff(leased(puppetValue), got); diff != "" {
		t.Error(diff)
	}
	expires, err := r.Renew(t.Context(), at("lease"), got.Lease)
	if err != nil || !expires.Equal(puppetEnd.Add(time.Hour)) {
		t.Errorf("Renew: %v, %v", expires, err)
	}
	must(t, r.Revoke(t.Context(), at("lease"), got.Lease))
	r.wantCount("renew p://lease {one true}", 1)
	r.wantCount("revoke one", 1)
}

func TestValuesAreAnyBytesUpToTheLimit(t *testing.T) {
	r := newRig(t, "puppet", options{})
	if r.get("size/1048576") != allBytes(resolver.MaxSecretSize) {
		t.Error("the value has changed")
	}
	wantError(t, r.try("size/1048577"), nil, "at most 1 MiB")
	r.wantCount("revoke one", 1)
	wantError(t, r.Store(t.Context(), at("x"), resolver.NewSecret(allBytes(resolver.MaxSecretSize+1))), nil, "at most 1 MiB")
}

func TestErrorsKeepKindAndText(t *testing.T) {
	r := newRig(t, "puppet", options{Token: testsecret.New("token")})
	paths := []string{"fail/none", "fail/KIND_UNAVAILABLE,KIND_DEADLINE_EXCEEDED"}
	for kind := range kinds {
		paths = append(paths, "fail/"+kind.String())
	}
	for _, path := range paths {
		err := r.try(path)
		wantError(t, err, nil, "no luck with [hidden:puppet.token]")
		for kind, sentinel := range kinds {
			if errors.Is(err, sentinel) != strings.Contains(path, kind.String()) {
				t.Errorf("%s: wrong about %v", path, sentinel)
			}
		}
	}
	health, err := r.Check(t.Context())
	if err != nil || health.Detail != "signed in with [hidden:puppet.token]" || !health.Expires.Equal(puppetEnd) {
		t.Errorf("Check: %v, %v", health, err)
	}
}

func TestMissingUpgrades(t *testing.T) {
	r, ctx := newRig(t, "env", options{}), t.Context()
	_, checkErr := r.Check(ctx)
	_, renewErr := r.Renew(ctx, at("x"), resolver.Lease{})
	_, listErr := newRig(t, "puppet", options{}).List(ctx, ref.MustParseScope("p://*")[0])
	for _, err := range []error{
		checkErr, renewErr, listErr, r.Revoke(ctx, at("x"), resolver.Lease{}),
		r.Store(ctx, at("x"), resolver.NewSecret(puppetValue)), r.Delete(ctx, at("x")),
	} {
		wantError(t, err, errors.ErrUnsupported, " cannot ")
	}
}

func TestCancellationCrossesOver(t *testing.T) {
	r := newRig(t, "puppet", options{})
	ctx, cancel := context.WithCancel(t.Context())
	failed := make(chan error)
	go func() { _, err := r.Resolve(ctx, at("late")); failed <- err }()
	r.await("waiting")
	cancel()
	wantError(t, <-failed, context.Canceled, "")
	r.await("revoke one") // made too late for the host to know of it
	if log := r.finalLog(); log != "plugin puppet: "+unanswered+"\n" {
		t.Errorf("log: %q", log)
	}
}

func TestDeadlineCrossesOver(t *testing.T) {
	r := newRig(t, "puppet", options{}, func(cfg *Config) { cfg.Timeout = 24 * time.Hour })
	want := time.Now().Add(time.Hour)
	ctx, cancel := context.WithDeadline(t.Context(), want)
	defer cancel()
	text, err := value(ctx, r, "deadline")
	must(t, err)
	if got, err := time.Parse(time.RFC3339, text); err != nil || got.Sub(want).Abs() > time.Minute {
		t.Errorf("the plugin's deadline is %s, want %s", text, want)
	}
}

func TestPanicIsAnError(t *testing.T) {
	r := newRig(t, "puppet", options{})
	err := r.try("panic")
	wantError(t, err, resolver.ErrUnavailable, "panicked")
	r.get("value")
	r.wantCount("start", 1)
	if log := r.finalLog(); !strings.Contains(log, "puppet_test.go") || strings.Contains(log+err.Error(), puppetValue) {
		t.Errorf("%v\n%s", err, log)
	}
}

func TestRunByHand(t *testing.T) {
	cfg := configFor("puppet", options{})
	out, err := exec.CommandContext(t.Context(), cfg.Path, cfg.Args...).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "is a plugin") {
		t.Errorf("%v: %s", err, out)
	}
}
