package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/internal/project"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/runner/internal/profile"
	"github.com/tongs/tongs/runner/internal/secretfile"
)

// maxFilled bounds the secrets in one launch, as a short placeholder can stand for a large one.
const maxFilled = 16 << 20

// A launch is the one way in which a process is started, for an agent's command or script
// and for a person's job. Until it runs, its placeholders are parsed and not filled in.
type launch struct {
	// command is the name of an agent's [Command].
	command string
	// cmd has the program, its folder and the variables that it inherits.
	cmd         *exec.Cmd
	confinement Confinement
	args        []ref.Template
	env, files  map[string]ref.Template
	stdin       ref.Template
	credentials []ref.Ref
	// dotenv, if set, gives further variables from files.
	dotenv *project.Env
	// known tells that the program does nothing but send its requests, and unseen that it may
	// read untrusted text without the proxy.
	known, unseen bool
	// policy is that of a known program, which holds for its requests.
	policy flow.Policy
	from   profile.Source
	// foreground is as in [SandboxSpec].
	foreground bool
	// values holds each secret that has been filled in, and filled counts the bytes of all its copies.
	values map[ref.Ref]string
	filled int
}

func newLaunch(args []string) (*launch, error) {
	l := &launch{env: map[string]ref.Template{}, files: map[string]ref.Template{}, values: map[ref.Ref]string{}}
	for i, arg := range args {
		t, err := ref.ParseTemplate(arg)
		if err != nil {
			return nil, fmt.Errorf("argument %d: %w", i+1, err)
		}
		l.args = append(l.args, t)
	}
	return l, nil
}

