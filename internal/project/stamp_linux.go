package project

import "golang.org/x/sys/unix"

// created returns a file's time of birth, or 0. An inode's number would not do, as the next folder often gets it.
func created(path string) int64 {
	var info unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BTIME, &info) != nil || info.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return info.Btime.Sec*1e9 + int64(info.Btime.Nsec)
}
