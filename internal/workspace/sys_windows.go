package workspace

import (
	"io/fs"
	"os"
	"syscall"
	"time"
)

func changeTime(info fs.FileInfo) time.Time { return info.ModTime() }

// BirthOf returns that of the folder at path.
func BirthOf(path string) Birth {
	f, err := os.Open(path)
	if err != nil {
		return Birth{}
	}
	defer f.Close()
	var info syscall.ByHandleFileInformation
	if syscall.GetFileInformationByHandle(syscall.Handle(f.Fd()), &info) != nil {
		return Birth{}
	}
	return Birth{Time: info.CreationTime.Nanoseconds(), Lasts: true, inode: uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow)}
}
