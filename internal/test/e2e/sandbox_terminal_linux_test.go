//go:build integration

package e2e

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// A boxedShell is an interactive bash, in an agent's place, on a real terminal.
type boxedShell struct {
	t        *testing.T
	cmd      *exec.Cmd
	keyboard *os.File
	screen   transcript
	read     int
}

const boxedPrompt = "agent> "

func (u boxedUser) atTerminal() *boxedShell {
	sh := &boxedShell{t: u.t, cmd: u.command(binary(u.t, "cmd/tongs"),
		"run", "--sandbox", "--service", "api", "-e", "PS1="+boxedPrompt, "--", "bash", "--norc", "--noediting", "-i")}
	var err error
	sh.keyboard, err = pty.StartWithSize(sh.cmd, &pty.Winsize{Rows: 24, Cols: 80})
	must(u.t, err)
	u.t.Cleanup(func() { sh.keyboard.Close() })
	go io.Copy(io.MultiWriter(&sh.screen, &u.heard), sh.keyboard) //nolint:errcheck // a terminal ends with an error
	sh.expect(boxedPrompt)
	return sh
}

func (sh *boxedShell) press(keys string) {
	_, err := io.WriteString(sh.keyboard, keys)
	must(sh.t, err)
}

// expect waits for text, and returns what came before it.
func (sh *boxedShell) expect(text string) string {
	sh.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if before, _, ok := strings.Cut(sh.screen.String()[sh.read:], text); ok {
			sh.read += len(before) + len(text)
			return strings.ReplaceAll(before, "\r", "")
		}
	}
	sh.t.Fatalf("no %q in:\n%s", text, &sh.screen)
	return ""
}

// run types a line, and returns what it prints.
func (sh *boxedShell) run(line string) string {
	sh.t.Helper()
	sh.press(line + "\r")
	sh.expect("\n") // the echo
	return sh.expect(boxedPrompt)
}

func (sh *boxedShell) want(line, text string) {
	sh.t.Helper()
	if got := sh.run(line); !strings.Contains(got, text) {
		sh.t.Errorf("%s: got %q, want %q", line, got, text)
	}
}

func (sh *boxedShell) exits(code int) {
	sh.t.Helper()
	if err := sh.cmd.Wait(); sh.cmd.ProcessState.ExitCode() != code {
		sh.t.Errorf("got %v, want exit code %d:\n%s", err, code, &sh.screen)
	}
}

func TestAnInteractiveAgentInTheSandbox(t *testing.T) {
	u := newBoxedUser(t)
	sh := u.atTerminal()
	sh.want("tongs scan", ".env was not searched")
	sh.want("curl -s "+u.api+"/me", "your key is "+hidden)
	sh.want(`test -n "$API_KEY" && env >variables && echo saved`, "saved") // which is searched for leaks
	if got := sh.run(u.lookAround()); got != "looked\n" {
		t.Errorf("the agent reached %q", got)
	}
	sh.want(`tongs call api_call '{"service": "api", "path": "/me"}'`, "your key is "+hidden)
	sh.want(`tongs call exec '{"command": "loose", "args": ["-c", "cat .env"]}'`, "Permission denied")
	for _, command := range []string{"secret list", "run -- env", "audit"} {
		sh.want("tongs "+command, "not available inside a sandbox")
	}
	sh.press("exit 7\r")
	sh.exits(7)
}

func TestTheSandboxedTerminalIsARealOne(t *testing.T) {
	sh := newBoxedUser(t).atTerminal()
	sh.want("stty size </dev/tty", "24 80")
	must(t, pty.Setsize(sh.keyboard, &pty.Winsize{Rows: 50, Cols: 132}))
	sh.run(`until test "$(stty size)" = "50 132"; do sleep 0.01; done`)

	sh.press("sh -c 'echo waiting $((1+1)); exec cat'\r")
	sh.expect("waiting 2")
	sh.press("\x1a") // Ctrl-Z
	sh.expect("Stopped")
	sh.expect(boxedPrompt)
	sh.press("fg\rtwice\r")
	sh.expect("twice")
	sh.expect("twice")
	sh.press("\x03") // Ctrl-C
	sh.expect(boxedPrompt)
	sh.want("echo $?", "130")

	sh.run("touch .envrc")
	must(t, sh.cmd.Process.Signal(syscall.SIGHUP))
	sh.expect(`".envrc" is now "set-aside-`)
	sh.exits(1)
}
