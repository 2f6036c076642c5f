package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/workspace"
)

// A survey is what must be guarded in the workspace at one moment. Paths are absolute.
type survey struct {
	view   *view
	hide   func(string) bool
	named  []string          // obeyed, though their names do not tell
	obeyed map[string]node   // none lies in another
	links  map[string]string // the targets of those that are links, which no mount can guard
	kept   map[string]bool   // links among them that are there only because they hide something
	hidden map[string]node
	// These come from the runs that were in progress.
	first                    *survey
	stillObeyed, stillHidden map[string]bool
	// leads are the targets of obeyed links, for the next look.
	leads []string
	// tops are those of the working trees.
	tops []string
	// A look enters each folder under the project's rules once, and crosses links last.
	walked  map[string]bool
	toCross []folderLink
	isNamed map[string]bool
	// unlock, if set, may open up a folder that cannot be entered.
	unlock func(dir string)
}

// A zone is a part of the workspace with its own rules.
type zone int

const (
	project      zone = iota
	obeyedFolder      // read-only as a whole
	gitData           // under .git, where a branch may have any name
	dependencies      // other people's packages, which bring their own CI files and test keys
)

func (s *survey) complete(ctx context.Context) error {
	asked := map[string]bool{s.view.workspace: true}
	for { // again if a link or a repository has led to more, as CLAUDE.md and hooks often do
		if err := s.take(ctx); err != nil {
			return err
		}
		for _, top := range s.tops {
			if !asked[top] && s.view.namedIn != nil {
				asked[top] = true
				s.lead(s.view.namedIn(top)...)
			}
		}
		if len(s.leads) == 0 {
			return nil
		}
		s.named, s.leads = append(s.named, s.leads...), nil
	}
}

func (s *survey) take(ctx context.Context) error {
	s.obeyed, s.links, s.hidden = map[string]node{}, map[string]string{}, map[string]node{}
	s.walked, s.toCross, s.tops, s.isNamed = map[string]bool{}, nil, nil, map[string]bool{}
	for _, path := range s.named {
		s.isNamed[path] = true
	}
	if err := cmp.Or(s.walk(ctx, s.view.workspace, s.view.top), s.crossLinks(ctx)); err != nil {
		return fmt.Errorf("look through the workspace: %w", err)
	}
	return nil
}

func (s *survey) walk(ctx context.Context, dir string, z zone) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if z == project {
		if s.walked[dir] {
			return nil
		}
		s.walked[dir] = true
	}
	err := enter(dir)
	if err != nil && s.unlock != nil {
		s.unlock(dir)
		err = enter(dir)
	}
	var entries []fs.DirEntry
	if err == nil {
		entries, err = os.ReadDir(dir)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, fs.ErrPermission) && dir != s.view.workspace: // a command could open it up
		return note(s.hidden, dir)
	case err != nil:
		return err
	}
	repository := workspace.IsGitDir(dir, entries)
	for _, e := range entries { // a folder that fails must not shield the next
		err = cmp.Or(err, s.visit(ctx, filepath.Join(dir, e.Name()), e, z, repository))
	}
	return err
}

func (s *survey) visit(ctx context.Context, path string, e fs.DirEntry, z zone, inRepository bool) error {
	name, isLink := strings.ToLower(e.Name()), e.Type() == fs.ModeSymlink
	if name == ".git" && z == project {
		s.tops = append(s.tops, filepath.Dir(path))
	}
	switch {
	case z == obeyedFolder:
	case path == s.view.readOnly:
		z = obeyedFolder
	case name == ".git" && e.IsDir():
		z = gitData
	case name == ".git", inRepository && workspace.IsObeyedInGitDir(name), z == project && workspace.IsObeyed(name),
		s.stillObeyed[path], s.isNamed[path], isLink && s.leadsToNamed(path):
		z = obeyedFolder
		if err := note(s.obeyed, path); err != nil {
			return err
		}
		if isLink {
			s.links[path], _ = os.Readlink(path)
		}
	case s.kept[path]:
		if err := s.keep(path); err != nil {
			return err
		}
	case z == project && (e.IsDir() || isLink) && workspace.HoldsPackages(name):
		z = dependencies
	}
	asks := s.hide != nil && (z == project || z == obeyedFolder)
	switch {
	case isLink:
		return s.follow(path, z)
	case s.stillHidden[path], slices.Contains(s.view.private, path):
		return note(s.hidden, path)
	case e.IsDir():
		return s.walk(ctx, path, z)
	case !e.Type().IsRegular(), asks && s.hide(path): // a socket or a pipe leads to a process outside
		return note(s.hidden, path)
	}
	return nil
}

func (s *survey) covers(path string) bool {
	return within(path, s.view.workspace) && path != s.view.workspace
}

// note fails if it cannot look, as another command may shut a folder for just that moment.
func note(set map[string]node, path string) error {
	switch n, err := nodeAt(path); {
	case err == nil:
		set[path] = n
	case !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%q: %w", path, err)
	}
	return nil
}
