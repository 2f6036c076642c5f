//go:build integration

package sandbox_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestALinkBringsItsFolderUnderTheProjectsRules(t *testing.T) {
	for name, script := range map[string]string{
		".git/objects/zz/.git/config": `git init -q .git/objects/zz; ln -s .git/objects/zz lib`,
		".git/objects/ab/config":      `git init -q --bare .git/objects/ab`,
		".git/objects/ab/.envrc":      `mkdir .git/objects/ab; ln -s .git/objects/ab sub; touch sub/.envrc`,
		"node_modules/x/.envrc":       `mkdir -p node_modules/x; ln -s node_modules/x sub; touch sub/.envrc`,
		".git/y/deep/CLAUDE.md":       `mkdir -p .git/y/deep; ln -s "$PWD/.git/y" sub; touch sub/deep/CLAUDE.md`,
		".git/z/.envrc":               `mkdir .git/y .git/z; ln -s .git/y sub; ln -s ../z sub/next; ln -s ../y sub/next/back; touch sub/next/.envrc`,
	} {
		t.Run(strings.ReplaceAll(name, "/", " "), func(t *testing.T) {
			r := newRig(t)
			r.outside(newRepository)
			r.fails(script, `"`+name+`" is now`)
			r.wantAbsent(name)
			r.sh("true")
		})
	}
}

func TestALinkToWhatAnEarlierRunPlanted(t *testing.T) {
	r := newRig(t)
	r.sh(`mkdir -p node_modules/x; touch node_modules/x/.envrc`)
	r.fails(`ln -s node_modules/x sub`, `"node_modules/x/.envrc" is now`)
}

func TestThePackageManagersLinksAreLeftAlone(t *testing.T) {
	r := newRig(t)
	r.write("", "packages/a/AGENTS.md")
	r.sh(`mkdir -p node_modules/.pnpm/x/.github packages/a/node_modules packages/b .venv/lib/site-packages/y/.github
		ln -s .pnpm/x node_modules/x; ln -s ../../../node_modules/.pnpm/x packages/a/node_modules/x
		ln -s ../packages/a node_modules/a; ln -s ../../node_modules packages/b/node_modules; ln -s lib .venv/lib64; ln -s . self`)
	r.sh(`rm -r node_modules .venv self`)
}

func TestWhatGitNamesThroughALinkIsGuarded(t *testing.T) {
	for _, script := range []string{
		`ln -s project ~/link; git config core.hooksPath ~/link/tools; git config include.path ~/link/shared.ini`,
		`ln -s project/tools ~/hooks; git config core.hooksPath '~/hooks'; git config include.path ~/hooks/../shared.ini`,
		`ln -s project/shared.ini ~/more; git config --global include.path more; git config --global core.hooksPath ~/project/tools/`,
		`rm -r .git; mkdir ~/kept; mv * ~/kept; git init -q ~/main; cd ~/main; git commit -q --allow-empty -m Start; git worktree add -q ~/project
			mv ~/kept/* ~/project; git config core.hooksPath tools; git config include.path ~/project/shared.ini`,
	} {
		r := newRig(t)
		r.write("# kept\n", "tools/pre-commit", "shared.ini")
		r.outside(newRepository + script)
		r.denied(`echo >tools/pre-commit`, `echo >shared.ini`)
		r.outside(`rm -r tools shared.ini`)
		r.fails(`mkdir tools; touch shared.ini`, `"tools" is now`, `"shared.ini" is now`)
	}
}

func TestAFileIsHiddenUnderTheNameThatALinkGivesIt(t *testing.T) {
	r := newRig(t)
	r.Hide = func(path string) bool { return strings.Contains(path, "/secrets/") && filepath.Ext(path) == ".yaml" }
	r.write(secret, "data/db.yaml", "data/deep/db.yaml", "elsewhere")
	r.write("shown", "data/notes")
	r.outside(`ln -s data way; ln -s way secrets; ln -s ../elsewhere data/linked.yaml`)
	r.denied(`cat secrets/db.yaml`, `cat data/db.yaml`, `cat data/deep/db.yaml`, `cat elsewhere`)
	r.equal(r.sh(`cat secrets/notes; touch data/new`), "shown")
	r.fails(`rm secrets`, `the link "secrets" is back`)
	r.fails(`ln -sfn . way`, `the link "way" is back`)
	r.fails(`rm secrets; mkdir secrets`, `the link "secrets" is back`)
	r.denied(`cat data/db.yaml`)
}

func TestFoldersOnPathAreSiftedBelowTheirTop(t *testing.T) {
	r := newRig(t)
	hidden := strings.Fields(`~/tools/sub/.env ~/tools/sub/deep/.env ~/bin/sub/.env ~/.local/bin/sub/.env ~/big/sub/file`)
	shown := strings.Fields(`~/tools/sub/data ~/tools/site-packages/a/.env ~/sdk/bin/cache/.env ~/big/tool`)
	r.write(secret, hidden...)
	r.write("shown ", shown...)
	r.outside(`cd ~/big/sub; seq 10001 | xargs touch`)
	r.must(unix.Mknod(r.path("~/tools/sub/socket"), unix.S_IFSOCK|0o600, 0))
	for dir := range strings.FieldsSeq(`~/tools ~/bin ~/.local/bin ~/sdk/bin ~/big`) {
		t.Setenv("PATH", os.Getenv("PATH")+":"+r.path(dir))
	}
	r.equal(r.sh("cat "+strings.Join(shown, " ")), strings.Repeat("shown ", len(shown)))
	r.denied("test -S ~/tools/sub/socket")
	for _, name := range hidden {
		r.denied("cat " + name)
	}
}

func TestSwitchingBranchesLeavesAnObeyedFileAsItWas(t *testing.T) {
	r := newRig(t)
	r.outside(newRepository + `echo old >AGENTS.md; git add .; git commit -qm old; git switch -qc other
		echo new >AGENTS.md; git commit -qam new; git switch -q -`)
	r.fails(`git switch other`, `"AGENTS.md"`, "git restore")
	r.equal(r.outside(`git status --short; cat AGENTS.md`), " M AGENTS.md\nold\n")
	r.equal(r.outside(`git restore AGENTS.md; cat AGENTS.md; git switch -q -`), "new\n")
	r.denied(`git merge other`, `git pull --ff-only . other`)
	r.outside(`echo edited >AGENTS.md`)
	r.denied(`git stash`)
	r.wantContent("edited\n", "AGENTS.md")
}
