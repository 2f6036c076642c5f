package gate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tongs/tongs/internal/atomicfile"
	"github.com/tongs/tongs/internal/filelock"
)

// lockTimeout bounds the wait for a process that has stopped with the lock held.
const lockTimeout = 10 * time.Second

// Files returns a store in dir, which it makes when first used. Any number of
// processes on one machine may share it.
func Files(dir string) Store { return files{dir, make(chan struct{}, 1)} }

type files struct {
	dir  string
	turn chan struct{} // spares this process's goroutines the polling for the lock
}

func (f files) path(table, key string) string { return filepath.Join(f.dir, table, key+".json") }

func (f files) lock(ctx context.Context) (_ func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	select {
	case f.turn <- struct{}{}:
		var unlock func()
		if unlock, err = filelock.Lock(ctx, filepath.Join(f.dir, "lock"), 0); err == nil {
			return func() { unlock(); <-f.turn }, nil
		}
		<-f.turn
	case <-ctx.Done():
		err = ctx.Err()
	}
	return nil, fmt.Errorf("locking %s: %w", f.dir, err)
}

func (f files) Get(ctx context.Context, table, key string) (data []byte, err error) {
	// Under the lock, as Windows does not replace a file that is being read.
	err = f.Update(ctx, table, key, func(old []byte) ([]byte, error) { data = old; return old, nil })
	return data, err
}

func (f files) Update(ctx context.Context, table, key string, change func([]byte) ([]byte, error)) error {
	unlock, err := f.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	path := f.path(table, key)
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	data, err := change(old)
	switch {
	case err != nil || bytes.Equal(data, old):
		return err
	case data == nil:
		return os.Remove(path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.WriteFile(path, data, 0o600)
}

func (f files) Keys(_ context.Context, table string) (keys []string, _ error) {
	entries, err := os.ReadDir(filepath.Join(f.dir, table))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, e := range entries {
		if key, ok := strings.CutSuffix(e.Name(), ".json"); ok {
			keys = append(keys, key)
		}
	}
	return keys, nil
}
