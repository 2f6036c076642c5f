//go:build integration

package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/sandbox"
)

// The build cache starts empty, so the flags spare the compiler what they can.
func TestGoTest(t *testing.T) {
	r := newRig(t)
	r.write("module example.com/sum\n", "go.mod")
	r.write(`package sum

import ("os"; "testing")

func TestWrite(t *testing.T) {
	if err := os.WriteFile(t.TempDir()+"/file", nil, 0o600); err != nil { t.Fatal(err) }
}`, "sum_test.go")
	if out := r.succeeds("go", "test", "-v", "-vet=off", "-gcflags=all=-N -l -dwarf=false"); !strings.Contains(out, "--- PASS: TestWrite") {
		t.Error(out)
	}
}

func TestNpmTest(t *testing.T) {
	r := newRig(t)
	r.write(`{"scripts": {"test": "node serve.js"}}`, "package.json")
	r.write(`const http = require("http")
		const server = http.createServer((_, reply) => reply.end("served inside")).listen(0, "localhost", () =>
			http.get({port: server.address().port, agent: false}, reply => reply.on("end", () => server.close()).pipe(process.stdout)))`, "serve.js")
	if out := r.succeeds("npm", "test"); !strings.Contains(out, "served inside") {
		t.Error(out)
	}
}

func TestGitCommit(t *testing.T) {
	r := newRig(t)
	r.write("one", "code", ".github/ci.yml")
	r.write(secret, ".env", "a [b]/.env")
	r.outside(newRepository + `printf '#!/bin/sh\necho hook ran' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`)
	r.equal(r.sh(`git add -A; git commit -qm first; git switch -qc topic; echo two >code; git commit -qam second`), "hook ran\nhook ran\n")
	r.equal(r.outside(`git log -1 --format='%an <%ae> %s'; git ls-files`), "Ada \"A\" L <ada@example.com> second\n.github/ci.yml\ncode\n")
}

func TestASwitchThatLeavesAGuardedFileFails(t *testing.T) {
	r := newRig(t)
	r.write("one", "code", "AGENTS.md", ".github/ci.yml")
	r.outside(newRepository + `git add -A; git commit -qm first; git branch first; git switch -qc harmless; echo two >code; git commit -qam code
		git switch -qc orders; echo two >AGENTS.md; git rm -qr .github; git commit -qam orders; git switch -q first`)
	r.sh(`git switch harmless; git switch -c topic; git reset -q orders; git reset -q harmless`)
	r.sh(`git switch orders; git add -A; git switch topic`) // there and back
	r.fails(`git switch orders; git commit -qam stale`, `without changing ".github/ci.yml", "AGENTS.md"`)
	r.sh(`git status`)

	r.outside(`git worktree add -q --detach ~/linked first; git branch other orders~`)
	r.Workspace = r.path("~/linked")
	r.fails(`git checkout other`, `"AGENTS.md"`, "git restore")
}

// To git, a hidden file that it tracks has changed. That must never be committed.
func TestGitCommitBesideATrackedHiddenFile(t *testing.T) {
	r := newRig(t)
	r.write("one", "code", ".env")
	r.outside(newRepository + `git add -A; git commit -qm first`)
	r.denied(`git commit -qam second`)
	r.sh(`echo two >code; git commit -qm second code`)
	r.equal(r.outside(`git status --short; git show HEAD:.env HEAD:code`), "onetwo\n")
}

func TestStreamsAndExitCodes(t *testing.T) {
	r := newRig(t)
	for script, want := range map[string]string{
		`echo out; echo err >&2; exit 7`: "out\nerr\n7 <nil>",
		`kill -TERM $$`:                  "143 <nil>",
		`setsid sleep 600 & exit 0`:      "0 <nil>", // and the output ends
	} {
		out, code, err := r.run(t.Context(), "sh", "-c", script)
		r.equal(fmt.Sprint(out, code, err), want)
	}
}

func TestAMissingInterpreterIsExplained(t *testing.T) {
	r := newRig(t)
	r.outside(`cp /bin/sh ~/shell; echo "#!$HOME/shell" >script; chmod +x script`)
	if _, _, err := r.run(t.Context(), r.path("script")); err == nil || !strings.Contains(err.Error(), "under read in [sandbox]") {
		t.Errorf("got %v", err)
	}
	r.Read = []string{"~/shell"}
	r.succeeds(r.path("script"))
}

func TestBubblewrapIsNeverTakenFromTheWorkspace(t *testing.T) {
	r := newRig(t)
	r.outside(`printf '#!/bin/sh\n: >%s/ran' "$PWD" >bwrap; chmod +x bwrap`)
	t.Setenv("PATH", r.Workspace)
	if _, _, err := r.run(t.Context(), "/bin/sh", "-c", ": >ran"); err == nil || !strings.Contains(err.Error(), "apt install bubblewrap") {
		t.Errorf("got %v", err)
	}
	r.wantAbsent("ran")
}

// The sandbox itself is a system that allows no user namespaces.
func TestWithoutUserNamespacesNothingRuns(t *testing.T) {
	r := newRig(t)
	if out := r.probe("nest"); !strings.Contains(out, "it needs user namespaces") {
		t.Error(out)
	}
	r.wantAbsent("ran")
}

func init() {
	probes["nest"] = func([]string) {
		box, _ := sandbox.New(sandbox.Config{Workspace: "."})
		cmd := exec.Command("touch", "ran")
		leave, err := box.Enclose(context.Background(), cmd, runner.SandboxSpec{})
		if err == nil {
			err = errors.Join(cmd.Run(), leave())
		}
		fmt.Print(err)
	}
	// Each has arguments that the kernel would reject, with another error than the filter's.
	const bad = ^uintptr(0)
	probes["calls"] = func([]string) {
		for name, call := range map[string]struct {
			number, a, b uintptr
			want         unix.Errno
		}{
			"TIOCSTI":     {unix.SYS_IOCTL, bad, unix.TIOCSTI, unix.EPERM},
			"TIOCLINUX":   {unix.SYS_IOCTL, bad, unix.TIOCLINUX, unix.EPERM},
			"other ioctl": {unix.SYS_IOCTL, bad, unix.TCGETS, unix.EBADF},
			"vsock":       {unix.SYS_SOCKET, unix.AF_VSOCK, bad, unix.EPERM},
			"unshare":     {unix.SYS_UNSHARE, bad, 0, unix.EPERM},
			"clone":       {unix.SYS_CLONE, unix.CLONE_NEWUSER | unix.CLONE_FS, 0, unix.EPERM},
			"clone3":      {unix.SYS_CLONE3, 0, 0, unix.ENOSYS},
			"io_uring":    {unix.SYS_IO_URING_SETUP, 0, 0, unix.ENOSYS},
			"keyctl":      {unix.SYS_KEYCTL, bad, 0, unix.ENOSYS},
			"add_key":     {unix.SYS_ADD_KEY, 0, 0, unix.ENOSYS},
			"request_key": {unix.SYS_REQUEST_KEY, 0, 0, unix.ENOSYS},
		} {
			if _, _, got := unix.Syscall(call.number, call.a, call.b, 0); got != call.want {
				fmt.Printf("%s: got %v, want %v\n", name, got, call.want)
				os.Exit(1)
			}
		}
	}
}

func TestPrivilegesAreDropped(t *testing.T) {
	r := newRig(t)
	r.probe("calls")
	r.equal(r.sh(`grep -E '^(CapEff|CapPrm|NoNewPrivs)' /proc/self/status | cut -f2`), "0000000000000000\n0000000000000000\n1\n")
}
