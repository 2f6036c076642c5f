package runner_test

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/lease"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/service"
)

// A warden is a proxy and a sandbox that only note what they are asked. The real
// ones are tested in their own packages.
type warden struct {
	steps                []string
	cell                 runner.SandboxSpec
	cannotEnter, onLeave error
}

func (w *warden) Open(context.Context, *runner.Runner, runner.Confinement, *exec.Cmd) (runner.Route, error) {
	w.steps = append(w.steps, "open")
	return runner.Route{Addr: "proxy:1", Files: []string{"bundle"}, Close: func() error {
		w.steps = append(w.steps, "close")
		return nil
	}}, nil
}

func (w *warden) Enclose(_ context.Context, _ *exec.Cmd, cell runner.SandboxSpec) (func() error, error) {
	w.steps, w.cell = append(w.steps, "enclose"), cell
	return func() error {
		w.steps = append(w.steps, "leave")
		return w.onLeave
	}, w.cannotEnter
}

// confineAll has a command that is configured to run unconfined, with real values.
func confineAll(t *testing.T, w *warden, edit func(*runner.Command)) runner.Config {
	cfg := program(t, runner.Limits{})
	c := cfg.Commands["tool"]
	edit(&c)
	cfg.Commands["tool"], cfg.ConfineAll, cfg.Proxy, cfg.Sandbox = c, true, w, w
	return cfg
}

func asItIs(*runner.Command) {}

func TestConfineAllRefusesRealValuesInEveryPlace(t *testing.T) {
	w := new(warden)
	r := newRig(t).start(t, confineAll(t, w, asItIs))
	r.write(t, "references.env", "KEY="+placeholder)
	r.write(t, ".env", "API_KEY="+token)
	for place, edit := range map[string]func(*runner.ExecRequest){
		"args":           func(q *runner.ExecRequest) { q.Args = append(q.Args, placeholder) },
		"env":            func(q *runner.ExecRequest) { q.Env = map[string]string{"KEY": placeholder} },
		"files":          func(q *runner.ExecRequest) { q.Files = map[string]string{"FILE": placeholder} },
		"stdin":          func(q *runner.ExecRequest) { q.Stdin = placeholder },
		"credentials":    func(q *runner.ExecRequest) { q.Credentials = []ref.Ref{ref.MustParse("test://app/cloud")} },
		"env_file":       func(q *runner.ExecRequest) { q.EnvFile = "references.env" },
		"plain env_file": func(q *runner.ExecRequest) { q.EnvFile = ".env" },
	} {
		req := tool("look")
		edit(&req)
		_, err := r.PrepareExec(req)
		wantError(t, err, "only stand-ins")
		_, err = r.Exec(t.Context(), req)
		r.wantRefused(t, place, err)
	}
	r.wantNotRun(t)
	equal(t, w.steps, nil)
}

func TestConfineAllSandboxesACommandAndTakesAwayItsGrants(t *testing.T) {
	t.Setenv("DEPLOY_TOKEN", other)
	w := new(warden)
	r := newRig(t).start(t, confineAll(t, w, func(c *runner.Command) { c.Inherit = []string{"DEPLOY_*"} }))
	req := tool("look")
	req.Files = map[string]string{"FILE": "plain text"}
	r.exec(t, req)

	s := r.sight(t)
	equal(t, w.steps, []string{"enclose", "leave"})
	equal(t, w.cell, runner.SandboxSpec{Files: []string{s.Env["FILE"]}})
	equal(t, s.Env["DEPLOY_TOKEN"], "")
	if listed := r.Commands()["tool"]; !listed.Sandbox || listed.MayUse(ref.MustParse("test://app/token")) {
		t.Errorf("the agent is told of %+v", listed)
	}
}

func TestAFailedSweepTellsHowTheCommandEnded(t *testing.T) {
	w := &warden{onLeave: errBroken}
	cfg := program(t, runner.Limits{}, func(c *runner.Command) { c.Sandbox = true })
	cfg.Sandbox = w
	r := newRig(t).start(t, cfg)
	req := tool("look", placeholder)
	req.Env = map[string]string{"EXIT": "3", "STDERR": "pushed"}
	_, err := r.Exec(t.Context(), req)
	wantError(t, err, "the command ran and exited with code 3, but "+errBroken.Error()+"\nstdout:\n"+marker+"\nstderr:\npushed")
	equal(t, errors.Is(err, errBroken), true)
	equal(t, strings.Contains(r.lastEvent().Detail, "pushed"), false)

	err = r.runScript(t, runner.Script{Interpreter: []string{self(t), "child", "flood"}, Code: "50000"})
	wantError(t, err, "exited with code 0")
	wantError(t, err, "some ordinary output")
	equal(t, len(err.Error()) < 4<<10, true)

	w.onLeave = runner.ErrNotStarted
	_, err = r.Exec(t.Context(), req)
	equal(t, err.Error(), runner.ErrNotStarted.Error())
}

func TestMistakesInSandboxEnv(t *testing.T) {
	for _, glob := range []string{"KEY=" + token, "A, B", "["} {
		_, err := runner.New(lease.New(resolver.Mux{}, lease.Options{}), mask.New(), audit.Discard, runner.Config{SandboxEnv: []string{glob}})
		wantError(t, err, "each on its own, without a value")
		noSecret(t, err)
	}
}

func TestNothingRunsWithoutTheSandbox(t *testing.T) {
	cfg := confineAll(t, new(warden), asItIs)
	cfg.Sandbox = nil
	r := newRig(t).start(t, cfg)
	_, err := r.Exec(t.Context(), tool("look"))
	wantError(t, err, "a sandbox is needed")
	r.wantNotRun(t)
}

func TestTheProxyOutlastsTheSandboxAndIsAlwaysClosed(t *testing.T) {
	var host service.Origin
	must(t, host.UnmarshalText([]byte("https://example.com")))
	for name, tc := range map[string]struct {
		warden
		want []string
	}{
		"entering fails": {warden{cannotEnter: errBroken}, []string{"open", "enclose", "close"}},
		"leaving fails":  {warden{onLeave: errBroken}, []string{"open", "enclose", "leave", "close"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t).start(t, confineAll(t, &tc.warden, func(c *runner.Command) { c.Hosts = []service.Origin{host} }))
			_, err := r.Exec(t.Context(), tool("look"))
			wantError(t, err, errBroken.Error())
			equal(t, tc.steps, tc.want)
			equal(t, tc.cell, runner.SandboxSpec{Proxy: "proxy:1", Files: []string{"bundle"}})
			if tc.cannotEnter != nil {
				r.wantNotRun(t)
			}
		})
	}
}
