package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tongs/tongs/internal/advice"
	"github.com/tongs/tongs/internal/process"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/resolver"
)

const (
	defaultTimeout = 2 * time.Minute
	// maxOutput leaves room for a whole vault as JSON.
	maxOutput = 32 << 20
	// maxErrorOutput is how much is masked, and maxQuoted how much of that an error holds.
	maxErrorOutput = 1 << 20
	maxQuoted      = 500
	// maxHidden bounds the lines and fields to hide in it. With more, none of it is quoted.
	maxHidden = 1000
	// drainTimeout is how long an agent that the program has started may keep its output open.
	drainTimeout = time.Second
)

func (m *Resolver) setting(name string) string {
	return cmp.Or(m.cfg.Settings[name], m.cfg.Defaults[name])
}

// arguments fills in argv. An empty path is for a command that takes none.
func (m *Resolver) arguments(argv []string, path string) ([]string, error) {
	parts := map[string]string{"path": path}
	if names := m.cfg.Segments; len(names) > 0 && path != "" {
		segments := strings.SplitN(path, "/", len(names))
		if len(segments) < len(names) {
			return nil, fmt.Errorf("%w: its path must be %s", resolver.ErrNotFound, strings.ToUpper(strings.Join(names, "/")))
		}
		for i, name := range names {
			parts[name] = segments[i]
		}
	}
	if ext := strings.ToLower(filepath.Ext(m.programs[argv[0]].path)); (ext == ".cmd" || ext == ".bat") && strings.ContainsAny(path, `"%!^&|<>()`) {
		return nil, fmt.Errorf("%w: %s is a batch file, which could take this path for a command", resolver.ErrDenied, argv[0])
	}
	filled := make([]string, len(argv))
	for i, arg := range argv {
		filled[i] = fill(arg, func(name string) string { return cmp.Or(parts[name], m.setting(name)) })
		if !strings.HasPrefix(arg, "{") || !slices.ContainsFunc(slots(arg), m.cfg.isOfPath) {
			continue
		}
		// Many programs read further arguments from an @file.
		if first := filled[i][0]; first == '-' || first == '@' && !slices.Contains(argv[:i], "--") {
			return nil, fmt.Errorf("%w: %s would take a name that starts with %c for an option", resolver.ErrDenied, argv[0], first)
		}
	}
	return filled, nil
}

// read shares a run with whoever wants the same. It outlives a caller that gives up, as a
// person may be answering its prompt.
func (m *Resolver) read(ctx context.Context, argv []string, path string) (string, error) {
	isCommand := slices.Equal(argv, m.cfg.Command)
	argv, err := m.arguments(argv, path)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return "", err
	}
	done := m.shared.DoChan(strings.Join(argv, "\x00"), func() (any, error) { return m.run(context.WithoutCancel(ctx), argv, "", isCommand) })
	select {
	case result := <-done:
		out, _ := result.Val.(string)
		return out, result.Err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// run returns a program's output. It gets input after the recipe's own.
func (m *Resolver) run(ctx context.Context, argv []string, input string, isCommand bool) (string, error) {
	p := m.programs[argv[0]]
	if p.err != nil {
		return "", p.err
	}
	limit := cmp.Or(m.cfg.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, m.unavailable("%s gave no answer in %s, and may be waiting to be unlocked", argv[0], limit))
	defer cancel()
	defer context.AfterFunc(m.life, cancel)()

	env, stdin, err := m.signIn(ctx)
	if err != nil {
		return "", err
	}
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	stdout, stderr := capped{limit: maxOutput, full: cancel}, capped{limit: maxErrorOutput, full: cancel}
	cmd := exec.CommandContext(ctx, p.path, argv[1:]...)
	// Many managers take settings from the folder that they run in, or one above it.
	cmd.Dir = filepath.VolumeName(p.path) + string(filepath.Separator)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = env, &stdout, &stderr, drainTimeout
	cmd.Cancel = func() error { return process.KillTree(cmd.Process) }
	if stdin+input != "" {
		cmd.Stdin = strings.NewReader(stdin + input)
	}
	err = cmd.Run()
	switch succeeded := err == nil || errors.Is(err, exec.ErrWaitDelay); {
	case stdout.over || stderr.over:
		return "", fmt.Errorf("%w: %s printed too much", resolver.ErrUnavailable, argv[0])
	case succeeded && m.cfg.FromStderr != "" && isCommand:
		return m.cfg.pick(stderr.data.String())
	case succeeded:
		return stdout.data.String(), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	}
	said := strings.TrimSpace(stderr.data.String())
	quoted := m.quote(said, stdout.data.String(), input)
	if cmd.ProcessState != nil && input == "" && matches(m.cfg.NotFound, said) {
		return "", fmt.Errorf("%w by %s%s", resolver.ErrNotFound, argv[0], quoted)
	}
	return "", m.unavailable("%s failed (%w)%s", argv[0], err, quoted)
}

func (m *Resolver) unavailable(format string, args ...any) error {
	return advice.Add(fmt.Errorf("%w: %w", resolver.ErrUnavailable, fmt.Errorf(format, args...)), "%s",
		cmp.Or(m.cfg.SignIn, "see that `"+m.cfg.Command[0]+"` works in a terminal, and is unlocked and signed in"))
}

// quote makes a program's error output fit for an error. What passed through its other
// streams is hidden too, as it may be a secret that nothing has learned yet.
func (m *Resolver) quote(said string, streams ...string) string {
	var values []string
	for _, text := range streams {
		values = slices.AppendSeq(slices.AppendSeq(values, strings.Lines(text)), maps.Values(fieldsOf(text)))
	}
	if len(values) > maxHidden {
		return ""
	}
	private := mask.New()
	for i, value := range values {
		if err := private.Learn(fmt.Sprint("value-", i+1), value); err != nil && !errors.Is(err, mask.ErrTooShort) {
			return ""
		}
	}
	said, _ = mask.String(private, said, mask.Options{KnownOnly: true, Given: func(string) bool { return true }})
	if said = mask.Head(m.sanitizer, said, maxQuoted).String(); said == "" {
		return ""
	}
	return ": " + strings.Join(strings.Fields(said), " ")
}

// A capped buffer calls full once it would pass its limit.
type capped struct {
	data  bytes.Buffer
	limit int
	full  func()
	over  bool
}

func (c *capped) Write(p []byte) (int, error) {
	if c.over = c.over || c.data.Len()+len(p) > c.limit; c.over {
		c.full()
		return len(p), nil
	}
	return c.data.Write(p)
}
