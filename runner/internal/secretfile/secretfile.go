// Package secretfile keeps the files through which a command is given secrets,
// and sees that they are removed, even after Tongs was killed.
//
// Each run has a folder that holds a lock file and a folder of files. The
// second is made only once the first is locked, so a run's folder with files
// and a free lock has lost its owner.
package secretfile

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tongs/tongs/internal/filelock"
)

const (
	prefix    = "tongs-files-v1-"
	lockName  = "lock"
	filesName = "files"
)

// A Dir is one run's private folder. It is safe for concurrent use.
type Dir struct {
	path   string
	mu     sync.Mutex
	unlock func() // nil once closed
}

// New makes a folder in parent that only this user can enter, after a [Sweep].
// An empty parent means $XDG_RUNTIME_DIR, which is usually in memory, or else
// the temporary folder.
func New(parent string) (d *Dir, err error) {
	Sweep(parent)
	for _, parent := range parents(parent) {
		if d, err = create(parent); err == nil {
			return d, nil
		}
	}
	return nil, fmt.Errorf("make a folder for secret files: %w", err)
}

// parents lists the places that parent stands for, best first.
func parents(parent string) []string {
	if parent != "" {
		return []string{parent}
	}
	// After su, the variable may still name another user's folder.
	runtime := os.Getenv("XDG_RUNTIME_DIR")
	if info, err := os.Stat(runtime); err == nil && filepath.IsAbs(runtime) && info.IsDir() && private(info) {
		return []string{runtime, os.TempDir()}
	}
	return []string{os.TempDir()}
}

func create(parent string) (*Dir, error) {
	// The command may run in another folder.
	path, err := filepath.Abs(filepath.Join(parent, prefix+rand.Text()))
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(path, 0o700); err != nil {
		return nil, err
	}
	d := &Dir{path: path}
	if d.unlock, err = filelock.Lock(context.Background(), filepath.Join(path, lockName), 0); err != nil {
		return nil, errors.Join(err, remove(path))
	}
	if err := os.Mkdir(filepath.Join(path, filesName), 0o700); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Write makes a file that only this user can read, and returns its absolute path.
func (d *Dir) Write(content string) (path string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.unlock == nil {
		return "", fmt.Errorf("write a secret file: %w", fs.ErrClosed)
	}
	f, err := os.CreateTemp(filepath.Join(d.path, filesName), "")
	if err == nil {
		_, err = f.WriteString(content)
		err = errors.Join(err, f.Close())
	}
	if err != nil {
		return "", fmt.Errorf("write a secret file: %w", err)
	}
	return f.Name(), nil
}

// Close removes the folder and whatever is in it. Further calls do nothing.
func (d *Dir) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.unlock == nil {
		return nil
	}
	// The files go while the lock still marks the folder, and the lock is closed
	// before it goes, as Windows removes no open file.
	_ = remove(filepath.Join(d.path, filesName)) // tried again below
	d.unlock()
	d.unlock = nil
	if err := remove(d.path); err != nil {
		return fmt.Errorf("secret files may be left in %s; remove it: %w", d.path, err)
	}
	return nil
}

// remove is os.RemoveAll for a tree whose modes a command may have changed.
func remove(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	// WalkDir follows no link, and visits a folder before it reads it.
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) // RemoveAll reports what is still in the way
		}
		return nil
	})
	return os.RemoveAll(path)
}

// setUpTime is far longer than New takes between making a folder and locking it.
const setUpTime = time.Hour

// Sweep removes the folders that this user's killed processes left in parent,
// which is as for [New]. What it cannot remove waits for the next time.
func Sweep(parent string) {
	for _, parent := range parents(parent) {
		entries, _ := os.ReadDir(parent) // a part is better than nothing
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), prefix) {
				continue
			}
			// Info does not follow links.
			if info, err := entry.Info(); err == nil && info.IsDir() && owned(info) {
				sweep(filepath.Join(parent, entry.Name()), info)
			}
		}
	}
}

func sweep(path string, info fs.FileInfo) {
	if info.Mode().Perm()&0o700 != 0o700 {
		_ = os.Chmod(path, 0o700) // a command changed it; if this fails, so does the rest
	}
	if _, err := os.Lstat(filepath.Join(path, filesName)); err != nil && time.Since(info.ModTime()) < setUpTime {
		return // it holds no secret, and its owner may be about to lock it
	}
	if abandoned(filepath.Join(path, lockName)) {
		_ = remove(path)
	}
}

// abandoned reports whether nobody holds the lock. Nobody takes it a second
// time, so the answer stays true.
func abandoned(lockPath string) bool {
	info, err := os.Lstat(lockPath)
	if err != nil || !info.Mode().IsRegular() {
		return errors.Is(err, fs.ErrNotExist)
	}
	if info.Mode().Perm()&0o400 == 0 {
		_ = os.Chmod(lockPath, 0o600) // if this fails, so does Free
	}
	free, err := filelock.Free(lockPath)
	return err == nil && free
}
