//go:build unix

package firewall_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tongs/tongs/firewall"
)

func (r rig) link(name, target string) {
	r.t.Helper()
	must(r.t, os.MkdirAll(filepath.Dir(filepath.Join(r.dir, name)), 0o700))
	must(r.t, os.Symlink(target, filepath.Join(r.dir, name)))
}

func TestAWriteReplacesAFileWholeAndKeepsItsMode(t *testing.T) {
	r := newRig(t, firewall.Config{})
	path := filepath.Join(r.dir, "run.sh")
	r.write("run.sh", "echo one\n")
	r.link("alias", "run.sh")
	must(t, os.Chmod(path, 0o775))
	must(t, os.Link(path, path+".before"))
	must(t, r.edit("alias", "one", "two"))
	r.wantStored("run.sh", "echo two\n")
	r.wantStored("run.sh.before", "echo one\n")
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o775 {
		t.Errorf("got %v, %v", info.Mode(), err)
	}
	must(t, os.Chmod(path, 0o444))
	wantError(t, r.edit("run.sh", "two", "three"), "read-only")
}

func TestAFileIsObeyedThroughLinks(t *testing.T) {
	r := newRig(t, firewall.Config{})
	r.link(".git/hooks/pre-commit", "../../scripts/check")
	r.link("docs/CLAUDE.md", "guide.md")
	r.link("plain", ".github")
	for name, want := range map[string]bool{
		".git/hooks/pre-push": true, "scripts/check": true, "docs/guide.md": true, "plain/ci.yml": true, "scripts/other": false,
	} {
		if target, err := r.Locate(name); err != nil || target.Obeyed != want {
			t.Errorf("%s: got %+v, %v", name, target, err)
		}
	}
}

func TestAPathCannotTurnObeyedOnceItWasJudged(t *testing.T) {
	for name, target := range map[string]string{"out": ".github", "out/a.md": "../.envrc", "AGENTS.md": "out/a.md"} {
		r := newRig(t, firewall.Config{})
		judged, err := r.Locate("out/a.md")
		must(t, err)
		r.link(name, target)
		_, err = r.Write(t.Context(), judged, "orders")
		wantError(t, err, "no longer leads")
	}
}
