//go:build integration

package workspace

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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
			if target, err := w.Locate(name); err != nil || target.Obeyed != obeyed {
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

func TestEverySettingThatGitReadsIsConsulted(t *testing.T) {
	const worktree = `git worktree add -q ../linked; `
	for name, c := range map[string]struct{ script, workspace, obeyed string }{
		"linked worktree":  {worktree + `git config core.hooksPath checks`, "linked", "checks/pre-commit"},
		"worktree within":  {`git worktree add -q wt; git config core.hooksPath checks; git config --global include.path /dev/null`, "main", "wt/checks/pre-commit"},
		"relative gitdir":  {worktree + `git config core.hooksPath checks; printf 'gitdir: ../main/.git/worktrees/linked\r\n' >../linked/.git`, "linked", "checks/pre-commit"},
		"config.worktree":  {worktree + `git config extensions.worktreeConfig true; git -C ../linked config --worktree core.hooksPath checks`, "linked", "checks/pre-commit"},
		"shared include":   {worktree + `git config include.path more; git config --file .git/more core.hooksPath checks`, "linked", "checks/pre-commit"},
		"separate git dir": {`git init -q --separate-git-dir ../data; git config core.hooksPath checks`, "main", "checks/pre-commit"},
		"subfolder":        {`mkdir app; git config core.hooksPath app/checks`, "main/app", "checks/pre-commit"},
		"global":           {`git config --global core.hooksPath '~/main/checks'`, "main", "checks/pre-commit"},
		"global include":   {`git config --global includeIf.onbranch:x.path main/team.cfg`, "main", "team.cfg"},
		"up from a link":   {`mkdir a; ln -s main/a ~/way; git config core.hooksPath '~/way/../checks'`, "main", "checks/pre-commit"},
		"nested":           {`git init -q a/b; git -C a/b config core.hooksPath checks`, "main", "a/b/checks/pre-commit"},
		"nested, upwards":  {`git init -q a; git -C a config include.path more; git config --file a/.git/more core.hooksPath ../checks`, "main", "checks/pre-commit"},
		"nested, global":   {`git init -q a; git config --global core.hooksPath checks`, "main", "a/checks/pre-commit"},
		"nested, damaged":  {`git init -q a; echo '[path' >a/.git/config`, "main", "a/any"},
		"bare repository":  {`git init -q --bare mirror`, "main", "mirror/hooks/update"},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			t.Setenv("HOME", home)
			t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, ".gitconfig"))
			const start = `cd; git init -q main; cd main; git -c user.name=A -c user.email=a@example.com commit -q --allow-empty -m Start; `
			if out, err := exec.Command("sh", "-ec", start+c.script).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			w, err := New(filepath.Join(home, c.workspace))
			must(t, err)
			for name, want := range map[string]bool{c.obeyed: true, "src/hooks/config": false} {
				if target, err := w.Locate(name); err != nil || target.Obeyed != want {
					t.Errorf("%s: got %+v, %v", name, target, err)
				}
			}
		})
	}
}

func TestAStrangersSettingsLeadNowhereOutside(t *testing.T) {
	for name, script := range map[string]string{
		"include":     `printf '[include]\npath = %s/broken' ~ >.git/config`,
		"up":          `printf '[include]\npath = ../../other/../broken' >.git/config`,
		"link":        `ln -s ~/broken .git/config`,
		"commondir":   `echo ~/other >.git/commondir`,
		"gitdir":      `rmdir .git; echo gitdir: ~/other >.git`,
		"hook folder": `printf '[core]\nhooksPath = %s/other' ~ >.git/config`,
	} {
		home := t.TempDir()
		t.Setenv("HOME", home)
		const start = `cd; mkdir -p work/.git other; echo '[' >broken; printf '[core]\nhooksPath = a' >other/config; cd work; `
		must(t, exec.Command("sh", "-ec", start+script).Run())
		w, err := New(filepath.Join(home, "work"))
		must(t, err)
		for _, stranger := range []bool{false, true} {
			g, err := w.OfStranger(stranger).ReadGit(t.Context(), w.FindGit(), w.dir, "")
			if saw := err != nil || len(g.Hooks()) > 0 || slices.Contains(g.Paths(), w.Join("a")); saw == stranger {
				t.Errorf("%s, for a stranger %t: got %+v, %v", name, stranger, g, err)
			}
		}
	}
}
