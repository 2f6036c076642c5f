//go:build unix

package secretfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func init() {
	roles["modes"] = func(parent string) {
		must(0, os.Chdir(parent))
		if os.Geteuid() == 0 { // modes do not bind root
			const nobody = 65534
			must(0, os.Chown(".", nobody, nobody))
			must(0, os.Chmod("..", 0o711))
			must(0, syscall.Setuid(nobody))
		}
		closed, swept := must(New(parent)), must(New(parent))
		for _, d := range []*Dir{closed, swept} {
			file := must(d.Write("value"))
			must(0, os.MkdirAll(file+".d/deep", 0o700))
			for _, path := range []string{file + ".d", file, filepath.Dir(file), filepath.Join(d.path, lockName), d.path} {
				must(0, os.Chmod(path, 0))
			}
		}
		must(0, closed.Close())
		swept.unlock()
		Sweep(parent)
	}
}

func TestModes(t *testing.T) {
	d := must(New(t.TempDir()))
	file := must(d.Write("value"))
	for path, want := range map[string]fs.FileMode{file: 0o600, filepath.Dir(file): 0o700, d.path: 0o700} {
		if got := must(os.Stat(path)).Mode().Perm(); got != want {
			t.Errorf("%s is %v", path, got)
		}
	}
	must(0, d.Close())
}

func TestChangedModesDoNotKeepFiles(t *testing.T) {
	parent := t.TempDir()
	if out, err := role("modes", parent).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
	wantEmpty(t, parent)
}

func TestLinksAreNotFollowed(t *testing.T) {
	parent := t.TempDir()
	elsewhere := must(New(t.TempDir()))
	kept := must(elsewhere.Write("value"))
	elsewhere.unlock() // it looks abandoned
	link := filepath.Join(parent, prefix+"link")
	must(0, os.Symlink(elsewhere.path, link))

	d := must(New(parent))
	must(0, os.Symlink(elsewhere.path, must(d.Write("value"))+".link"))
	must(0, d.Close())
	if !exists(kept) || !exists(link) {
		t.Error("removed what is not ours")
	}
}

func TestDefaultParent(t *testing.T) {
	temp, runtime, open := t.TempDir(), t.TempDir(), t.TempDir()
	must(0, os.Chmod(runtime, 0o700))
	must(0, os.Chmod(open, 0o777))
	t.Setenv("TMPDIR", temp)
	for value, want := range map[string]string{runtime: runtime, "": temp, ".": temp, open: temp, runtime + "/missing": temp} {
		t.Setenv("XDG_RUNTIME_DIR", value)
		d := must(New(""))
		if !strings.HasPrefix(d.path, want+"/") {
			t.Errorf("with %q, made %s", value, d.path)
		}
		must(0, d.Close())
	}
}
