package secretfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tongs/tongs/internal/filelock"
)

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
