package firewall

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/tongs/tongs/internal/textfile"
	"github.com/tongs/tongs/internal/workspace"
)

// An Editor is a [Firewall] that also changes files, around their secrets. It changes
// none that it blocks, and loses or uncovers nothing that it hides. A file keeps its
// encoding, line endings and mode, and is replaced as a whole or not at all.
type Editor interface {
	Firewall
	// Locate says where a write to path would land, so that it can be judged first. Write
	// and Edit fail if that has changed since.
	Locate(path string) (Target, error)
	// Write creates a file, or replaces one in which nothing is hidden.
	Write(ctx context.Context, t Target, content string) (Change, error)
	// Edit replaces the one place where from stands in the file as it is served. Each
	// marker in from must be in to, where it stands for the same value.
	Edit(ctx context.Context, t Target, from, to string) (Change, error)
}

// A Target is where a write would land.
type Target struct {
	// Name is the path as it was given.
	Name string
	// Path is relative to the workspace, with slashes and with every link followed.
	Path string
	// Obeyed tells that other programs take orders from the file, as from a git hook.
	Obeyed bool
}

// A Change tells of a write. It holds no size, which would give away that of a secret.
type Change struct {
	Path    string `json:"path"`
	Created bool   `json:"created"`
	Warning string `json:"warning,omitempty"`
}

var _ Editor = (*Guard)(nil)

// Locate implements [Editor].
func (g *Guard) Locate(path string) (Target, error) {
	if path == "" {
		return Target{}, errors.New("the path is empty")
	}
	t, err := g.workspace.Locate(path)
	if err != nil {
		return Target{}, err
	}
	if kind := g.judge(g.names(path, t.Path)); kind >= keyFile {
		return Target{}, blocked(path, kind, "")
	}
	return Target(t), nil
}

// Write implements [Editor].
func (g *Guard) Write(ctx context.Context, t Target, content string) (Change, error) {
	g.writing.Lock()
	defer g.writing.Unlock()
	old, err := g.open(ctx, t.Name, t.Path)
	created := errors.Is(err, fs.ErrNotExist)
	if err != nil && !created {
		return Change{}, err
	}
	if old.shown.count > 0 {
		return Change{}, fmt.Errorf("%q was not written, as it holds hidden values that would be lost; change it with edit_file", t.Name)
	}
	if !created {
		content = strings.TrimPrefix(content, "\uFEFF") // the file has its own, or none
		if err := mustSuitEncoding(old.text, content); err != nil {
			return Change{}, fmt.Errorf("%q was not written: %w", t.Name, err)
		}
		content = withLineEndingsOf(old.shown.text, content)
	}
	change := Change{Path: t.Path, Created: created, Warning: markerWarning(old.shown.text, content)}
	return change, g.save(ctx, t, old, edited{text: []byte(content)})
}

// Edit implements [Editor].
func (g *Guard) Edit(ctx context.Context, t Target, from, to string) (Change, error) {
	g.writing.Lock()
	defer g.writing.Unlock()
	old, err := g.open(ctx, t.Name, t.Path)
	if err != nil {
		return Change{}, err
	}
	if again, err := textfile.EncodeLike(old.raw, old.text); err != nil || !bytes.Equal(again, old.raw) {
		return Change{}, fmt.Errorf("%q was not changed, as it is damaged UTF-16, which an edit would damage further", t.Name)
	}
	next, err := old.replace(from, to)
	if err != nil {
		return Change{}, fmt.Errorf("%q was not changed: %w", t.Name, err)
	}
	return Change{Path: t.Path, Warning: markerWarning(from, to)}, g.save(ctx, t, old, next)
}

// save writes next if it would be served, with all that old hid still hidden.
func (g *Guard) save(ctx context.Context, t Target, old file, next edited) error {
	data, err := textfile.EncodeLike(old.raw, next.text)
	if err == nil {
		err = g.mustBeServable(int64(len(data)), next.text)
	}
	if err != nil {
		return fmt.Errorf("%q was not written, as it could not be read back: %w", t.Name, err)
	}
	shown, err := g.show(ctx, t.Name, t.Path, next.text)
	if err != nil {
		return fmt.Errorf("nothing was written, as with that content %w", err)
	}
	if !(file{text: next.text, shown: shown}).hides(next.secrets) {
		return fmt.Errorf("%q was not changed: a hidden value would no longer be known for what it is; keep the name that it stands under", t.Name)
	}
	return g.workspace.Replace(workspace.Target(t), data)
}

func markerWarning(before, after string) string {
	if strings.Count(after, markerStart) <= strings.Count(before, markerStart) {
		return ""
	}
	return "a marker was written as plain text; no secret stands behind it"
}
