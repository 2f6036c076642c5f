package clients

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tongs/tongs/internal/atomicfile"
	"github.com/tongs/tongs/internal/textfile"
	"github.com/tongs/tongs/internal/workspace"
)

const maxFile = 4 << 20

// A file is one of a client's, as it was found and as it is to be.
type file struct {
	name  string // as the table of clients spells it
	path  string // with links followed
	found bool
	perm  fs.FileMode
	saved []byte // the bytes on disk

	// was and text are UTF-8 without a byte order mark.
	was, text []byte
	// gone is true if the file is to be deleted.
	gone bool
}

// open reads a file. A missing one is empty.
func (p Place) open(name string) (*file, error) {
	f := &file{name: name, path: workspace.Follow(p.path(name)), perm: 0o644}
	info, err := os.Lstat(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return f, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file, nor a link to one")
	case info.Size() > maxFile:
		return nil, fmt.Errorf("it is larger than %d MiB", maxFile>>20)
	}
	f.found, f.perm = true, info.Mode().Perm()
	if f.saved, err = os.ReadFile(f.path); err != nil {
		return nil, err
	}
	if f.was, err = io.ReadAll(textfile.NewReader(bytes.NewReader(f.saved))); err != nil {
		return nil, err
	}
	if bytes.IndexByte(f.was, 0) >= 0 {
		return nil, errors.New("it holds NUL bytes, as UTF-16 without a byte order mark does; save it as UTF-8")
	}
	if bytes.IndexByte(f.was, '\r') >= 0 && bytes.IndexByte(f.was, '\n') < 0 { // clients disagree on whether that ends a line
		return nil, errors.New("its lines end in a carriage return alone; save it with LF or CRLF")
	}
	if again, err := textfile.EncodeLike(f.saved, f.was); err != nil || !bytes.Equal(again, f.saved) {
		return nil, errors.New("it is damaged UTF-16; save it as UTF-8")
	}
	f.text = f.was
	return f, nil
}

func isInside(dir, path string) bool {
	rel, err := filepath.Rel(workspace.Follow(dir), workspace.Follow(path))
	return err == nil && filepath.IsLocal(rel)
}

func (f *file) hasMark() bool { return !bytes.Equal(f.saved, f.was) }

// newline returns what ends the file's first line.
func (f *file) newline() string {
	if line, _, ok := bytes.Cut(f.was, []byte("\n")); ok && bytes.HasSuffix(line, []byte("\r")) {
		return "\r\n"
	}
	return "\n"
}

func (f *file) changed() bool { return f.gone && f.found || !f.gone && !bytes.Equal(f.was, f.text) }

func (f *file) save() error {
	if f.gone {
		return os.Remove(f.path)
	}
	data, err := textfile.EncodeLike(f.saved, f.text)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
		return err
	}
	if err := atomicfile.WriteFile(f.path, data, f.perm); err != nil || !f.found {
		return err
	}
	return os.Chmod(f.path, f.perm) // which the umask may have narrowed
}
