package runner_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/lease"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/runner"
)

const (
	placeholder = "{{test://app/token}}"
	marker      = "[hidden:test://app/token]"
	phrase      = "winter-garden-lantern-station"
)

var (
	token = testsecret.New("token")
	other = testsecret.New("other")

	errBroken = errors.New("broken")
)

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "child" {
		child(os.Args[2], os.Args[3:])
		return
	}
	temp, err := os.MkdirTemp("", "runner")
	if err != nil {
		panic(err)
	}
	// Tests use neither a proxy nor the user's own folders.
	for name, value := range map[string]string{
		"NO_PROXY": "*", "no_proxy": "*", "XDG_RUNTIME_DIR": temp, "TMPDIR": temp, "TMP": temp,
		"GORACE": "atexit_sleep_ms=0", "GOCOVERDIR": temp, "GIT_CONFIG_GLOBAL": os.DevNull,
	} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		_ = os.RemoveAll(temp)
		os.Exit(code)
	}))
}

// A vault serves made-up secrets, and counts how often.
type vault struct {
	fetches  atomic.Int32
	settings map[string]string // of app/role
}

func (v *vault) Resolve(_ context.Context, r ref.Ref) (resolver.Credential, error) {
	v.fetches.Add(1)
	fields := map[string]resolver.Secret{"id": resolver.NewSecret(other), "key": resolver.NewSecret(token)}
	switch r.Path() {
	case "app/token":
		return resolver.Value(fields["key"]), nil
	case "app/other", "admin/token":
		return resolver.Value(fields["id"]), nil
	case "app/lines":
		return resolver.Value(resolver.NewSecret(token + "\n" + other)), nil
	case "app/port":
		return resolver.Value(resolver.NewSecret("543")), nil
	case "app/huge":
		return resolver.Value(resolver.NewSecret(strings.Repeat("x", resolver.MaxSecretSize+1))), nil
	case "app/cloud":
		return resolver.Credential{Fields: fields, Env: map[string]string{"CLOUD_ID": "id", "CLOUD_KEY": "key"}}, nil
	case "app/role":
		return resolver.Credential{Fields: fields, Env: map[string]string{"CLOUD_KEY": "key"}, Settings: v.settings}, nil
	case "app/phrase":
		return resolver.Credential{Fields: map[string]resolver.Secret{"value": resolver.NewSecret(phrase)}, Env: map[string]string{"username": "value"}}, nil
	case "app/loader":
		return resolver.Credential{Fields: fields, Env: map[string]string{"LD_PRELOAD": "key"}}, nil
	case "app/smuggler":
		return resolver.Credential{Fields: fields, Env: map[string]string{"PATH=": "key"}}, nil
	}
	return resolver.Credential{}, fmt.Errorf("%s: %w", r, resolver.ErrNotFound)
}

// A rig is a runner with its parts in view. A test may replace the sink and the
// sanitizer before it calls start.
type rig struct {
	*runner.Runner
	vault     vault
	ring      *audit.Ring
	sink      audit.Sink
	sanitizer mask.Sanitizer
	dir       string
}

func newRig(t testing.TB) *rig {
	ring := audit.NewRing(200)
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return &rig{ring: ring, sink: ring, sanitizer: mask.New(), dir: dir}
}

func (r *rig) start(t testing.TB, cfg runner.Config) *rig {
	t.Helper()
	cfg.Workspace, cfg.Private = r.dir, []string{filepath.Join(r.dir, "private")}
	must(t, os.MkdirAll(cfg.Private[0], 0o700))
	leases := lease.New(&r.vault, lease.Options{})
	var err error
	r.Runner, err = runner.New(leases, r.sanitizer, r.sink, cfg)
	must(t, err)
	t.Cleanup(func() {
		r.CloseIdleConnections()
		must(t, leases.Close(context.Background()))
		noSecret(t, r.ring.Events())
	})
	return r
}

func (r *rig) write(t *testing.T, name, content string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(r.dir, name), []byte(content), 0o600))
}

func (r *rig) read(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(r.dir, name))
	must(t, err)
	return string(content)
}

func (r *rig) lastEvent() audit.Event {
	events := r.ring.Events()
	return events[len(events)-1]
}

func (r *rig) wantEvents(t *testing.T, want ...audit.Event) {
	t.Helper()
	varying := cmpopts.IgnoreFields(audit.Event{}, "Time", "Session", "Call", "Duration", "Status")
	if diff := cmp.Diff(want, r.ring.Events(), varying, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("events (-want +got):\n%s", diff)
	}
}

// wantRefused also checks that the refusal came before any secret was fetched.
func (r *rig) wantRefused(t *testing.T, what string, err error) {
	t.Helper()
	if outcome, n := r.lastEvent().Outcome, r.vault.fetches.Load(); !errors.Is(err, runner.ErrRefused) || outcome != audit.Refused || n != 0 {
		t.Errorf("%s: got %v, recorded as %s, after %d fetches; want a refusal", what, err, outcome, n)
	}
}

// faults are the ways in which a rig can be unable to run anything safely.
var faults = map[string]func(*rig){
	"audit":     func(r *rig) { r.sink = brokenSink{} },
	"sanitizer": func(r *rig) { r.sanitizer = cannotLearn{r.sanitizer} },
}

type brokenSink struct{}

func (brokenSink) Record(audit.Event) error { return errBroken }

type cannotLearn struct{ mask.Sanitizer }

func (cannotLearn) Learn(string, string) error { return errBroken }

// onFirstWrite returns a context under which a command's first output calls f.
func onFirstWrite(ctx context.Context, f func()) context.Context {
	once := sync.OnceFunc(f)
	return runner.WithCaller(ctx, runner.Caller{Progress: func(string) { once() }})
}

func (r *rig) runScript(t *testing.T, s runner.Script) error {
	op, err := r.PrepareScript(s)
	must(t, err)
	_, err = runner.Do(t.Context(), r.Runner, op)
	return err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
	noSecret(t, err)
}

// noSecret looks at v in every way that a logger might.
func noSecret(t testing.TB, v any) {
	t.Helper()
	encoded, _ := json.Marshal(v)
	views := []string{string(encoded)}
	for verb := range strings.FieldsSeq("%v %+v %#v %s %q %d %p %t") {
		views = append(views, fmt.Sprintf(verb, v), fmt.Sprintf(verb, struct{ unexported any }{v}))
	}
	for err, _ := v.(error); err != nil; err = errors.Unwrap(err) {
		views = append(views, err.Error())
	}
	if all := strings.Join(views, "\n"); strings.Contains(all, token) || strings.Contains(all, other) {
		t.Errorf("a secret shows in:\n%s", all)
	}
}
