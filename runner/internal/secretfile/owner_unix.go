//go:build unix

package secretfile

import (
	"io/fs"
	"os"
	"syscall"
)

// owned reports whether a file is this user's.
func owned(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

// private reports whether only this user can change a folder.
func private(info fs.FileInfo) bool { return owned(info) && info.Mode().Perm()&0o022 == 0 }
