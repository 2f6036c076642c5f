package plugin

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
)

func TestStartsOnceOnFirstUse(t *testing.T) {
	r := newRig(t, "puppet", options{})
	r.wantCount("start", 0)
	revisions := make([]string, 100)
	var group sync.WaitGroup
	for i := range revisions {
		group.Go(func() {
			revisions[i] = r.Revision(t.Context(), at("value"))
			if err := r.try("value"); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	r.wantCount("start", 1)
	for _, revision := range revisions {
		if revision != revisions[0] {
			t.Fatalf("the revision was both %q and %q", revisions[0], revision)
		}
	}
}

func TestCancellingDoesNotSpoilTheStart(t *testing.T) {
	r := newRig(t, "puppet", options{Start: "gated"})
	ctx, cancel := context.WithCancel(t.Context())
	failed := make(chan error)
	go func() { _, err := r.Resolve(ctx, at("value")); failed <- err }()
	r.await("start")
	cancel()
	wantError(t, <-failed, context.Canceled, "")
	record(r.dir, "go")
	r.get("value")
	r.wantCount("start", 1)
}

func TestKilledPluginIsRestarted(t *testing.T) {
	r := newRig(t, "puppet", options{})
	for range 3 {
		pid, revision := r.get("pid"), r.Revision(t.Context(), at("pid"))
		must(t, r.process().cmd.Process.Kill())
		if r.get("pid") == pid || r.Revision(t.Context(), at("pid")) == revision {
			t.Error("the process or the revision is the same")
		}
	}
	r.wantCount("start", 4)
}

func TestRevisionRestartsThePlugin(t *testing.T) {
	r := newRig(t, "local", options{})
	before := r.Revision(t.Context(), at("x"))
	killed := r.process()
	must(t, killed.cmd.Process.Kill())
	<-killed.exited // until then, a revision is one that never repeats
	if after := r.Revision(t.Context(), at("x")); after == before || after != r.Revision(t.Context(), at("x")) {
		t.Errorf("%q became %q, which must differ and last", before, after)
	}
}

func TestResolveInFlightIsNotRepeated(t *testing.T) {
	r := newRig(t, "puppet", options{})
	wantError(t, r.try("crash"), resolver.ErrUnavailable, "ended during the call (exit status 7)")
	r.wantCount("crash", 1)
	if log := r.logged.String(); strings.Contains(log, puppetValue) || !strings.Contains(log, "ended: exit status 7") {
		t.Errorf("log: %q", log)
	}
	r.get("value")
}

func TestCrashLoopBacksOff(t *testing.T) {
	r := newRig(t, "puppet", options{})
	r.attempt = &attempt{failures: 50, ready: make(chan struct{}), over: make(chan struct{}), err: errors.New("earlier")}
	close(r.attempt.over)
	wantError(t, r.try("crash"), resolver.ErrUnavailable, "ended during")
	wantError(t, r.try("crash"), resolver.ErrUnavailable, "keeps ending")
	r.wantCount("start", 1)
	if one, other := r.Revision(t.Context(), at("x")), r.Revision(t.Context(), at("x")); one == other {
		t.Error("a plugin that is down must not vouch for a cache")
	}
	for failures, want := range map[int]time.Duration{0: 0, 1: firstPause, 3: 4 * firstPause, 1000: maxPause} {
		if got := pause(failures); got != want {
			t.Errorf("pause(%d) = %s, want %s", failures, got, want)
		}
	}
}

func TestFailedStartIsKeptAndThenRetried(t *testing.T) {
	token := testsecret.New("token")
	r := newRig(t, "puppet", options{Start: "refuse", Token: token})
	calls := 0
	eventually(t, "a second start", func() bool {
		calls++
		wantError(t, r.try("value"), resolver.ErrDenied, "plugin puppet: token [hidden:puppet.token] denied")
		return count(r.dir, "start") > 1
	})
	if log := r.finalLog(); calls <= 2 || !strings.Contains(log, "signing in with [hidden:") || strings.Contains(log, token) {
		t.Errorf("%d calls, log %q", calls, log)
	}
}

func TestSlowCallSparesThePlugin(t *testing.T) {
	r := newRig(t, "puppet", options{})
	r.get("value")
	r.cfg.Timeout = 50 * time.Millisecond
	err := r.try("late")
	wantError(t, err, resolver.ErrUnavailable, "no answer within 50ms")
	wantError(t, err, context.DeadlineExceeded, "slow")
	r.cfg.Timeout = defaultTimeout
	r.get("value")
	r.wantCount("start", 1)
}

func TestBrokenPrograms(t *testing.T) {
	quickly := func(cfg *Config) { cfg.Timeout = time.Second }
	for words, r := range map[string]*rig{
		"there is no program at":     newRig(t, "puppet", options{}, func(cfg *Config) { cfg.Path += ".absent" }),
		"cannot be run":              newRig(t, "puppet", options{}, func(cfg *Config) { cfg.Path = t.TempDir() }),
		"ended before its handshake": newRig(t, "quitter", options{}),
		"printed something":          newRig(t, "talker", options{}),
		"speaks version 2":           newRig(t, "future", options{}),
		"hung before its handshake":  newRig(t, "mute", options{}, quickly),
		"not ready within 3s":        newRig(t, "puppet", options{Start: "hang"}, func(cfg *Config) { cfg.Timeout = 3 * time.Second }),
		`unknown setting "colour"`:   newRig(t, "puppet", options{}, func(cfg *Config) { cfg.Settings = []byte(`{"colour":1}`) }),
	} {
		t.Run(words, func(t *testing.T) {
			t.Parallel()
			wantError(t, r.try("value"), resolver.ErrUnavailable, words)
		})
	}
}

func TestClose(t *testing.T) {
	r := newRig(t, "puppet", options{})
	p := r.process()
	must(t, r.Close())
	r.wantCount("close", 1)
	if _, err := os.Stat(p.cmd.Dir); !errors.Is(err, os.ErrNotExist) || !p.cmd.ProcessState.Success() {
		t.Errorf("folder: %v; process: %v", err, p.cmd.ProcessState)
	}
	wantError(t, r.try("value"), resolver.ErrUnavailable, "closed")
	r.wantCount("start", 1)
}

func TestCloseDuringWork(t *testing.T) {
	for event, o := range map[string]options{"start": {Start: "hang"}, "waiting": {}} {
		r := newRig(t, "puppet", o)
		failed := make(chan error)
		go func() { failed <- r.try("late") }()
		r.await(event)
		must(t, r.Close())
		wantError(t, <-failed, resolver.ErrUnavailable, "closed")
	}
}

// A meeting lets no Resolve through until all that are expected have come.
type meeting struct {
	resolver.Mux
	expected sync.WaitGroup
}

func (m *meeting) Resolve(ctx context.Context, r ref.Ref) (resolver.Credential, error) {
	m.expected.Done()
	m.expected.Wait()
	return m.Mux.Resolve(ctx, r)
}

func TestCycle(t *testing.T) {
	ring := func(secrets resolver.Resolver, mux resolver.Mux, names ...string) {
		for i, name := range names {
			next := "{{" + names[(i+1)%len(names)] + "://value}}"
			mux[name] = newRig(t, "puppet", options{Token: next}, func(cfg *Config) { cfg.Name, cfg.Secrets = name, secrets })
		}
	}
	for chain, names := range map[string][]string{"a -> a": {"a"}, "c -> a": {"a", "b", "c"}} {
		mux := resolver.Mux{}
		ring(mux, mux, names...)
		_, err := value(t.Context(), mux["a"], "value")
		// Any member may be the one that notices, and the chain starts with it.
		wantError(t, err, resolver.ErrUnavailable, chain)
		if err != nil && strings.Count(err.Error(), " -> ") != len(names) {
			t.Errorf("the chain is not whole: %v", err)
		}
	}

	m := &meeting{Mux: resolver.Mux{}}
	m.expected.Add(2)
	ring(m, m.Mux, "a", "b")
	var group sync.WaitGroup
	for _, member := range m.Mux {
		group.Go(func() {
			_, err := value(t.Context(), member, "value")
			wantError(t, err, resolver.ErrUnavailable, "form a cycle")
		})
	}
	group.Wait()
}
