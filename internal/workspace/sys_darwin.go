package workspace

import (
	"fmt"
	"io/fs"
	"syscall"
	"time"
)

// changeTime is one that no program can set back, as tar and curl do the other.
func changeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctimespec.Unix())
}

// Identity tells the folder at path from every other, whatever it is renamed to, or is "".
func Identity(path string) string {
	var stat syscall.Stat_t
	if syscall.Stat(path, &stat) != nil || stat.Birthtimespec.Sec <= 0 {
		return ""
	}
	return fmt.Sprintf("%d-%d.%d", stat.Ino, stat.Birthtimespec.Sec, stat.Birthtimespec.Nsec)
}
