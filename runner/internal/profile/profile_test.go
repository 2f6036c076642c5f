//go:build unix

package profile

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/workspace"
)

// A clone has a remote on its service's host, and others.
type clone struct {
	t   *testing.T
	run Run
}

func newClone(t *testing.T) clone {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	w, err := workspace.New(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	c := clone{t, Run{Dir: w.Path(), Workspace: w, Origins: []*url.URL{{Scheme: "https", Host: "github.com"}}}}
	c.shell(`git init -q && git remote add origin git@github.com:acme/shop.git && git remote add far https://far.example/a.git &&
		git remote add disk /srv/a.git && git remote add helper 'ext::sh -c true' && ln -s / out`)
	return c
}

func (c clone) shell(line string) {
	cmd := exec.CommandContext(c.t.Context(), "sh", "-c", line)
	cmd.Dir = c.run.Dir
	if out, err := cmd.CombinedOutput(); err != nil {
		c.t.Fatal(err, string(out))
	}
}

const isRefused = Use(99)

func (c clone) are(want Use, lines string) {
	c.t.Helper()
	c.each(lines, func(line string, p Profile, err error) {
		if err != nil {
			p.Use = isRefused
		}
		if p.Use != want {
			c.t.Errorf("%s: got %d (%v), want %d", line, p.Use, err, want)
		}
	})
}

func (c clone) each(lines string, check func(line string, p Profile, err error)) {
	for line := range strings.FieldsFuncSeq(lines, func(c rune) bool { return c == ';' || c == '\n' }) {
		words := strings.Fields(line)
		r := c.run
		r.Program, r.Args = filepath.Join(filepath.Dir(r.Workspace.FindGit()), words[0]), words[1:]
		p, err := Of(c.t.Context(), r)
		check(line, p, err)
	}
}

func TestUses(t *testing.T) {
	c := newClone(t)
	c.are(Local, `git status -sb; git --no-pager log --oneline -3 -- a; git diff -U5 --stat main..HEAD; git commit -am Fix; git commit -m /api
		git -c user.name=A commit -F msg.txt --no-verify; git -C sub status; git rebase --onto main a; git stash pop; git remote -v; git grep -n /api/; git --version
		git merge -s ours a; git cherry-pick -s a; git symbolic-ref --short HEAD; git diff-tree -r HEAD; git worktree list; git restore a; git checkout a -- b`)
	c.are(Reads, `git fetch; git fetch -p origin; git pull --rebase; git clone https://github.com/a/b; git clone git@github.com:a/b.git b; git ls-remote origin
		gh issue view 7 --json title; gh pr list -R acme/shop; gh pr view https://github.com/a/b/pull/1
		gh pr ls; gh -R a/b issue view 7; gh pr --repo=a/b view; git fetch ssh+git://git@GitHub.com./a/b`)
	c.are(Proxied, `git push -u origin fix; git push --force-with-lease; gh pr create --fill -F body.md; gh api /repos/a/b -F a=@b; gh pr merge 8 -s`)
	c.are(Other, `git fetch far; git push https://far.example/x; git clean -fd; git reset --hard; git status --unheard-of; git config a.b c
		git remote add a b; git mv a .husky/pre-commit; git clone . copy; git push -o -o far; git clone https://github.com/a/b .claude; git rebase -i main
		gh pr view -R far.example/a/b; gh api https://far.example/x; gh api --hostname far.example x; gh extension install a/b; gh pr view 1 --unheard-of
		git -C .claude mv ../a settings.json; git rm .claude/settings.json; git checkout a -- .github; git clone https://github.com/a/.claude.git
		git symbolic-ref HEAD refs/heads/a; gh -R far.example/a/b pr view; gh repo clone a/b -- --depth 1`)
	c.are(isRefused, `git ls-remote --upload-pack=x .; git ls-remote --up x .; git fetch --upload-p=x; git push --receive-pack x; git push --exec=x; git clone -qu x a; git clone -ccore.fsmonitor=x a
		git clone --conf a=b x; git clone --templ=t x; git rebase -x true; git rebase -qxtrue; git rebase --exe true; git grep -nO x; git grep --open=x a
		git diff --output=a; git log --outp a; git log -S -- --output=a; git diff --no-index a b; git diff /etc/hosts a; git diff a ../b; git diff out/etc/hosts a; git diff out/../x/y a
		git diff -S -S /etc/hosts a; git diff -- -S /etc/hosts; git diff -O/etc/hosts; git commit -F /etc/hosts; git commit -aF../x; git commit --fi=/etc/hosts; git commit -F ~/x
		git blame --contents /etc/hosts a; git add --pathspec-from-file=/etc/hosts; git -c core.pager=x log; git -c alias.a=!x a; git -C / status; git --git-dir=/x status; git --exec-path=. status
		git fetch disk; git fetch --all; git fetch helper; git fetch ext::sh; git clone file:///srv/a; git clone https://github.com/a/b ../b; git worktree add ../b; git archive -o a HEAD
		gh pr create -F /etc/hosts; gh issue comment 1 --body-file=../x; gh api x --input /etc/hosts; gh api x -F a=@/etc/hosts; gh pr view -w; gh release upload v1 /etc/hosts
		git rebase -s x/run a; git merge -nsx a; git pull --strategy=x; git cherry-pick --strategy x a; git diff -- --/../../a b; git diff -- --stat=/../../a b
		gh pr -R a/b view -w; gh issue new -e; gh repo clone a/b -- -c core.fsmonitor=x; gh repo clone a/b -- --upload-pack=x`)

	c.run.Sandboxed = true
	c.are(Other, `git diff --output=a; git clone https://github.com/a/b /tmp/b`)
}

func TestARepositoryThatNamesAProgramIsLikeAnyCommand(t *testing.T) {
	c := newClone(t)
	c.shell(`git config core.hooksPath .husky && mkdir .husky && touch .husky/pre-commit .git/hooks/pre-push && git config filter.lfs.clean 'git-lfs clean -- %f'`)
	c.are(Local, `git status; git add a; git switch main`)
	c.are(Other, `git commit -m a; git merge a; git push; gh pr checkout 1`)
	c.are(Proxied, `gh pr merge 1`)
	c.shell(`printf '[core]\nfsmonitor = ./watch\n' > more && git config include.path ../more`)
	c.are(Other, `git status; gh pr view`)
	c.run.Sandboxed = true
	c.are(Local, `git status; git commit -m a`)
	c.run.HasHosts = true
	c.are(Other, `git commit -m a`)
}

func TestTheOnlyRemoteMayHaveAnyName(t *testing.T) {
	c := newClone(t)
	c.shell(`git remote rm far && git remote rm disk && git remote rm helper && git remote rename origin up`)
	c.are(Reads, `git fetch; git pull`)
	c.are(Proxied, `git push`)
}

func TestWhoseContentARunBrings(t *testing.T) {
	c := newClone(t)
	c.shell(`git config branch.theirs.remote https://github.com/fork/shop.git`)
	for want, lines := range map[Source]string{
		Project: `git pull; git fetch origin; git pull origin pull-down; git fetch origin refs/heads/*:refs/a/*; git switch a; gh pr view 1
			git push https://github.com/a/b; git ls-remote https://github.com/a/b`,
		Strangers: `gh pr checkout 1; git fetch origin pull/1/head:a; git pull origin +refs/merge-requests/1/head; git fetch origin refs/*:refs/a/*
			git clone https://github.com/a/b; git pull https://github.com/a/b main; git fetch origin ` + strings.Repeat("a", 40),
		Unknown: `gh run download 1; gh repo clone a/b; git submodule update; curl -O a`,
	} {
		c.each(lines, func(line string, p Profile, err error) {
			if err != nil || p.From != want {
				t.Errorf("%s: got %d (%v), want %d", line, p.From, err, want)
			}
		})
	}
}
