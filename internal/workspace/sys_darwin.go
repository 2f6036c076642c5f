package workspace

import (
	"io/fs"
	"syscall"
	"time"
)

// changeTime is one that no program can set back, as tar and curl do the other.
func changeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctimespec.Unix())
}

// BirthOf returns that of the folder at path.
func BirthOf(path string) Birth {
	var stat syscall.Stat_t
	if syscall.Stat(path, &stat) != nil || stat.Birthtimespec.Sec <= 0 {
		return Birth{}
	}
	return Birth{Time: stat.Birthtimespec.Nano(), Lasts: true, inode: stat.Ino}
}
