package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"

	"github.com/tongs/tongs/internal/project"
	"github.com/tongs/tongs/internal/screen"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/runner/internal/proc"
)

// A Job is a person's own command. No allow list, scope or time-out applies, so
// a Job must never be made from what an agent says.
type Job struct {
	// Command is looked up on PATH.
	Command string
	// Placeholders are filled in in Args, Env and the dotenv files EnvFiles. Later
	// files win over earlier ones, inherited variables over the files, and Env over all.
	Args     []string
	Env      map[string]string
	EnvFiles []string
	// Project, without EnvFiles, sets the variables that need Tongs in the .env files of
	// the project that this process is in. Where they disagree, Mode decides, such as "test".
	Project bool
	Mode    string
	// Raw leaves Stdout unmasked, unless it is a terminal.
	Raw bool
	// Credentials lists references whose conventional variables and settings are
	// set. They win over Env.
	Credentials []ref.Ref
	Confinement
	// The person's streams. If Stdout is a terminal, the command gets one.
	Stdin, Stdout, Stderr *os.File
}

// RunJob runs job with masked output, passes this process's signals on to it, and
// returns its exit code. The command inherits the environment, less the variables of
// Tongs and of its resolvers; in a sandbox, only the ordinary ones and those in
// [Config.SandboxEnv]. The caller's gate judges not the job, but its critical requests.
func (r *Runner) RunJob(ctx context.Context, job Job) (code int, err error) {
	_, err = PrepareAndDo(ctx, r, "run", func(ctx context.Context) (op Op[ExecResult], _ error) {
		frameOf(ctx).call.byPerson = true
		op.Target, op.Mask = commandLine(job.Command, job.Args), Masked[ExecResult]
		l, err := r.parseJob(job)
		if err != nil {
			return op, err
		}
		op.Refs = l.refs()
		op.Run = func(ctx context.Context, call *Call) (ExecResult, error) {
			result, err := job.run(ctx, call, l)
			code = result.ExitCode // also beside an error
			return result, err
		}
		return op, cmp.Or(r.checkConfinement(job.Confinement), l.cmd.Err)
	})
	return code, err
}

func (job Job) run(ctx context.Context, call *Call, l *launch) (ExecResult, error) {
	// Until the command runs and gets them, a signal ends the call, and not the
	// process with its leases unrevoked.
	fetching, stop := signal.NotifyContext(ctx, slices.DeleteFunc([]os.Signal{syscall.SIGTERM, os.Interrupt}, isIgnored)...)
	defer stop()
	shown := 0
	defer func() { job.show(call.warnings[shown:]) }()
	return l.run(ctx, fetching, call, func(cmd *exec.Cmd) (ExecResult, error) {
		job.show(call.warnings)
		shown = len(call.warnings)
		out := newJobOutput(call, job)
		code, err := proc.Foreground(ctx, cmd, proc.Streams{
			In: job.Stdin, Out: job.Stdout, Err: job.Stderr, MaskedOut: out.stdout, MaskedErr: out.stderr, Confined: job.Sandbox,
		})
		err = cmp.Or(err, out.close())
		call.noteStatus("exit", code)
		return ExecResult{ExitCode: code}, err
	})
}

func (job Job) show(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(job.Stderr, "warning:", screen.Line(warning))
	}
}

// isIgnored keeps a background job deaf to Ctrl-C.
func isIgnored(s os.Signal) bool { return s == os.Interrupt && signal.Ignored(s) }

func (r *Runner) parseJob(job Job) (*launch, error) {
	if job.Stdin == nil || job.Stdout == nil || job.Stderr == nil {
		return nil, errors.New("a job needs all three streams")
	}
	l, err := newLaunch(job.Args)
	if err != nil {
		return nil, err
	}
	l.cmd, l.confinement, l.foreground = exec.Command(job.Command), job.Confinement, true
	l.cmd.Env = r.jobEnviron(job)
	if err := l.addCredentials(job.Credentials); err != nil {
		return nil, err
	}
	if err := parseInto(l.env, job.Env); err != nil || !job.Project && len(job.EnvFiles) == 0 {
		return l, err
	}
	req := project.Request{Command: append([]string{job.Command}, job.Args...), Environ: slices.Clone(l.cmd.Env), Files: job.EnvFiles, Mode: job.Mode}
	req.FillEnviron = r.preloader.Load().Resolvers["op"] != nil // or else the command may resolve them itself
	for name, value := range job.Env {
		req.Environ = append(req.Environ, name+"="+value)
	}
	if req.Dir, err = os.Getwd(); err != nil {
		return nil, err
	}
	l.dotenv, err = r.projects.Plan(req)
	return l, err
}
