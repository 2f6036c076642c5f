package runner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/tongs/tongs/internal/project"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
)

// maxFilled bounds the secrets in one launch, as a short placeholder can stand for a large one.
const maxFilled = 16 << 20

// A launch is a command line and its variables, with the placeholders parsed
// and not yet filled in.
type launch struct {
	args        []ref.Template
	env         map[string]ref.Template
	credentials []ref.Ref
	// dotenv, if set, gives further variables from files.
	dotenv *project.Env
	// values holds each secret that has been filled in, and filled counts the bytes of all its copies.
	values map[ref.Ref]string
	filled int
}

func newLaunch(args []string) (*launch, error) {
	l := &launch{env: map[string]ref.Template{}, values: map[ref.Ref]string{}}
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

func (l *launch) refs(more ...ref.Template) []ref.Ref {
	refs := slices.Clone(l.credentials)
	if l.dotenv != nil {
		refs = append(refs, l.dotenv.Refs...)
	}
	for _, t := range slices.Concat(l.args, slices.Collect(maps.Values(l.env)), more) {
		refs = append(refs, t.Refs()...)
	}
	return refs
}

// bind fills in the placeholders and adds the result to cmd.
func (l *launch) bind(ctx context.Context, u *use, cmd *exec.Cmd) error {
	for i, t := range l.args {
		arg, err := l.expand(ctx, u, t)
		if err := cmp.Or(err, mustBePassable(fmt.Sprint("argument ", i+1), arg)); err != nil {
			return err
		}
		cmd.Args = append(cmd.Args, arg)
	}
	for _, name := range slices.Sorted(maps.Keys(l.env)) {
		value, err := l.expand(ctx, u, l.env[name])
		if err := cmp.Or(err, mustBePassable(name, value)); err != nil {
			return err
		}
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if l.dotenv == nil {
		return nil
	}
	return l.bindDotenv(ctx, u, cmd)
}

func (l *launch) bindDotenv(ctx context.Context, u *use, cmd *exec.Cmd) error {
	b, err := l.dotenv.Bind(cmd.Env, func(r ref.Ref) (string, error) { return l.value(ctx, u, r) })
	if err != nil {
		return err
	}
	if len(b.Plain) > 0 {
		u.output = layered{u.output, mask.New()}
	}
	for label, value := range b.Plain {
		if err := u.learn(u.output, label, value); err != nil {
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
func (l *launch) expand(ctx context.Context, u *use, t ref.Template) (string, error) {
	return t.Expand(func(r ref.Ref) (string, error) { return l.value(ctx, u, r) })
}

// value fetches each secret once in a launch.
func (l *launch) value(ctx context.Context, u *use, r ref.Ref) (value string, err error) {
	value, fetched := l.values[r]
	if !fetched {
		if value, err = u.value(ctx, r); err != nil {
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
