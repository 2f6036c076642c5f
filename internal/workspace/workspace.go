// Package workspace confines the paths that an agent names to one folder, less
// Tongs' own folders if they lie inside it. It also says which files other programs
// obey, for the file tools and the sandbox alike.
package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// The reasons for refusing a path.
var (
	ErrOutside = errors.New("outside the workspace")
	ErrPrivate = errors.New("in Tongs' own folder, which no tool may touch")
)

const (
	maxName  = 4096 // bytes
	maxLinks = 40   // in one path, as on Linux
)

// readNow keeps an open from waiting, should a pipe have taken a file's place.
const readNow = os.O_RDONLY | syscall.O_NONBLOCK

// A Workspace is a folder. Every path is outside the zero Workspace.
type Workspace struct {
	dir     string   // absolute, with no link in it
	private []string // absolute
	// stranger tells that git's settings in it must not lead to a file outside being opened.
	stranger bool
}

// New returns the workspace at dir, in which the private folders are off limits.
func New(dir string, private ...string) (Workspace, error) {
	if dir == "" {
		return Workspace{}, nil
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err == nil {
		err = mustBeDir(dir)
	}
	if err != nil {
		return Workspace{}, fmt.Errorf("workspace: %w", err)
	}
	w := Workspace{dir: dir}
	for _, folder := range private {
		if folder == "" {
			continue
		}
		if folder, err = filepath.Abs(folder); err != nil {
			return Workspace{}, fmt.Errorf("workspace: %w", err)
		}
		w.private = append(w.private, folder)
	}
	return w, nil
}

// At returns the workspace at another folder, which is absolute and has no link in it. The
// same folders are off limits.
func (w Workspace) At(dir string) Workspace { return Workspace{dir, w.private, w.stranger} }

// OfStranger returns w for a client who must learn nothing of the files around it.
func (w Workspace) OfStranger(stranger bool) Workspace { return Workspace{w.dir, w.private, stranger} }

// Path is absolute, or empty for the zero Workspace.
func (w Workspace) Path() string { return w.dir }

// Join returns the absolute path that name spells.
func (w Workspace) Join(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.dir, name)
}

func mustBeDir(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a folder", filepath.Base(path))
	}
	return err
}

// Resolve returns what name leads to, relative to the workspace and with every
// link followed. The name may be absolute, and need not exist.
func (w Workspace) Resolve(name string) (string, error) {
	if w.dir == "" {
		return "", fmt.Errorf("%q is %w: none is set", name, ErrOutside)
	}
	if len(name) > maxName {
		return "", fmt.Errorf("the path is longer than %d bytes", maxName)
	}
	path, ok := follow(filepath.Clean(w.Join(name)))
	if !ok {
		return "", fmt.Errorf("%q leads through links that cannot be followed", name)
	}
	rel, err := filepath.Rel(w.dir, path)
	if err != nil || !filepath.IsLocal(rel) {
		return "", fmt.Errorf("%q is %w", name, ErrOutside)
	}
	if w.IsPrivate(path) {
		return "", fmt.Errorf("%q is %w", name, ErrPrivate)
	}
	return rel, nil
}

// Follow returns where a clean, absolute path leads, or the path itself if its links
// go round in a circle. The file need not exist.
func Follow(path string) string {
	if resolved, ok := follow(path); ok {
		return resolved
	}
	return path
}

// Trail follows an absolute path as the kernel does, also to what does not exist
// yet. It returns the links on the way, as a command could change any of them.
func Trail(path string) (links []string, target string) {
	var steps []string
	prepend := func(path string) {
		volume := filepath.VolumeName(path)
		if filepath.IsAbs(path) {
			target = volume + string(filepath.Separator)
		}
		steps = append(strings.Split(filepath.ToSlash(path[len(volume):]), "/"), steps...)
	}
	for prepend(path); len(steps) > 0; {
		here := filepath.Join(target, steps[0])
		next, err := os.Readlink(here)
		if steps = steps[1:]; err != nil || len(links) == maxLinks {
			target = here
			continue
		}
		links = append(links, here)
		prepend(next)
	}
	return links, target
}

// follow resolves the links in path, even those to what does not exist yet:
// writing through one would make it.
func follow(path string) (resolved string, ok bool) {
	for range maxLinks {
		existing, rest := path, ""
		for {
			if _, err := os.Lstat(existing); err == nil || existing == filepath.Dir(existing) {
				break
			}
			existing, rest = filepath.Dir(existing), filepath.Join(filepath.Base(existing), rest)
		}
		if resolved, err := filepath.EvalSymlinks(existing); err == nil {
			return filepath.Join(resolved, rest), true
		}
		parent, parentErr := filepath.EvalSymlinks(filepath.Dir(existing))
		target, err := os.Readlink(existing)
		if parentErr != nil || err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(parent, target)
		}
		path = filepath.Join(target, rest)
	}
	return "", false
}

// IsPrivate reports whether an absolute path without links lies in a private
// folder. It compares files, not names, which may differ in letter case.
func (w Workspace) IsPrivate(path string) bool {
	for _, private := range w.private {
		want, err := os.Stat(private)
		if err != nil {
			private, _ = follow(private)
		}
		for dir := path; ; dir = filepath.Dir(dir) {
			if err != nil && strings.EqualFold(dir, private) { // not made yet: nor may a tool make it
				return true
			}
			if got, statErr := os.Stat(dir); err == nil && statErr == nil && os.SameFile(got, want) {
				return true
			}
			if dir == filepath.Dir(dir) {
				break
			}
		}
	}
	return false
}

// IsPlainFile reports whether path is a regular file, and no hard link to a private one.
// Such a file is private only if its folder is.
func (w Workspace) IsPlainFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular() && !slices.ContainsFunc(w.private, func(private string) bool {
		other, err := os.Stat(private)
		return err == nil && os.SameFile(info, other)
	})
}

// Dir returns the absolute path of the folder that name leads to.
func (w Workspace) Dir(name string) (string, error) {
	rel, err := w.Resolve(name)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(w.dir, rel)
	return dir, mustBeDir(dir)
}

// Open opens a regular file for reading.
func (w Workspace) Open(name string) (*os.File, error) {
	root, rel, err := w.enter(name)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if err := mustBeRegular(root, rel); err != nil {
		return nil, err
	}
	return openRegular(root.OpenFile, rel)
}

func openRegular(open opener, name string) (*os.File, error) {
	f, err := open(name, readNow, 0)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		f.Close()
		return nil, fmt.Errorf("%q is not a regular file", name)
	}
	return f, nil
}

// enter opens the workspace as a root, which a link made after Resolve cannot leave.
func (w Workspace) enter(name string) (*os.Root, string, error) {
	rel, err := w.Resolve(name)
	if err != nil {
		return nil, "", err
	}
	root, err := os.OpenRoot(w.dir)
	return root, rel, err
}

// mustBeRegular keeps out pipes and devices, which block whoever opens them.
func mustBeRegular(root *os.Root, rel string) error {
	info, err := root.Stat(rel)
	if err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%q is not a regular file", filepath.ToSlash(rel))
	}
	return err
}
