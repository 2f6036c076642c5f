package workspace

import (
	"io/fs"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// changeTime is one that no program can set back, as tar and curl do the other.
func changeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}

// BirthOf returns that of the folder at path.
func BirthOf(path string) Birth {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &stat) != nil || stat.Mask&unix.STATX_BTIME == 0 || stat.Btime.Sec == 0 {
		return Birth{}
	}
	var system unix.Statfs_t
	layered := unix.Statfs(path, &system) == nil && system.Type == unix.OVERLAYFS_SUPER_MAGIC
	return Birth{Time: time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)).UnixNano(), Lasts: !layered, inode: stat.Ino}
}
