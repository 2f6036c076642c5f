//go:build integration

package sandbox_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const newRepository = `git config --global user.name 'Ada "A" L'; git config --global user.email ada@example.com; git init -q;`

func TestObeyedFilesAreReadOnly(t *testing.T) {
	r := newRig(t)
	r.outside(newRepository + `git init -q --bare mirror; git config core.hooksPath tools/hooks; git config include.path ../shared.ini
		ln -s docs/guide.md CLAUDE.md`)
	names := strings.Fields(`.git/hooks/pre-commit mirror/hooks/update tools/hooks/pre-push shared.ini docs/guide.md
		.github/workflows/ci.yml .mcp.json .envrc app/AGENTS.md app/.VSCode/tasks.json`)
	r.write("# kept\n", names...)
	for _, name := range names {
		r.equal(r.sh("cat "+name), "# kept\n")
		r.denied("echo >>"+name, "rm "+name, "ln "+name+" alias")
	}
	r.denied(`git config core.fsmonitor run`, `touch .git/hooks/new`, `mv .git old`, `mv app old`, `mv tools old`)
	r.wantContent("# kept\n", names...)
	r.sh(`touch app/code; mv app/code tools/; ln tools/code docs/code`) // their neighbours move freely
}

func TestANewObeyedFileFailsTheCallAndIsSetAside(t *testing.T) {
	for name, script := range map[string]string{
		".envrc":                   `printf planted >.envrc`,
		"a/b/claude.MD":            `mkdir -p a/b; printf planted >a/b/claude.MD; exit 3`,
		".github":                  `mkdir -p .github/workflows; printf planted >.github/workflows/ci.yml`,
		".git/commondir":           `printf planted >.git/commondir`,
		"sub/.git":                 `mkdir sub; printf planted >sub/.git`,
		"sub/.git/config":          `git init -q sub; printf planted >sub/.git/config`,
		"bare/config":              `git init -q --bare bare; printf planted >bare/config`,
		"hooks":                    `mkdir hooks; printf planted >hooks/pre-commit`,
		"shut/.envrc":              `mkdir shut; printf planted >shut/.envrc; chmod 0 shut`,
		".mcp.json":                `printf planted >plain; ln -s plain .mcp.json`,
		"node_modules/.git/config": `git init -q node_modules; printf planted >node_modules/.git/config`,
	} {
		t.Run(strings.ReplaceAll(name, "/", " "), func(t *testing.T) {
			r := newRig(t)
			r.outside(newRepository + `git config core.hooksPath hooks`)
			r.fails(script, `"`+name+`" is now "`+filepath.Join(filepath.Dir(name), "set-aside-"))
			r.wantAbsent(name)
			r.outside(`chmod -R u+rwX .; grep -R planted ` + filepath.Dir(name) + `/set-aside-*`) // nothing is lost
			r.sh("true")
		})
	}
}

func TestAnObeyedLinkIsPutBack(t *testing.T) {
	for _, script := range []string{`rm CLAUDE.md`, `ln -sf other CLAUDE.md`, `rm CLAUDE.md; echo planted >CLAUDE.md`} {
		r := newRig(t)
		r.write("kept", "guide")
		r.outside(`ln -s guide CLAUDE.md`)
		r.fails(script, `the link "CLAUDE.md" is back`)
		r.wantContent("kept", "CLAUDE.md")
	}
}

func TestAnObeyedLinkKeepsItsFolder(t *testing.T) {
	r := newRig(t)
	r.write("kept", "guide", "app/code")
	r.outside(`ln -s ../guide app/CLAUDE.md`)
	r.denied(`mv app old`)
	r.fails(`rm app/CLAUDE.md; chmod 500 app`, `the link "app/CLAUDE.md" is back`)
	r.wantContent("kept", "app/CLAUDE.md")
}

func TestLinksOnTheWayToAnObeyedFileArePutBack(t *testing.T) {
	r := newRig(t)
	r.write("kept", "manual/guide")
	r.write("planted", "other/guide")
	r.outside(`ln -s manual docs; ln -s docs/guide AGENTS; ln -s AGENTS CLAUDE.md`)
	r.fails(`ln -sfn other/guide AGENTS`, `the link "AGENTS" is back`)
	r.fails(`ln -sfn other docs`, `the link "docs" is back`)
	r.wantContent("kept", "CLAUDE.md")
}

func TestHooksStayGuardedInARepositoryThatIsSpoilt(t *testing.T) {
	r := newRig(t)
	r.write("kept", "tools/pre-commit")
	r.outside(newRepository + `git config core.hooksPath tools`)
	r.sh(`echo spoilt >.git/HEAD`)
	r.denied(`echo >tools/pre-commit`)
	r.outside(`echo '[spoilt' >>.git/config`)
	r.fails(`echo >tools/pre-commit`, "git config --list")
	r.wantContent("kept", "tools/pre-commit")
}

func TestALinkThatHidesItsTargetIsPutBack(t *testing.T) {
	r := newRig(t)
	r.write(secret, "settings")
	r.outside(`ln -s settings .env`)
	r.fails(`rm .env`, `the link ".env" is back`)
	r.fails(`ln -sf other .env`, `the link ".env" is back`)
	r.denied(`cat settings`)
}

func (r *rig) await(name string) {
	r.outside(`timeout 60 sh -c 'until test -e ` + name + `; do sleep 0.01; done'`)
}

