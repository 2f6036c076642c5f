package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/workspace"
)

// A folderLink may lead to a folder, whose files then have a second name.
type folderLink struct {
	path string
	zone zone
}

// crossLinks judges the folders that links lead to by the links' names and places.
// It comes after the walk, which tells what is guarded already.
func (s *survey) crossLinks(ctx context.Context) (err error) {
	for len(s.toCross) > 0 { // a walk may add more
		link := s.toCross[0]
		s.toCross = s.toCross[1:]
		way, dir := workspace.Trail(link.path)
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || !within(dir, s.view.workspace) || liesIn(dir, s.hidden) {
			continue
		}
		if link.zone == project && !liesIn(dir, s.obeyed) {
			err = cmp.Or(err, s.walk(ctx, dir, project))
		}
		if s.hide != nil {
			err = cmp.Or(err, s.hideAs(ctx, dir, link.path, way))
		}
	}
	return err
}

// hideAs hides the files in dir that are to be hidden under alias, the name that
// the links in way give it.
func (s *survey) hideAs(ctx context.Context, dir, alias string, way []string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, e := range entries {
		path, seen := filepath.Join(dir, e.Name()), filepath.Join(alias, e.Name())
		name, links := strings.ToLower(e.Name()), way
		if e.Type() == fs.ModeSymlink {
			links, path = workspace.Trail(seen)
			if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || !s.covers(path) {
				continue
			}
		}
		switch _, hidden := s.hidden[path]; {
		case e.IsDir() && (hidden || name == ".git" || workspace.HoldsPackages(name)):
		case e.IsDir():
			err = cmp.Or(err, s.hideAs(ctx, path, seen, way))
		case s.hide(seen):
			if !s.hide(path) { // without the links, the next run would show it
				err = cmp.Or(err, s.keep(links...))
			}
			err = cmp.Or(err, note(s.hidden, path))
		}
	}
	return err
}

// keep has links put back if they change. Unlike an obeyed link's, their targets stay writable.
func (s *survey) keep(links ...string) (err error) {
	for _, link := range links {
		if s.covers(link) && !liesIn(link, s.obeyed) {
			s.kept[link] = true
			if target, err := os.Readlink(link); err == nil {
				s.links[link] = target
			}
			err = cmp.Or(err, note(s.obeyed, link))
		}
	}
	return err
}

// liesIn reports whether path, or a folder above it, is in set.
func liesIn(path string, set map[string]node) bool {
	for ; path != "/"; path = filepath.Dir(path) {
		if _, ok := set[path]; ok {
			return true
		}
	}
	return false
}

func (s *survey) leadsToNamed(link string) bool {
	return slices.ContainsFunc(s.named, func(path string) bool { return within(path, link) })
}

// follow gives the target of a link the standing of the link, and so too any link on the way.
func (s *survey) follow(link string, z zone) error {
	if z != project && z != obeyedFolder {
		return nil
	}
	s.toCross = append(s.toCross, folderLink{link, z})
	way, target := workspace.Trail(link)
	if z == obeyedFolder {
		for _, path := range append(way, target) {
			if path != link {
				s.lead(path)
			}
		}
	}
	if info, err := os.Lstat(target); err != nil || s.hide == nil || !s.covers(target) || !info.Mode().IsRegular() || !s.hide(link) {
		return nil //nolint:nilerr // a link may lead nowhere
	}
	if !s.hide(target) { // without the link, the next run would show it
		s.lead(link)
	}
	return note(s.hidden, target)
}

func (s *survey) lead(paths ...string) {
	for _, path := range paths {
		if s.covers(path) && !s.isNamed[path] {
			s.leads = append(s.leads, path)
		}
	}
}
