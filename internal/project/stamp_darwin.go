package project

import "golang.org/x/sys/unix"

func created(path string) int64 {
	var info unix.Stat_t
	if unix.Stat(path, &info) != nil {
		return 0
	}
	return info.Btim.Nano()
}