func parseInto(dst map[string]ref.Template, src map[string]string) (err error) {
	for name, text := range src {
		if dst[name], err = ref.ParseTemplate(text); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (l *launch) refs() []ref.Ref {
	refs := slices.Clone(l.credentials)
	if l.dotenv != nil {
		refs = append(refs, l.dotenv.Refs...)
	}
	for _, t := range slices.Concat(l.args, slices.Collect(maps.Values(l.env)), slices.Collect(maps.Values(l.files)), []ref.Template{l.stdin}) {
		refs = append(refs, t.Refs()...)
	}
	return refs
}

// run gives the command its secrets, which are fetched under the context fetching, confines
// it, has execute start and await it, and clears up. If that last step fails, the error
// tells how the command ended: an agent must not repeat a push that has succeeded.
func (l *launch) run(ctx, fetching context.Context, call *Call, execute func(*exec.Cmd) (ExecResult, error)) (ExecResult, error) {
	// However critical the command, each critical request that it sends is a call of its own.
	call.allowed.effect = min(call.allowed.effect, flow.Write)
	call.isCommand, call.command, call.known, call.unseen, call.policy = true, l.command, l.known, l.unseen, l.policy
	spec := SandboxSpec{Foreground: l.foreground, Ports: l.confinement.Ports}
	if err := l.bind(fetching, call, l.cmd); err != nil {
		return ExecResult{}, err
	}
	if len(l.files) > 0 {
		dir, err := secretfile.New("")
		if err != nil {
			return ExecResult{}, err
		}
		defer func() {
			if err := dir.Close(); err != nil {
				call.Note("secret files remain: " + err.Error())
			}
		}()
		if spec.Files, err = l.writeFiles(fetching, call, dir); err != nil {
			return ExecResult{}, err
		}
	}
	if err := cmp.Or(l.bindCredentials(fetching, call, l.cmd), context.Cause(fetching)); err != nil {
		return ExecResult{}, err
	}
	saves := downloadOf(l.cmd) // before a sandbox rewrites its line
	leave, err := call.runner.confine(ctx, call, l.confinement, l.cmd, spec)
	if err != nil {
		return ExecResult{}, err
	}
	began := time.Now()
	result, err := execute(l.cmd)
	left := leave()
	call.noteSaved(l.from, saves, began)
	for _, warning := range call.proxyNews() {
		call.warn(warning)
	}
	if err == nil && left != nil && !errors.Is(left, ErrNotStarted) {
		how := fmt.Sprint("and exited with code ", result.ExitCode)
		if result.TimedOut {
			how = "until its time-out"
		}
		left = fmt.Errorf("the command ran %s, but %w", how, left)
		call.postscript = quote("stdout", result.Stdout) + quote("stderr", result.Stderr)
	}
	if left != nil {
		return ExecResult{}, errors.Join(err, left)
	}
	result.RefsUsed, result.Warnings = call.usedRefs(), call.warnings // with the proxy's
	return result, err
}

func (l *launch) writeFiles(ctx context.Context, call *Call, dir *secretfile.Dir) (paths []string, _ error) {
	for name, t := range l.files {
		content, err := l.expand(ctx, call, t)
		if err != nil {
			return nil, err
		}
		path, err := dir.Write(content)
		if err != nil {
			return nil, err
		}
		l.cmd.Env, paths = append(l.cmd.Env, name+"="+path), append(paths, path)
	}
	return paths, nil
}

// bind fills in the placeholders and adds the result to cmd.
func (l *launch) bind(ctx context.Context, call *Call, cmd *exec.Cmd) error {
	for i, t := range l.args {
		arg, err := l.expand(ctx, call, t)
		if err := cmp.Or(err, mustBePassable(fmt.Sprint("argument ", i+1), arg)); err != nil {
			return err
		}
		cmd.Args = append(cmd.Args, arg)
	}
	for _, name := range slices.Sorted(maps.Keys(l.env)) {
		value, err := l.expand(ctx, call, l.env[name])
		if err := cmp.Or(err, mustBePassable(name, value)); err != nil {
			return err
		}
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	stdin, err := l.expand(ctx, call, l.stdin)
	if stdin != "" {
		cmd.Stdin = strings.NewReader(stdin)
	}
	if err != nil || l.dotenv == nil {
		return err
	}
	return l.bindDotenv(ctx, call, cmd)
}

func (l *launch) bindDotenv(ctx context.Context, call *Call, cmd *exec.Cmd) error {
	b, err := l.dotenv.Bind(cmd.Env, func(r ref.Ref) (string, error) { return l.value(ctx, call, r) })
	if err != nil {
		return err
	}
	if len(b.Plain) > 0 {
		call.output = layered{call.output, mask.New()}
	}
	for label, value := range b.Plain {
		if err := call.learn(call.output, label, value); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.Variables)) {
		if err := l.count(b.Variables[name]); err != nil {
			return err
		}
		cmd.Env = append(cmd.Env, name+"="+b.Variables[name])
	}
	cmd.Args = slices.Insert(cmd.Args, 1+b.ArgsAt, b.Args...)
	return nil
}

// expand fills in the placeholders of t.
func (l *launch) expand(ctx context.Context, call *Call, t ref.Template) (string, error) {
	return t.Expand(func(r ref.Ref) (string, error) { return l.value(ctx, call, r) })
}

// value fetches each secret once in a launch.
func (l *launch) value(ctx context.Context, call *Call, r ref.Ref) (value string, err error) {
	value, fetched := l.values[r]
	if !fetched {
		if value, err = call.value(ctx, r); err != nil {
			return "", err
		}
		l.values[r] = value
	}
	return value, l.count(value)
}

func (l *launch) count(value string) error {
	if l.filled += len(value); l.filled > maxFilled {
		return refuse("the placeholders stand for more than %d MiB", maxFilled>>20)
	}
	return nil
}

// mustBePassable refuses what no argument or variable can hold. Package exec would drop such a variable silently.
func mustBePassable(name, value string) error {
	if strings.ContainsRune(value, 0) {
		return refuse("%s holds a NUL byte, which a command can be given only in a file or on its input", name)
	}
	return nil
}

// commandLine writes a command so that a reader can tell its arguments apart.
func commandLine(name string, args []string) string {
	words := append([]string{name}, args...)
	for i, word := range words {
		if quoted := strconv.Quote(word); word == "" || strings.Contains(word, " ") || quoted != `"`+word+`"` {
			words[i] = quoted
		}
	}
	return strings.Join(words, " ")
}
