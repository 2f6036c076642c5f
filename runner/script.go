package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/mask"
)

// maxCode stays below what Linux allows one argument.
const maxCode = 120 << 10

// A Script is an agent's own code. It runs at the top of the workspace, in a sandbox
// with no network. It is given no secret, so a placeholder in it is plain text.
type Script struct {
	// Interpreter is a program on PATH and the arguments that go before Code, such as
	// python3 and -c. It is the host's choice, and no list of commands limits it.
	Interpreter []string
	Code        string
	// Unconfined runs it with all the rights of this process, which makes it critical.
	// Under [Config.ConfineAll] it has no effect.
	Unconfined bool
	// Hide, if set, is asked before the run for further values to keep out of the output. They are
	// looked for after the runner's own, and never in the audit log, so the agent may have chosen them.
	Hide func(context.Context) (mask.Sanitizer, error)
}

// PrepareScript checks s, as [Runner.PrepareCall] does. It runs within the limits of a command.
func (r *Runner) PrepareScript(s Script) (Op[ExecResult], error) {
	op := Op[ExecResult]{Tool: "script", Arguments: commandLine(s.Code, s.Interpreter), Mask: Masked[ExecResult]}
	op.Target, op.Action = s.Code, flow.Action{Effect: flow.Local, Files: flow.Writes}
	var p program
	if p.Sandbox = r.confineAll || !s.Unconfined; !p.Sandbox {
		anything := flow.Tags{flow.Commands}
		op.Action.Effect, op.Action.Produces = flow.Critical, flow.Label{Sources: anything, Private: anything}
	}
	switch {
	case len(s.Interpreter) == 0:
		return op, errors.New("a script needs an interpreter")
	case strings.TrimSpace(s.Code) == "":
		return op, refuse("there is nothing to run")
	case len(s.Code) > maxCode:
		return op, refuse("it is longer than %d KiB; write it to a file, and run that", maxCode>>10)
	case strings.Contains(s.Code, "\x00"):
		return op, refuse("it holds a NUL byte; write that as an escape")
	}
	if p.path, p.missing = exec.LookPath(s.Interpreter[0]); p.missing != nil {
		return op, fmt.Errorf("%w; a person can install it", p.missing)
	}
	dir, err := r.workspace.Dir(".")
	l := &launch{cmd: r.command(p, dir), confinement: p.Confinement}
	l.cmd.Args = slices.Concat(l.cmd.Args, s.Interpreter[1:], []string{s.Code})
	op.Run = r.captured(l, r.limits.ExecTimeout, s.Hide, func() {})
	return op, cmp.Or(r.checkConfinement(p.Confinement), err)
}
