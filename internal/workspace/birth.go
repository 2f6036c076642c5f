package workspace

import "fmt"

// A Birth tells a folder from a later one at its path, which often gets the same inode.
// It is zero where the file system does not say.
type Birth struct {
	// Time is in nanoseconds since 1970.
	Time int64
	// Lasts is false in a container's layers, where a folder is born again at the first write to it.
	Lasts bool
	inode uint64
}

// Identity tells the folder from every other, whatever it is renamed to, or is "". It
// leaves out the device, which changes at a restart.
func (b Birth) Identity() string {
	if b.Time == 0 {
		return ""
	}
	return fmt.Sprintf("%d-%d.%d", b.inode, b.Time/1e9, b.Time%1e9)
}
