package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tongs/tongs/internal/atomicfile"
)

// A Target is where a write to a name would land.
type Target struct {
	Name string
	// Path is relative to the workspace, with slashes and with every link followed.
	Path string
	// Obeyed tells that other programs take orders from the file.
	Obeyed bool
}

// Locate says where a write to name would land, so that it can be judged first.
func (w Workspace) Locate(name string) (Target, error) {
	root, rel, err := w.enter(name)
	if err != nil {
		return Target{}, err
	}
	defer root.Close()
	if err := mustNameFile(name); err != nil {
		return Target{}, err
	}
	if err := mustBeRegular(root, rel); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Target{}, err
	}
	return Target{Name: name, Path: filepath.ToSlash(rel), Obeyed: w.obeys(name, rel)}, nil
}

// CanWrite tells whether [Workspace.Write] would accept name.
func (w Workspace) CanWrite(name string) error {
	_, err := w.locateHarmless(name)
	return err
}

// locateHarmless refuses a write that would decide what runs later.
func (w Workspace) locateHarmless(name string) (Target, error) {
	t, err := w.Locate(name)
	if t.Obeyed {
		return t, fmt.Errorf("%q is %w", name, ErrObeyed)
	}
	if err != nil {
		return t, err
	}
	if info, err := os.Stat(w.Join(t.Path)); err == nil && isExecutable(info) {
		return t, fmt.Errorf("%q is %w", name, ErrProgram)
	}
	return t, w.mustBeWritable(t)
}

// mustBeWritable goes by the mode, which a rename over the file would ignore.
func (w Workspace) mustBeWritable(t Target) error {
	if info, err := os.Stat(w.Join(t.Path)); err == nil && info.Mode()&0o200 == 0 {
		return fmt.Errorf("%q is read-only", t.Name)
	}
	return nil
}

// Write creates or replaces a file, unless fill fails. It refuses programs, and obeyed and read-only files.
func (w Workspace) Write(name string, fill func(io.Writer) error) error {
	t, err := w.locateHarmless(name)
	if err != nil {
		return err
	}
	return w.put(t, fill)
}

// Replace creates or replaces a file, and keeps its mode and attributes. Unlike [Workspace.Write] it
// takes programs and obeyed files, but only if t is still what its name leads to.
func (w Workspace) Replace(t Target, data []byte) error {
	now, err := w.Locate(t.Name)
	if err != nil {
		return err
	}
	if now != t {
		return errMoved(t.Name)
	}
	if err := w.mustBeWritable(t); err != nil {
		return err
	}
	return w.put(t, func(f io.Writer) error {
		_, err := f.Write(data)
		return err
	})
}

func (w Workspace) put(t Target, fill func(io.Writer) error) error {
	dir, base, err := w.enterFolderOf(t.Path)
	if err != nil {
		return err
	}
	defer dir.Close()
	old, err := dir.Lstat(base)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return atomicfile.Write(dir, base, 0o666, fill)
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		return errMoved(t.Name)
	}
	return atomicfile.Write(dir, base, old.Mode().Perm(), func(f io.Writer) error {
		// The umask has had its say, which is for new files.
		return errors.Join(f.(*os.File).Chmod(old.Mode().Perm()), copyAttributes(dir, base, f.(*os.File)), fill(f))
	})
}

func errMoved(name string) error {
	return fmt.Errorf("%q was not written, as it no longer leads where it did when the write was judged; try again", name)
}

// enterFolderOf makes and opens the folder of a resolved path one step at a time, and
// follows no link: one that has appeared since could lead to an obeyed folder.
func (w Workspace) enterFolderOf(path string) (dir *os.Root, base string, err error) {
	steps := strings.Split(filepath.ToSlash(path), "/")
	if dir, err = os.OpenRoot(w.dir); err != nil {
		return nil, "", err
	}
	for _, step := range steps[:len(steps)-1] {
		next, err := enterStep(dir, step)
		dir.Close()
		if err != nil {
			return nil, "", err
		}
		dir = next
	}
	return dir, steps[len(steps)-1], nil
}

func enterStep(dir *os.Root, name string) (*os.Root, error) {
	if err := dir.Mkdir(name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	want, err := dir.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !want.IsDir() {
		return nil, fmt.Errorf("%q is not a folder", name)
	}
	next, err := dir.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if got, err := next.Stat("."); err != nil || !os.SameFile(got, want) {
		next.Close()
		return nil, errMoved(name)
	}
	return next, nil
}
