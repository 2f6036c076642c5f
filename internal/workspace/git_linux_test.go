//go:build integration

package workspace

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestWhatGitsSettingsNameIsObeyed(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	w, err := New(t.TempDir())
	must(err)
	write := func(name, content string) {
		must(os.MkdirAll(filepath.Dir(filepath.Join(w.dir, name)), 0o700))
		must(os.WriteFile(filepath.Join(w.dir, name), []byte(content), 0o700))
	}
	want := func(obeyed bool, names ...string) {
		t.Helper()
		for _, name := range names {
			if target, err := w.Aim(name); err != nil || target.Obeyed != obeyed {
				t.Errorf("%s: got %+v, %v", name, target, err)
			}
		}
	}
	write("bin/git", "#!/bin/sh\nexit 1\n") // which would say that nothing is set
	t.Setenv("PATH", filepath.Join(w.dir, "bin")+":"+os.Getenv("PATH"))
	write(".git/config", "[core]\nbare = false\n")
	want(false, "checks/pre-commit", "team/git.cfg")

	write(".git/config", "[include]\npath = ../team/git.cfg\n")
	write("team/git.cfg", "\uFEFF[Core]\r\nhooksPath = \"checks\"\r\n[include]\r\npath = later.cfg\r\n")
	write("checks/pre-commit", "")
	must(os.Symlink("../scripts/lint", filepath.Join(w.dir, "checks/pre-push")))
	want(true, "checks/pre-commit", "checks/post-merge", "team/git.cfg", "team/later.cfg", "scripts/lint")
	want(false, "checks.txt", "team/notes.txt", "later.cfg")

	write("team/later.cfg", "[include]\npath = git.cfg\n")
	want(true, "checks.txt")

	r, pipe, err := os.Pipe()
	must(err)
	defer r.Close()
	write(".git/config", fmt.Sprintf("[include]\npath = /proc/%d/fd/%d\n", os.Getpid(), r.Fd()))
	_, err = pipe.WriteString("an event\n")
	must(errors.Join(err, pipe.Close()))
	want(true, "checks.txt")
	if left, _ := io.ReadAll(r); string(left) != "an event\n" {
		t.Errorf("an included pipe was read, and %q is left", left)
	}

	write(".git/config", "[broken")
	want(true, "checks.txt")
}
