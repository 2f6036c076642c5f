package workspace

import (
	"fmt"
	"io/fs"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// changeTime is one that no program can set back, as tar and curl do the other.
func changeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}

// Identity tells the folder at path from every other, whatever it is renamed to, or is "" where the file
// system does not say when it was made. Its inode is soon given to another, and its device changes at a restart.
func Identity(path string) string {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &stat) != nil || stat.Mask&unix.STATX_BTIME == 0 || stat.Btime.Sec == 0 {
		return ""
	}
	return fmt.Sprintf("%d-%d.%d", stat.Ino, stat.Btime.Sec, stat.Btime.Nsec)
}
