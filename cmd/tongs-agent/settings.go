package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tongs/tongs/cmd/internal/agent"
	"github.com/tongs/tongs/cmd/internal/agent/model"
	"github.com/tongs/tongs/cmd/internal/agent/notes"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mcpserver/host"
	"github.com/tongs/tongs/mcpserver/tool"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/sandbox"
)

const (
	ollamaURL   = "http://localhost:11434/v1"
	keyVariable = "TONGS_MODEL_KEY"
)

// settings come from flags, or else from variables.
type settings struct {
	url, model, workspace string
	stream                bool
	maxSteps              int
	// At most one of these is set.
	key    resolver.Secret
	keyRef ref.Ref
}

// A setting is a flag, whose variable is its name in capitals after TONGS_.
type setting struct {
	name, usage string
	set         func(string) error
}

func (s setting) variable() string {
	return "TONGS_" + strings.ToUpper(strings.ReplaceAll(s.name, "-", "_"))
}

func (c *cli) table() []setting {
	text := func(to *string) func(string) error { return func(value string) error { *to = value; return nil } }
	return []setting{
		{"model-url", "the `URL` of an OpenAI-compatible API (default " + ollamaURL + ")", text(&c.url)},
		{"model", "the model's `name` (default: the server's, if it has only one)", text(&c.model)},
		{"model-key", "a `reference` to the API's key, such as local://model; the variable may hold the key itself", c.setKey},
		{"stream", "show a reply as it is written; --stream=false waits for all of it", func(value string) (err error) {
			if c.stream, err = strconv.ParseBool(strings.ToLower(value)); err != nil {
				return errors.New("it is true or false")
			}
			return nil
		}},
		{"max-steps", "the `number` of replies that the model gets in one turn (default 25)", func(value string) (err error) {
			if c.maxSteps, err = strconv.Atoi(value); err != nil || c.maxSteps < 1 {
				return errors.New("it is a whole number, 1 or more")
			}
			return nil
		}},
		{"workspace", "the `folder` that tools are confined to (default: the current one)", text(&c.workspace)},
		{"toolsets", "the `sets` of workspace tools: none, read, files, code, safe or all (default: as configured, or all)", func(value string) error {
			c.Toolsets = new(tool.Toolsets)
			return c.Toolsets.UnmarshalText([]byte(value))
		}},
	}
}

// declare takes each flag as text, as the parser would quote a bad value.
func (c *cli) declare(root *cobra.Command) {
	for _, s := range c.table() {
		root.PersistentFlags().String(s.name, "", s.usage+" ["+s.variable()+"]")
	}
	root.PersistentFlags().Lookup("stream").NoOptDefVal = "true"
}

func (c *cli) settle(cmd *cobra.Command) error {
	if sandbox.Inside() {
		return errors.New("it is not available inside a sandbox, as it is the gate's host; run it in your own terminal")
	}
	c.settings = settings{url: ollamaURL, workspace: ".", stream: true, maxSteps: 25}
	// Hidden even if a flag takes its place.
	if err := c.setKey(strings.TrimSpace(os.Getenv(keyVariable))); err != nil {
		return fmt.Errorf("%s: %w", keyVariable, err)
	}
	for _, s := range c.table() {
		from, value := s.variable(), os.Getenv(s.variable())
		flagged := cmd.Flags().Changed(s.name)
		if flagged {
			from, value = "--"+s.name, cmd.Flags().Lookup(s.name).Value.String()
		}
		if value = strings.TrimSpace(value); value == "" && flagged { // a script's unset variable must not mean every tool
			return fmt.Errorf("%s is empty; give it a value, or leave it out", from)
		} else if value == "" {
			continue
		}
		if err := s.set(value); err != nil {
			return fmt.Errorf("%s: %w", from, err)
		}
		if from == "--model-key" && c.keyRef.IsZero() {
			return errors.New("--model-key takes a reference, as other users can read a command line; store the key with `tongs secret set NAME`, and give local://NAME")
		}
	}
	return nil
}

func (c *cli) setKey(value string) (err error) {
	c.key, c.keyRef = resolver.Secret{}, ref.Ref{}
	if strings.Contains(value, "://") {
		if c.keyRef, err = ref.Parse(strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(value, "{{"), "}}"))); err != nil {
			return errors.New("it looks like a reference, but is none; one reads local://NAME")
		}
		return nil
	}
	c.key = resolver.NewSecret(value)
	if err := c.Sanitizer.Learn("env://"+keyVariable, value); value != "" && !errors.Is(err, mask.ErrTooShort) {
		return err
	}
	return nil
}

// lend returns the way to the model's key. A reference is fetched as any secret is:
// masked before it is used, on the audit log, and anew when it changes.
func (c *cli) lend(h *host.Host) model.Key {
	switch {
	case c.key.Reveal() != "":
		return func(_ context.Context, use func(resolver.Secret) error) error { return use(c.key) }
	case c.keyRef.IsZero():
		return nil
	}
	plan := runner.Plan{Target: c.url, Refs: []ref.Ref{c.keyRef}}
	return func(ctx context.Context, use func(resolver.Secret) error) error {
		var used error // as it was, with its type
		op := runner.Op[struct{}]{Tool: "model", Plan: plan}
		op.Run = func(ctx context.Context, call *runner.Call) (none struct{}, _ error) {
			key, err := call.Expand(ctx, ref.MustParseTemplate("{{"+c.keyRef.String()+"}}"))
			if err != nil {
				return none, fmt.Errorf("the model's key: %w", err)
			}
			used = use(key)
			return none, used
		}
		_, err := runner.Do(ctx, h.Runner(), op)
		if used != nil {
			return used
		}
		return err
	}
}

// withAgent assembles the agent, but for its model.
func (c *cli) withAgent(warn func(error), use func(agent.Agent) error) error {
	c.Sole, c.OnError = true, warn
	h, err := c.Open(c.workspace)
	if err != nil {
		return err
	}
	if err := notes.In(c.Dir).Offer(h.Tools()); err != nil {
		return err
	}
	return use(agent.Agent{Host: h, Sanitizer: c.Sanitizer, MaxSteps: c.maxSteps})
}

func (c *cli) client(h *host.Host) (*model.Client, error) {
	return model.New(model.Config{URL: c.url, Name: c.model, Stream: c.stream, Key: c.lend(h)})
}

// chooseModel gives a its model, which need not be named if the server has only one.
func (c *cli) chooseModel(ctx context.Context, a *agent.Agent) (err error) {
	if a.Model, err = c.client(a.Host); err != nil {
		return err
	}
	if c.model != "" {
		// The key is fetched now, so that it is masked if the first prompt holds it.
		if lend := c.lend(a.Host); lend != nil {
			return lend(ctx, func(resolver.Secret) error { return nil })
		}
		return nil
	}
	names, err := a.Model.Models(ctx)
	if err != nil {
		return fmt.Errorf("%w; see `tongs-agent models`", err)
	}
	if len(names) != 1 {
		return fmt.Errorf("the server has %d models; name one with --model or TONGS_MODEL, from `tongs-agent models`", len(names))
	}
	c.model = names[0]
	a.Model, err = c.client(a.Host)
	return err
}
