package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tongs/tongs/firewall"
	"github.com/tongs/tongs/internal/workspace"
	"github.com/tongs/tongs/mask"
)

// A call is what a client's tool is about to do.
type call struct {
	// dir is the client's folder. A command runs in subdir of it.
	dir, subdir string
	command     string
	paths       []string
	// written is text that goes into the file at paths.
	written []string
}

// A guard judges the calls of one event.
type guard struct {
	Policy
	folders workspace.Workspace
	// broken is why the policy cannot be used.
	broken  error
	learned bool
}

func newGuard(load func() (Policy, error)) *guard {
	g := &guard{}
	if g.Policy, g.broken = load(); g.broken == nil {
		g.folders, g.broken = workspace.New(g.Workspace, g.Private...)
	}
	return g
}

func (g *guard) learn(ctx context.Context) error {
	if g.broken == nil && !g.learned {
		g.broken, g.learned = g.Learn(ctx), true
	}
	return g.broken
}

func cannotCheck(err error) error {
	return fmt.Errorf("it cannot check anything until the user has mended this, with the help of `tongs doctor`: %w", err)
}

// hide masks a tool's output, or withholds it if the secrets cannot be learned.
func (g *guard) hide(ctx context.Context, text string) string {
	if text == "" {
		return ""
	}
	if err := g.learn(ctx); err != nil {
		return "Tongs withheld this output: " + cannotCheck(err).Error()
	}
	text, _ = mask.String(g.Sanitizer, text, mask.Options{KeepLines: true})
	return text
}

// refusal returns why a call must not run, or nothing.
func (g *guard) refusal(ctx context.Context, c call) string {
	if err := g.check(ctx, c); err != nil {
		return "Tongs stopped this call: " + err.Error() + "."
	}
	return ""
}

func (g *guard) check(ctx context.Context, c call) error {
	if g.broken != nil {
		return cannotCheck(g.broken)
	}
	dir := cmp.Or(c.dir, g.Workspace)
	for _, name := range c.paths {
		path := locate(dir, name)
		if err := cmp.Or(g.checkRead(ctx, path), g.checkWrite(ctx, path, strings.Join(c.written, "\n"))); err != nil {
			return err
		}
	}
	if c.command == "" {
		return nil
	}
	return g.checkCommand(ctx, locate(dir, c.subdir), c.command)
}

// locate makes a name absolute. Clients' file tools take ~ as a shell does.
func locate(dir, name string) string {
	if rest, ok := strings.CutPrefix(filepath.ToSlash(name), "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// maxPath is longer than any system's limit. What is longer is text, and costly to look for.
const maxPath = 4096

func (g *guard) checkPrivate(path string) error {
	if len(path) <= maxPath && g.folders.IsPrivate(workspace.Follow(path)) {
		return fmt.Errorf("%q is Tongs' own, and no agent may read or change it. The services and status tools tell what is set up", path)
	}
	return nil
}

// checkRead refuses what the firewall would. A name that leads to no file is just a word.
func (g *guard) checkRead(ctx context.Context, path string) error {
	if err := g.checkPrivate(path); err != nil {
		return err
	}
	if g.Firewall == nil || !isFile(path) || !g.Firewall.Blocks(path) {
		return nil
	}
	if err := g.learn(ctx); err != nil {
		return cannotCheck(err)
	}
	// Its content may lift the block, as that of a dotenv file of references does.
	_, err := g.Firewall.Read(ctx, firewall.Request{Path: path, Limit: 1})
	if err == nil || errors.Is(err, firewall.ErrBlocked) {
		return err
	}
	return fmt.Errorf("%q is blocked, as its name is that of a secret file. To use a secret without seeing it, call Tongs' api_call or exec tool", path)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

var marker = regexp.MustCompile(`\[hidden:[^\]\s]+\]`)

// checkWrite keeps an agent that has read a masked file from saving the markers over its secrets.
func (g *guard) checkWrite(ctx context.Context, path, written string) error {
	markers := marker.FindAllString(written, -1)
	if len(markers) == 0 || !isFile(path) {
		return nil
	}
	if err := g.learn(ctx); err != nil {
		return cannotCheck(err)
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	stream := g.Sanitizer.Writer(io.Discard, mask.Options{})
	_, err = io.Copy(stream, io.LimitReader(f, maxEvent))
	if err := cmp.Or(err, stream.Close()); err != nil {
		return err
	}
	for label := range stream.Hidden() {
		if m := "[hidden:" + label + "]"; slices.Contains(markers, m) {
			return fmt.Errorf("it would write %s into %q, where that stands for a secret which would be lost. Edit the lines around it instead", m, path)
		}
	}
	return nil
}
