package workspace

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"
)

func changeTime(info fs.FileInfo) time.Time { return info.ModTime() }

// Identity tells the folder at path from every other, whatever it is renamed to, or is "".
func Identity(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	var info syscall.ByHandleFileInformation
	if syscall.GetFileInformationByHandle(syscall.Handle(f.Fd()), &info) != nil {
		return ""
	}
	return fmt.Sprintf("%d.%d-%d", info.FileIndexHigh, info.FileIndexLow, info.CreationTime.Nanoseconds())
}
