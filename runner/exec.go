package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/internal/lazy"
	"github.com/tongs/tongs/internal/project"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/runner/internal/profile"
)

// An ExecRequest asks for one run of a [Command]. No shell reads it. Placeholders
// such as {{local://github}} are filled in in Args, Env, EnvFile, Files and Stdin.
type ExecRequest struct {
	Command string            `json:"command"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	// EnvFile is a dotenv file in the workspace. Env wins over it. A command that
	// runs under a [ProjectGrant] needs none.
	EnvFile string `json:"env_file,omitempty"`
	// Files maps a variable to the content of a private temporary file, whose
	// path the variable gets.
	Files map[string]string `json:"files,omitempty"`
	// Credentials lists references whose conventional variables and settings are
	// set. They win over Env and Files.
	Credentials []ref.Ref `json:"credentials,omitempty"`
	Stdin       string    `json:"stdin,omitempty"`
	// Cwd is a folder in the workspace.
	Cwd     string        `json:"cwd,omitempty"`
	Timeout time.Duration `json:"-"`
	// Background returns once the command has started. It then runs until it ends, is stopped
	// through [Runner.PrepareProcess], or its session is forgotten, and has no time-out unless one is given.
	Background bool `json:"background,omitempty"`
	// Hide is as [Script.Hide].
	Hide func(context.Context) (mask.Sanitizer, error) `json:"-"`
}

// An ExecResult is how a command ended. Its output is masked.
type ExecResult struct {
	ExitCode int      `json:"exit_code"`
	Stdout   string   `json:"stdout"`
	Stderr   string   `json:"stderr"`
	RefsUsed []string `json:"refs_used"`
	// Truncated tells that the middle of a stream was left out.
	Truncated bool `json:"truncated"`
	TimedOut  bool `json:"timed_out"`
	// Process is the id of a background command, whose ExitCode is -1 here.
	Process string `json:"process,omitempty"`
	// Warnings name the secrets that were too short to mask, and what the proxy refused.
	Warnings []string `json:"warnings,omitempty"`
}

// An execution is an ExecRequest on its way through the checks.
type execution struct {
	*launch
	program program
	dir     string
	// granted are the references that its project gives it.
	granted ref.Scope
	grant   ProjectGrant
	profile profile.Profile
}

// Exec runs a command: it is [Runner.Start] and [Process.Wait].
func (r *Runner) Exec(ctx context.Context, req ExecRequest) (ExecResult, error) {
	p, err := r.Start(ctx, req)
	if err != nil {
		return ExecResult{}, err
	}
	return p.Wait()
}

// A Process is a command that runs until it exits, times out, or its context ends.
type Process struct {
	done   chan struct{}
	result ExecResult
	err    error
}

// Start returns once a command has passed every check and has its secrets.
func (r *Runner) Start(ctx context.Context, req ExecRequest) (*Process, error) {
	p, started := &Process{done: make(chan struct{})}, make(chan struct{})
	go func() {
		defer close(p.done)
		p.result, p.err = PrepareAndDo(ctx, r, "exec", func(ctx context.Context) (Op[ExecResult], error) {
			return r.prepareExec(ctx, req, func() { started <- struct{}{} })
		})
	}()
	select {
	case <-started:
		return p, nil
	case <-p.done:
		if p.err == nil { // it runs in the background
			return p, nil
		}
		return nil, p.err
	}
}

// Wait returns how the command ended. A non-zero exit and a time-out are results, not
// errors. By then its processes and secret files are gone.
func (p *Process) Wait() (ExecResult, error) {
	<-p.done
	return p.result, p.err
}

// PrepareExec checks req, as [Runner.PrepareCall] does.
func (r *Runner) PrepareExec(req ExecRequest) (Op[ExecResult], error) {
	return r.prepareExec(context.Background(), req, func() {})
}

func (r *Runner) prepareExec(ctx context.Context, req ExecRequest, started func()) (Op[ExecResult], error) {
	op := Op[ExecResult]{Tool: "exec", Arguments: arguments(req), Mask: Masked[ExecResult]}
	op.Target = commandLine(req.Command, req.Args)
	x, err := r.parseExec(req)
	if err != nil {
		return op, err
	}
	op.Refs = x.refs()
	for _, wanted := range op.Refs {
		spelledOut := slices.ContainsFunc(x.program.Secrets, func(p ref.Pattern) bool { exact, _ := p.Exact(); return exact == wanted })
		if isOwn(wanted) || wanted.Scheme() == "env" && !spelledOut && r.signsIn()(wanted.Path()) {
			return op, refuse("%s belongs to Tongs or a vault, and no command is given it", wanted)
		}
		if r.confineAll {
			return op, refuseRealValue(req.Command, wanted.String())
		}
		if !x.program.MayUse(wanted) && !x.granted.Allows(wanted) {
			return op, refuse("%s may not be given %s; a person can add it to commands.%[1]s.secrets", req.Command, wanted)
		}
	}
	if err := x.admitVariables(); err != nil {
		return op, err
	}
	timeout := cmp.Or(req.Timeout, r.limits.ExecTimeout)
	if timeout < 0 || timeout > r.limits.MaxExecTimeout {
		return op, refuse("the time-out must lie between 0 and %.0f seconds", r.limits.MaxExecTimeout.Seconds())
	}
	if err := r.applyProfile(ctx, x, req); err != nil {
		return op, err
	}
	op.Action, op.Run = r.commandAction(x, req), r.captured(x.launch, timeout, req.Hide, started)
	if !req.Background { // or a test run could not start beside the server
		x.confinement.Ports = nil
	} else {
		op.Run = r.inBackground(x, req, op)
	}
	return op, r.checkRoom(r.count.Load() + 1)
}

func (x *execution) admitVariables() error {
	for _, s := range x.chosenVariables() {
		if err := x.program.admitVariable(s.Name, s.Label); err != nil {
			return err
		}
	}
	if x.program.Env != nil || len(x.refs()) == 0 {
		return nil
	}
	values := x.values()
	for _, s := range x.chosenVariables() {
		if matchesAny(addresses, s.Name) && slices.ContainsFunc(values[s.Name], func(t ref.Template) bool { return !isLocalOrStored(t) }) {
			return refuse("%s decides where the secret of this run is sent; a person can give commands.%s an env that allows it", s.Label, x.program.name)
		}
	}
	return nil
}

// isLocalOrStored reports whether an address is this machine's, or one that a person has stored.
func isLocalOrStored(address ref.Template) bool {
	refs, text := address.Refs(), address.String()
	return len(refs) == 1 && text == "{{"+refs[0].String()+"}}" || loopback().MatchString(text)
}

var loopback = lazy.Regexp(`^(\w+://)?(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/[\w/.-]*)?$`)

// chosenVariables returns those that the agent has set, or may have written into a file.
func (x *execution) chosenVariables() (chosen []project.Setting) {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(x.env)), slices.Sorted(maps.Keys(x.files))) {
		chosen = append(chosen, project.Setting{Name: name, Label: name})
	}
	if x.dotenv != nil {
		chosen = append(chosen, x.dotenv.Changed()...)
	}
	return chosen
}

