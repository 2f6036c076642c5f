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

// Replace creates or replaces a file, and keeps its mode. Unlike [Workspace.Write] it
// takes programs and obeyed files, but only if t is still what its name leads to.
func (w Workspace) Replace(t Target, data []byte) error {
	now, err := w.Locate(t.Name)
	if err != nil {
		return err
	}
	if now != t {
		return errMoved(t.Name)
	}
	dir, base, err := w.enterFolderOf(t.Path)
	if err != nil {
		return err
	}
	defer dir.Close()
	old, err := dir.Lstat(base)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return atomicfile.Write(dir, base, 0o666, writing(data))
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		return errMoved(t.Name)
	case old.Mode()&0o200 == 0:
		return fmt.Errorf("%q is read-only", t.Name)
	}
	return atomicfile.Write(dir, base, old.Mode().Perm(), func(f io.Writer) error {
		// The umask has had its say, which is for new files.
		return errors.Join(f.(*os.File).Chmod(old.Mode().Perm()), writing(data)(f))
	})
}

func writing(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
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
