package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/tongs/tongs/internal/atomicfile"
	"github.com/tongs/tongs/internal/filelock"
	"github.com/tongs/tongs/internal/textfile"
	"github.com/tongs/tongs/internal/versioned"
)

const (
	version = 1
	maxSize = 4 << 20
)

// Read returns the text of the file at path as UTF-8. A missing file is empty.
func Read(path string) ([]byte, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(textfile.NewReader(f), maxSize+1))
	if len(text) > maxSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxSize>>20)
	}
	return text, err
}

// Parse decodes the text of a file. Its errors name a line and do not quote it,
// as it may hold a secret.
func Parse(text []byte) (*File, error) {
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it holds NUL bytes, as UTF-16 without a byte order mark does; save it as UTF-8")
	}
	var head struct{ Version uint64 }
	_ = toml.Unmarshal(text, &head) // its errors are worded below
	if err := versioned.Newer("it", head.Version, version); err != nil {
		return nil, err
	}
	lines, err := checkShape(text)
	if err != nil {
		return nil, err
	}
	f := File{lines: lines}
	err = toml.Unmarshal(text, &f)
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		return nil, explain(bad, text)
	}
	if err != nil {
		return nil, err
	}
	f.tidyTags()
	return &f, f.readResolvers(text)
}

// explain words a decoder's error, which would name one byte of a longer character.
func explain(bad *toml.DecodeError, text []byte) error {
	line, column := bad.Position()
	if lines := bytes.Split(text, []byte("\n")); line <= len(lines) && column <= len(lines[line-1]) {
		if c, size := utf8.DecodeRune(lines[line-1][column-1:]); size > 1 {
			return fmt.Errorf("line %d: %U cannot stand there; retype the line with plain spaces and quotes", line, c)
		}
	}
	return fmt.Errorf("line %d: %s", line, strings.TrimPrefix(bad.Error(), "toml: "))
}

// Load reads and decodes the file at path.
func Load(path string) (*File, error) {
	text, err := Read(path)
	if err != nil {
		return nil, err
	}
	f, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// Edit replaces the text of the file at path with what change makes of it. Other
// editors wait, and a file that does not parse is left alone.
func Edit(ctx context.Context, path string, change func(text []byte) ([]byte, error)) error {
	unlock, err := filelock.Lock(ctx, strings.TrimSuffix(path, filepath.Ext(path))+".lock", 0)
	if err != nil {
		return err
	}
	defer unlock()

	if _, err := Load(path); err != nil {
		return err
	}
	text, err := Read(path)
	if err != nil {
		return err
	}
	if text, err = change(text); err != nil {
		return err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil { // people link it into their dotfiles
		path = target
	}
	return atomicfile.WriteFile(path, text, 0o600)
}