func (r *Runner) parseExec(req ExecRequest) (x *execution, err error) {
	p, ok := r.programs[req.Command]
	if !ok {
		return nil, unknown("command", req.Command, r.programs)
	}
	dir, err := r.workspace.Dir(req.Cwd)
	if err != nil {
		return nil, refuse("cwd: %w", err)
	}
	grant, err := r.grantFor(p, dir, req.Args)
	if err != nil {
		return nil, err
	}
	if err := p.admit(req.Args, grant != nil); err != nil {
		return nil, err
	}
	if err := r.checkConfinement(p.Confinement); err != nil {
		return nil, err
	}
	x = &execution{program: p, dir: dir}
	if x.launch, err = newLaunch(req.Args); err != nil {
		return nil, err
	}
	x.command, x.cmd, x.confinement = p.name, r.command(p, dir), p.Confinement
	if err := x.addCredentials(req.Credentials); err != nil {
		return nil, err
	}
	if err := r.readFiles(x, req, grant); err != nil {
		return nil, err
	}
	if grant != nil {
		x.grant, x.granted = *grant, ref.Only(x.dotenv.Refs...)
	}
	if x.stdin, err = ref.ParseTemplate(req.Stdin); err != nil {
		return nil, fmt.Errorf("stdin: %w", err)
	}
	return x, cmp.Or(parseInto(x.env, req.Env), parseInto(x.files, req.Files))
}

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
