//go:build linux || darwin

package workspace

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestAWriteKeepsExtendedAttributes(t *testing.T) {
	w, want := layout(t), map[string]string{"user.colour": "red", "user.empty": ""}
	for name, value := range want {
		must(t, unix.Setxattr("sub/file", name, []byte(value), 0))
	}
	must(t, w.Write("sub/file", text("new")))
	for name, value := range want {
		buf := make([]byte, 16)
		if n, err := unix.Getxattr("sub/file", name, buf); err != nil || string(buf[:n]) != value {
			t.Errorf("%s: got %q, %v", name, buf, err)
		}
	}
}
