// Package filesearch lists and searches a workspace as an agent may see it.
//
// It matches only on what could be shown, and tells no file's size, so no result says
// anything of a hidden value.
package filesearch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tongs/tongs/firewall"
	"github.com/tongs/tongs/internal/gitignore"
	"github.com/tongs/tongs/internal/workspace"
	"github.com/tongs/tongs/mask"
)

// Bounds on a pattern. Each pair of braces can double the work of a match.
const (
	maxPattern = 4 << 10
	maxBraces  = 4
)

// A Searcher looks through one workspace.
type Searcher struct {
	Workspace workspace.Workspace
	Firewall  firewall.Firewall
	Sanitizer mask.Sanitizer
	// Room bounds a result, in bytes.
	Room int
}

// A Listing is paths in the workspace, in order. A folder's ends with a slash.
type Listing struct {
	Paths     []string `json:"paths"`
	Truncated bool     `json:"truncated"`

	room int
}

func (l *Listing) add(name string) bool {
	l.room -= len(name) + len(`"",`)
	if l.Truncated = l.room < 0; !l.Truncated {
		l.Paths = append(l.Paths, name)
	}
	return !l.Truncated
}

// List returns what is in a folder, ignored or not.
func (s Searcher) List(folder string) (Listing, error) {
	tree, root, info, err := s.open(folder)
	if err != nil {
		return Listing{}, err
	}
	defer tree.Close() //nolint:errcheck // it was only read
	if !info.IsDir() {
		return Listing{}, fmt.Errorf("%q is not a folder", folder)
	}
	entries, err := tree.ReadDir(root)
	found := Listing{Paths: []string{}, room: s.Room}
	for _, e := range slices.DeleteFunc(entries, s.isNamedBySecret) {
		name := path.Join(root, e.Name())
		if e.IsDir() {
			name += "/"
		}
		if !found.add(name) {
			break
		}
	}
	return found, err
}

// A Glob is a pattern for whole paths in the workspace.
type Glob struct {
	// base is the folder before the first wildcard, and rest what is matched in it.
	base, rest string
}

// ParseGlob reads a pattern such as src/**/*.{js,ts}.
func (s Searcher) ParseGlob(pattern string) (Glob, error) {
	pattern = filepath.ToSlash(pattern)
	switch {
	case len(pattern) > maxPattern || strings.Count(pattern, "{") > maxBraces:
		return Glob{}, fmt.Errorf("a pattern may have %d bytes and %d pairs of braces", maxPattern, maxBraces)
	case pattern == "" || !doublestar.ValidatePattern(pattern):
		return Glob{}, fmt.Errorf("%q is not a glob, such as *.md or src/**/*.{js,ts}", pattern)
	}
	base, rest := doublestar.SplitPattern(pattern)
	if rest == "" {
		return Glob{}, fmt.Errorf("%q matches only folders, and only files are found; add * or **", pattern)
	}
	_, err := s.Workspace.Resolve(base)
	return Glob{base, rest}, err
}

// Glob returns the files that match, less those that git ignores.
func (s Searcher) Glob(ctx context.Context, g Glob) (Listing, error) {
	found := Listing{Paths: []string{}, room: s.Room}
	tree, root, _, err := s.open(g.base)
	if errors.Is(err, fs.ErrNotExist) {
		return found, nil
	}
	if err != nil {
		return Listing{}, err
	}
	defer tree.Close() //nolint:errcheck // it was only read
	w := walk{Searcher: s, tree: tree, visit: func(name string, _ fs.DirEntry) bool {
		return !doublestar.MatchUnvalidated(g.rest, strings.TrimPrefix(name, root+"/")) || found.add(name)
	}}
	if !strings.Contains(g.rest, "**") {
		w.depth = strings.Count(g.rest, "/") + 1
	}
	err = w.run(ctx, root)
	return found, err
}

func (s Searcher) open(name string) (_ *workspace.Tree, root string, _ fs.FileInfo, _ error) {
	tree, root, err := s.Workspace.Tree(name)
	if err != nil {
		return nil, "", nil, err
	}
	info, err := tree.Stat(root)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%q: %w", name, fs.ErrNotExist)
	}
	if err != nil {
		return nil, "", nil, errors.Join(err, tree.Close())
	}
	return tree, root, info, nil
}

// isNamedBySecret picks out the entries to leave out. Masking their names would not do:
// whether one matches, and where it sorts, would still spell it out.
func (s Searcher) isNamedBySecret(e fs.DirEntry) bool {
	_, hidden := mask.String(s.Sanitizer, e.Name(), mask.Options{})
	return len(hidden) > 0
}

// A walk visits what is not a folder, until visit returns false. It follows no link.
type walk struct {
	Searcher
	tree  *workspace.Tree
	visit func(name string, e fs.DirEntry) bool
	// depth, unless zero, is how many levels are listed.
	depth int
	// ignores is nil in a folder that git ignores: whoever names one means all of it.
	ignores *gitignore.Matcher
	// unlisted counts the folders that could not be read.
	unlisted int
}

func (w *walk) run(ctx context.Context, root string) error {
	if ignores := gitignore.New(w.tree); !ignores.Folder(root) {
		w.ignores = ignores
	}
	w.folder(ctx, root, 1)
	return ctx.Err()
}

func (w *walk) folder(ctx context.Context, dir string, level int) (more bool) {
	entries, err := w.tree.ReadDir(dir)
	if err != nil {
		w.unlisted++
	}
	for _, e := range entries {
		name := path.Join(dir, e.Name())
		switch {
		case ctx.Err() != nil:
			return false
		case e.Name() == ".git" || w.isIgnored(name, e) || w.isNamedBySecret(e):
		case !e.IsDir():
			if !w.visit(name, e) {
				return false
			}
		case level != w.depth:
			if !w.folder(ctx, name, level+1) {
				return false
			}
		}
	}
	return true
}

func (w *walk) isIgnored(name string, e fs.DirEntry) bool {
	if e.IsDir() {
		return w.ignores != nil && w.ignores.Folder(name)
	}
	return w.ignores != nil && w.ignores.File(name)
}
