package runner_test

import (
	"errors"
	"os"
	"testing"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/runner"
)

func TestConfineAllSandboxesAnUnconfinedScript(t *testing.T) {
	w := &warden{cannotEnter: errors.New("no room")}
	r := newRig(t).start(t, confineAll(t, w, asItIs))
	self, err := os.Executable()
	equal(t, err, nil)
	script := runner.Script{Interpreter: []string{self}, Code: "-test.run=^$", Unconfined: true}

	plan, err := r.PrepareScript(script)
	equal(t, err, nil)
	equal(t, plan.Action, flow.Action{Effect: flow.Local, Files: flow.Writes})
	err = r.runScript(t, script)
	wantError(t, err, "sandbox: no room")
	equal(t, w.steps, []string{"enclose"})
}
