package workspace

import (
	"io/fs"
	"syscall"
	"time"
)

// changeTime is one that no program can set back, as tar and curl do the other.
func changeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}
