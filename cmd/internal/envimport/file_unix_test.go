//go:build unix

package envimport

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestModesOwnersAndLinksStay(t *testing.T) {
	uid, gid := os.Getuid(), os.Getgid()
	if groups, _ := os.Getgroups(); uid == 0 {
		uid, gid = 1234, 5678
	} else if len(groups) > 0 {
		gid = groups[len(groups)-1]
	}
	for _, mode := range []fs.FileMode{0o400, 0o640, 0o666} {
		r := newRig(t)
		target, link := r.save("shared/env", "TOKEN=<key>").Files[0].path, filepath.Join(r.dir, ".env")
		r.must(os.Chmod(target, mode))
		r.must(os.Chown(target, uid, gid))
		r.must(os.Symlink(target, link))
		check := func(f *Folder, text string) {
			r.holds(f, text)
			_, err := os.Readlink(link)
			r.must(err)
			info, err := os.Stat(link)
			r.must(err)
			if owner := info.Sys().(*syscall.Stat_t); info.Mode() != mode || int(owner.Uid) != uid || int(owner.Gid) != gid {
				t.Errorf("%v %d:%d became %v %d:%d", mode, uid, gid, info.Mode(), owner.Uid, owner.Gid)
			}
		}
		f := r.open(".env")
		r.must(r.copied(f).Rewrite(t.Context(), r.store))
		check(f, "TOKEN={{<>TOKEN}}")
		r.must(r.undo(r.open(".env")))
		check(f, "TOKEN=<key>")
	}
}
