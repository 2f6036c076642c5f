// Package envimport moves the secrets of a project's .env files into the embedded store,
// and back.
//
// Nothing is lost on the way: no stored secret is replaced or removed, and a file changes
// only once the store has given each of its values back, and its loader would read the
// rewritten file as it read the original.
package envimport

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tongs/tongs/internal/atomicfile"
	"github.com/tongs/tongs/internal/dotenv"
	"github.com/tongs/tongs/internal/project"
)

// A File is a dotenv file on disk.
type File struct {
	// Name is its name in its folder.
	Name string

	// aliases are the names of the links to it in that folder.
	aliases []string
	path    string // absolute, with links followed, so that a link stays one
	info    fs.FileInfo
	doc     *dotenv.File
}

func openFile(path string) (f *File, err error) {
	f = &File{Name: filepath.Base(path)}
	if f.doc, err = project.ReadFile(path); err != nil {
		return nil, err
	}
	if f.info, err = os.Stat(path); err != nil {
		return nil, err
	}
	if f.path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	f.path, err = filepath.EvalSymlinks(f.path)
	return f, err
}

func (f *File) names() []string { return append([]string{f.Name}, f.aliases...) }

// write replaces the file, with no copy of the old one left. Its mode, owner and group stay.
func (f *File) write(doc *dotenv.File) error {
	if bytes.Equal(doc.Bytes(), f.doc.Bytes()) {
		return nil
	}
	root, err := os.OpenRoot(filepath.Dir(f.path))
	if err != nil {
		return err
	}
	defer root.Close()
	name := filepath.Base(f.path)
	err = atomicfile.Write(root, name, 0o600, func(w io.Writer) error {
		if now, err := root.ReadFile(name); err != nil || !bytes.Equal(now, f.doc.Bytes()) {
			return cmp.Or(err, errors.New("the file has changed since it was read; run the command again"))
		}
		temp := w.(*os.File)
		if err := copyOwner(temp, f.info); err != nil {
			return fmt.Errorf("the file stays as it was, as it would lose its owner or group; run this as its owner: %w", errors.Unwrap(err))
		}
		_, err := temp.Write(doc.Bytes())
		return cmp.Or(err, temp.Chmod(f.info.Mode().Perm()))
	})
	if err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	f.doc = doc
	return nil
}
