//go:build linux || darwin

package workspace

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// copyAttributes gives a file the extended attributes of the one that it replaces, with its access list.
// It passes over what only the system may set, and what vouches for the old content.
func copyAttributes(dir *os.Root, old string, to *os.File) error {
	from, err := openRegular(dir.OpenFile, old)
	if err != nil {
		return nil // nor could they be read
	}
	defer from.Close()
	names, _ := sized(func(buf []byte) (int, error) { return unix.Flistxattr(int(from.Fd()), buf) }) // not every file system has any
	for name := range strings.FieldsFuncSeq(string(names), func(c rune) bool { return c == 0 }) {
		if strings.HasPrefix(name, "security.") && name != "security.selinux" || name == "com.apple.decmpfs" {
			continue
		}
		value, err := sized(func(buf []byte) (int, error) { return unix.Fgetxattr(int(from.Fd()), name, buf) })
		if err == nil {
			err = unix.Fsetxattr(int(to.Fd()), name, value, 0)
		}
		if err != nil && !errors.Is(err, os.ErrPermission) && !errors.Is(err, errors.ErrUnsupported) {
			return fmt.Errorf("keep the attribute %q: %w", name, err)
		}
	}
	return nil
}

// sized calls get for the size, and then for the bytes.
func sized(get func([]byte) (int, error)) ([]byte, error) {
	size, err := get(nil)
	if err != nil || size == 0 {
		return nil, err
	}
	buf := make([]byte, size)
	size, err = get(buf)
	return buf[:max(size, 0)], err
}
