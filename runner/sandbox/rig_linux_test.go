//go:build integration

package sandbox_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/internal/proc"
	"github.com/tongs/tongs/runner/sandbox"
)

// A rig is a person with a home folder, and a project in it. Files named .env are
// to be hidden. A test may change the config and the cell before a run.
type rig struct {
	testing.TB
	sandbox.Config
	cell runner.SandboxSpec
	home string
}

func newRig(t testing.TB) *rig {
	home, err := filepath.EvalSymlinks(t.TempDir())
	r := &rig{TB: t, home: home, Config: sandbox.Config{
		Workspace: filepath.Join(home, "project"),
		Private:   []string{filepath.Join(home, "tongs")},
		Hide:      func(path string) bool { return filepath.Base(path) == ".env" },
	}}
	r.must(err)
	r.must(os.Mkdir(r.Workspace, 0o700))
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(home, ".config"))
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// path finds a name that is relative to the workspace, or starts with ~/.
func (r *rig) path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(r.home, rest)
	}
	return filepath.Join(r.Workspace, name)
}

func (r *rig) write(content string, names ...string) {
	r.Helper()
	for _, name := range names {
		r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
		r.must(os.WriteFile(r.path(name), []byte(content), 0o600))
	}
}

func (r *rig) wantContent(want string, names ...string) {
	r.Helper()
	for _, name := range names {
		if got, err := os.ReadFile(r.path(name)); err != nil || string(got) != want {
			r.Errorf("%s holds %q (%v), want %q", name, got, err, want)
		}
	}
}

func (r *rig) wantAbsent(names ...string) {
	r.Helper()
	for _, name := range names {
		if _, err := os.Lstat(r.path(name)); err == nil {
			r.Errorf("%s exists", name)
		}
	}
}

// outside runs a script as the person would.
func (r *rig) outside(script string) string {
	r.Helper()
	cmd := exec.CommandContext(r.Context(), "sh", "-ec", script)
	cmd.Dir = r.Workspace
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// run runs a program inside, and returns both its streams.
func (r *rig) run(ctx context.Context, program string, args ...string) (output string, code int, _ error) {
	box, err := sandbox.New(r.Config)
	r.must(err)
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"GORACE=atexit_sleep_ms=0"}, &stdout, &stderr
	leave, err := box.Enclose(ctx, cmd, r.cell)
	if err != nil {
		return "", 0, err
	}
	code, err = proc.Run(ctx, cmd)
	return stdout.String() + stderr.String(), code, errors.Join(err, leave())
}

// succeeds runs a program inside that must exit with 0.
func (r *rig) succeeds(program string, args ...string) string {
	r.Helper()
	out, code, err := r.run(r.Context(), program, args...)
	if err != nil || code != 0 {
		r.Fatalf("%s: exit %d, %v\n%s", args, code, err, out)
	}
	return out
}

func (r *rig) sh(script string) string {
	r.Helper()
	return r.succeeds("sh", "-ec", script)
}

// probe runs one of probes inside.
func (r *rig) probe(args ...string) string {
	r.Helper()
	self, err := os.Executable()
	r.must(err)
	return r.succeeds(self, args...)
}

// denied runs scripts that must each start, and fail.
func (r *rig) denied(scripts ...string) {
	r.Helper()
	const notFound = 127
	for _, script := range scripts {
		if out, code, err := r.run(r.Context(), "sh", "-ec", script); err != nil || code == 0 || code == notFound {
			r.Errorf("%s: exit %d, %v\n%s", script, code, err, out)
		}
	}
}

// fails runs a script whose call must end in an error that says all of want.
func (r *rig) fails(script string, want ...string) {
	r.Helper()
	out, _, err := r.run(r.Context(), "sh", "-ec", script)
	for _, text := range want {
		if err == nil || !strings.Contains(err.Error(), text) {
			r.Errorf("%s: got %v, want an error with %q\n%s", script, err, text, out)
		}
	}
}

func (r *rig) equal(got, want string) {
	r.Helper()
	if got != want {
		r.Errorf("got %q, want %q", got, want)
	}
}