// meanwhile starts a script inside, and calls do once it has got through, before its run ends.
func (r *rig) meanwhile(script string, do func()) error {
	ended := make(chan error, 1)
	go func() {
		_, _, err := r.run(r.Context(), "sh", "-ec", script+`; touch started; until test -e finished; do sleep 0.01; done`)
		ended <- err
	}()
	r.await("started")
	do()
	r.write("", "finished")
	return <-ended
}

// So it is when a contained agent calls exec.
func TestARunGuardsAllThatOneInProgressDoes(t *testing.T) {
	r := newRig(t)
	r.write("kept", "guide", "settings")
	r.outside(`git init -q --bare mirror; ln -s guide CLAUDE.md; ln -s settings .env`)
	r.must(r.meanwhile(`rm mirror/HEAD CLAUDE.md .env`, func() {
		r.fails(`{ touch mirror/config || touch guide || cat settings; } && touch got-through`, "is back")
	}))
	r.wantAbsent("got-through")
	r.sh(`touch mirror/config`) // it is no repository now, and that run has ended
}

func TestWhatOneRunPlantedIsNewToTheNextToo(t *testing.T) {
	r := newRig(t)
	first := make(chan error, 1)
	go func() { first <- r.meanwhile(`touch .envrc; ln -s plain CLAUDE.md`, func() { r.await("second") }) }()
	r.await("started")
	second := make(chan error, 1)
	go func() {
		_, _, err := r.run(t.Context(), "sh", "-c", `touch second; until test -e swept; do sleep 0.01; done; echo planted >.envrc`)
		second <- err
	}()
	firstErr := <-first
	r.write("", "swept")
	for _, err := range []error{firstErr, <-second} {
		if err == nil || !strings.Contains(err.Error(), `".envrc" is now`) {
			t.Errorf("got %v", err)
		}
	}
	r.wantAbsent(".envrc", "CLAUDE.md")
}

func TestAFileReplacedFromOutsideFailsTheCall(t *testing.T) {
	for script, want := range map[string]string{
		`git config a.b 1; git config a.b 2`: `replaced ".git/config" meanwhile`, // the second may get the first's inode
		`echo >saved; mv saved .env`:         `replaced ".env" meanwhile`,
		`echo >>.env; rm AGENTS.md`:          "<nil>",
	} {
		r := newRig(t)
		r.write("", ".env", "AGENTS.md")
		r.outside(newRepository)
		if got := fmt.Sprint(r.meanwhile("true", func() { r.outside(script) })); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", script, got, want)
		}
	}
}

// The first process then mounts them, with rights that the command must not get.
func TestManyGuardsHoldAsFewDo(t *testing.T) {
	r := newRig(t)
	for i := range 60 {
		r.write("kept", fmt.Sprint(i, "/.envrc"))
	}
	r.write(secret, "a/.env", ".claude/.env", "shut/file")
	r.outside(newRepository + `chmod 0 shut`)
	defer r.outside(`chmod 700 shut`)
	r.equal(r.sh(`cat 59/.envrc; touch 1/code; mv 1/code 2/; ls shut`), "kept")
	r.denied(`echo >59/.envrc`, `rm 0/.envrc`, `mv 7 old`, `ln 7/.envrc alias`, `cat a/.env`, `echo >a/.env`, `cat .claude/.env`,
		`touch .claude/new`, `chmod 700 shut`, `git config a.b c`, `umount a/.env`)
	r.equal(r.sh(`cat /proc/self/status /proc/1/task/*/status | grep ^Cap | cut -f2 | sort -u`), "0000000000000000\n")
	r.probe("calls")
}

func TestTooManyGuardsAreRefused(t *testing.T) {
	r := newRig(t)
	r.fails(`seq 1001 | xargs mkdir; seq -f %g/.envrc 1001 | xargs touch`, "and 981 more")
	r.sh(`seq -f %g/.env 1001 | xargs touch`)
	r.fails("true", "the limit is 1000")
}

func TestACancelledRunIsSweptToo(t *testing.T) {
	r := newRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for _, err := os.Stat(r.path(".envrc")); err != nil && ctx.Err() == nil; _, err = os.Stat(r.path(".envrc")) {
			time.Sleep(5 * time.Millisecond)
		}
	}()
	if _, _, err := r.run(ctx, "sh", "-c", `touch .envrc; sleep 600`); err == nil || !strings.Contains(err.Error(), "set aside") {
		t.Errorf("got %v", err)
	}
	r.wantAbsent(".envrc")
}

func TestNamesThatOnlyLookObeyed(t *testing.T) {
	r := newRig(t)
	r.outside(newRepository + `git commit -q --allow-empty -m first`)
	r.sh(`git branch config; git branch hooks/claude.md; mkdir -p node_modules/a/.github hooks; touch config`)
}

func TestANestedRepositorysHooksAreGuarded(t *testing.T) {
	r := newRig(t)
	r.write("one", "a/checks/pre-commit", "a/code")
	r.outside(newRepository + `git init -q a; git -C a config core.hooksPath checks; git init -q b; git -C b config core.hooksPath later`)
	r.denied(`echo two >a/checks/pre-commit`)
	r.fails(`echo two >a/code; mkdir b/later; echo two >b/later/pre-commit`, `"b/later" is now`)
}
