package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tongs/tongs/internal/project"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/runner/internal/secretfile"
)

// An ExecRequest asks for one run of a [Command]. No shell reads it. Placeholders
// such as {{local://github}} are filled in in Args, Env, EnvFile, Files and Stdin.
type ExecRequest struct {
	Command string
	Args    []string
	Env     map[string]string
	// EnvFile is a dotenv file in the workspace. Env wins over it. A command that
	// runs under a [ProjectGrant] needs none.
	EnvFile string
	// Files maps a variable to the content of a private temporary file, whose
	// path the variable gets.
	Files map[string]string
	// Credentials lists references whose conventional variables and settings are
	// set. They win over Env and Files.
	Credentials []ref.Ref
	Stdin       string
	// Cwd is a folder in the workspace.
	Cwd     string
	Timeout time.Duration
	// Hide is as [Script.Hide].
	Hide mask.Sanitizer
	// Progress, if set, is told how many lines the command has printed so far.
	Progress func(lines int)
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
	// Warnings name the secrets that were too short to mask, and what the proxy refused.
	Warnings []string `json:"warnings,omitempty"`
}

// An execution is an ExecRequest that has passed every check.
type execution struct {
	*launch
	program program
	// granted are the references that its project gives it.
	granted ref.Scope
	files   map[string]ref.Template
	stdin   ref.Template
	dir     string
	timeout time.Duration
}

var errTimedOut = errors.New("timed out")

// PlanExec checks req and says what it would do. The plan has its target even
// if req is refused. Neither is masked.
func (r *Runner) PlanExec(req ExecRequest) (Plan, error) {
	plan, _, err := r.planExec(req)
	return plan, err
}

func (r *Runner) planExec(req ExecRequest) (Plan, *execution, error) {
	plan := Plan{Target: commandLine(req.Command, req.Args)}
	x, err := r.parseExec(req)
	if err != nil {
		return plan, nil, err
	}
	plan.Refs = x.refs(append(slices.Collect(maps.Values(x.files)), x.stdin)...)
	for _, wanted := range plan.Refs {
		if isOwn(wanted) {
			return plan, nil, refuse("%s belongs to Tongs or a vault, and no command is given it", wanted)
		}
		if r.confineAll {
			return plan, nil, refuseRealValue(req.Command, wanted.String())
		}
		if !x.program.MayUse(wanted) && !x.granted.Allows(wanted) {
			return plan, nil, refuse("%s may not be given %s; a person can add it to commands.%[1]s.secrets", req.Command, wanted)
		}
	}
	for _, s := range x.chosenVariables() {
		if err := x.program.admitVariable(s.Name, s.Label); err != nil {
			return plan, nil, err
		}
	}
	plan.Action = r.commandAction(x.program.Command)
	return plan, x, nil
}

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
	x = &execution{program: p, dir: dir, files: map[string]ref.Template{}, timeout: cmp.Or(req.Timeout, r.limits.ExecTimeout)}
	if x.timeout < 0 || x.timeout > r.limits.MaxExecTimeout {
		return nil, refuse("the time-out must lie between 0 and %.0f seconds", r.limits.MaxExecTimeout.Seconds())
	}
	if x.launch, err = newLaunch(req.Args); err != nil {
		return nil, err
	}
	if err := x.addCredentials(req.Credentials); err != nil {
		return nil, err
	}
	if err := r.readFiles(x, req, grant); err != nil {
		return nil, err
	}
	if grant != nil {
		x.granted = ref.Only(x.dotenv.Refs...)
	}
	if x.stdin, err = ref.ParseTemplate(req.Stdin); err != nil {
		return nil, fmt.Errorf("stdin: %w", err)
	}
	return x, cmp.Or(parseInto(x.env, req.Env), parseInto(x.files, req.Files))
}

// Exec runs a command. A non-zero exit and a time-out are results, not errors.
// When it returns, the command's processes and secret files are gone.
func (r *Runner) Exec(ctx context.Context, req ExecRequest) (result ExecResult, err error) {
	ctx, u := r.begin(ctx, "exec")
	defer func() { err = u.end(err) }()
	plan, x, err := r.planExec(req)
	u.Aim(plan.Target, plan.Refs)
	if err != nil {
		return ExecResult{}, err
	}
	done, err := r.takeTurn()
	if err != nil {
		return ExecResult{}, err
	}
	defer done()
	if err := u.start(slices.Concat(x.program.Secrets, x.granted)); err != nil {
		return ExecResult{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, x.timeout, errTimedOut)
	defer cancel()

	cmd := &exec.Cmd{Path: x.program.path, Args: []string{x.program.path}, Dir: x.dir, Env: r.cleanEnviron(x.program)}
	if err := x.bind(ctx, u, cmd); err != nil {
		return ExecResult{}, err
	}
	stdin, err := x.expand(ctx, u, x.stdin)
	if err != nil {
		return ExecResult{}, err
	}
	if stdin != "" {
		cmd.Stdin = strings.NewReader(stdin)
	}
	var cell Cell
	if len(x.files) > 0 {
		dir, err := secretfile.New("")
		if err != nil {
			return ExecResult{}, err
		}
		defer func() {
			if err := dir.Close(); err != nil {
				u.Note("secret files remain: " + err.Error())
			}
		}()
		if cell.Files, err = x.writeFiles(ctx, u, dir, cmd); err != nil {
			return ExecResult{}, err
		}
	}
	if err := x.bindCredentials(ctx, u, cmd); err != nil {
		return ExecResult{}, err
	}
	if req.Hide != nil {
		u.output = layered{u.output, req.Hide}
	}
	leave, err := r.confine(ctx, u, x.program.Confinement, cmd, cell)
	if err != nil {
		return ExecResult{}, err
	}
	if result, err = r.captureAndLeave(ctx, u, cmd, req.Progress, leave); err != nil {
		return ExecResult{}, err
	}
	result.RefsUsed, result.Warnings = u.Used(), u.warnings // with the proxy's
	return result, nil
}

func (r *Runner) takeTurn() (done func(), _ error) {
	select {
	case r.running <- struct{}{}:
		return func() { <-r.running }, nil
	default:
		return nil, refuse("%d commands are running already; wait for one to end", cap(r.running))
	}
}

// A lineCounter reports progress without showing output, which is masked only
// once what follows it is known.
type lineCounter struct {
	mu     sync.Mutex
	lines  int
	report func(lines int)
}

func (c *lineCounter) Write(p []byte) (int, error) {
	if c.report != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.lines += bytes.Count(p, []byte("\n"))
		c.report(c.lines)
	}
	return len(p), nil
}

func (x *execution) writeFiles(ctx context.Context, u *use, dir *secretfile.Dir, cmd *exec.Cmd) (paths []string, _ error) {
	for name, t := range x.files {
		content, err := x.expand(ctx, u, t)
		if err != nil {
			return nil, err
		}
		path, err := dir.Write(content)
		if err != nil {
			return nil, err
		}
		cmd.Env, paths = append(cmd.Env, name+"="+path), append(paths, path)
	}
	return paths, nil
}
