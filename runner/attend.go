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
	// Withheld names variables that the command does not inherit, such as one that
	// holds a cloud's parent key. Those that every program needs, as HOME, stay.
	Withheld []string
	Confinement
	// The person's streams. If Stdout is a terminal, the command gets one.
	Stdin, Stdout, Stderr *os.File
}

// Attend runs job with masked output, passes this process's signals on to it,
// and returns its exit code. The command inherits the environment, less the
// variables of Tongs and of vaults and those withheld; in a sandbox, only the ordinary
// ones and those in [Config.SandboxEnv].
func (r *Runner) Attend(ctx context.Context, job Job) (code int, err error) {
	ctx, u := r.begin(ctx, "run")
	defer func() { err = u.end(err) }()
	target := commandLine(job.Command, job.Args)
	u.Aim(target, nil)
	l, err := r.parseJob(job)
	if err != nil {
		return 0, err
	}
	if err := r.checkConfinement(job.Confinement); err != nil {
		return 0, err
	}
	cmd := exec.Command(job.Command)
	if cmd.Err != nil {
		return 0, cmd.Err
	}
	u.Aim(target, l.refs())
	if err := u.start(ref.Only(l.refs()...)); err != nil {
		return 0, err
	}
	cmd.Env = r.jobEnviron(job)
	// Until the command runs and gets them, a signal ends the call, and not the
	// process with its leases unrevoked.
	starting, stop := signal.NotifyContext(ctx, slices.DeleteFunc([]os.Signal{syscall.SIGTERM, os.Interrupt}, isIgnored)...)
	defer stop()
	if err := l.bind(starting, u, cmd); err != nil {
		return 0, err
	}
	if err := cmp.Or(l.bindCredentials(starting, u, cmd), context.Cause(starting)); err != nil {
		return 0, err
	}
	job.show(u.warnings)
	shown := len(u.warnings)
	defer func() { job.show(u.warnings[shown:]) }()

	leave, err := r.confine(ctx, u, job.Confinement, cmd, Cell{Attended: true})
	if err != nil {
		return 0, err
	}

	out := newJobOutput(u, job)
	code, err = proc.Attend(ctx, cmd, proc.Streams{
		In: job.Stdin, Out: job.Stdout, Err: job.Stderr, MaskedOut: out.stdout, MaskedErr: out.stderr, Confined: job.Sandbox,
	})
	err = cmp.Or(err, out.close())
	u.Note(fmt.Sprint("exit ", code))
	left := leave()
	if err == nil && hasRun(left) {
		left = ranBut(ExecResult{ExitCode: code}, left)
	}
	return code, errors.Join(err, left)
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
	if err := l.addCredentials(job.Credentials); err != nil {
		return nil, err
	}
	if err := parseInto(l.env, job.Env); err != nil || !job.Project && len(job.EnvFiles) == 0 {
		return l, err
	}
	req := project.Request{Command: append([]string{job.Command}, job.Args...), Environ: r.jobEnviron(job), Files: job.EnvFiles, Mode: job.Mode}
	for name, value := range job.Env {
		req.Environ = append(req.Environ, name+"="+value)
	}
	if req.Dir, err = os.Getwd(); err != nil {
		return nil, err
	}
	l.dotenv, err = r.projects.Plan(req)
	return l, err
}
