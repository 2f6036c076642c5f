//go:build unix

package main

import (
	"io"
	"os"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/internal/test/testsignal"
)

// atTerminal starts tongs in a real terminal, which it must leave as it found it.
func (u user) atTerminal(args ...string) *process {
	testsignal.Unignore()
	screen, tty, err := pty.Open()
	u.check(err)
	before, err := term.GetState(int(screen.Fd()))
	u.check(err)
	p := &process{user: u, cmd: u.command(args...), in: screen}
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = tty, tty, tty
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	u.check(p.cmd.Start())
	go io.Copy(p, screen) //nolint:errcheck // a terminal ends with an error
	u.Cleanup(func() {
		if after, err := term.GetState(int(screen.Fd())); err != nil || !reflect.DeepEqual(before, after) {
			u.Errorf("the terminal was not restored: %v", err)
		}
		tty.Close()
		screen.Close()
	})
	return p
}

func TestThePrompt(t *testing.T) {
	long := testsecret.From("long", testsecret.Alnum, 10_000)
	for name, tc := range map[string]struct {
		typed, stored, says string
		code                int
	}{
		"typed":        {typed: key + "\r", stored: key, says: "Stored"},
		"corrected":    {typed: "oops\x15" + key + "é\x7f\r\n", stored: key, says: "Stored"},
		"long":         {typed: long + "\r", stored: long, says: "Stored"},
		"pasted lines": {typed: key + "\r" + other + "\r", says: "takes one line", code: 1},
		"arrow":        {typed: key + "\x1b[D\r", says: "arrow", code: 1},
		"Ctrl-D":       {typed: "\x04", says: "empty", code: 1},
		"Ctrl-C":       {typed: key + "\x03", says: "\n", code: 130},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			p := u.atTerminal("secret", "set", "key")
			p.expect("Value of local://key (hidden): ")
			p.send(tc.typed)
			p.expect(tc.says)
			p.exits(tc.code)
			if tc.stored != "" {
				u.check(os.WriteFile(u.dir+"/want", []byte(tc.stored), 0o600))
				u.tongs("", "run", "-e", "GOT={{local://key}}", "--", "sh", "-c", `test "$GOT" = "$(cat want)"`)
			} else if names := u.tongs("", "secret", "list"); names != "" {
				t.Errorf("stored %s", names)
			}
		})
	}
}

func TestServiceAddAsksForTheSecret(t *testing.T) {
	p := newUser(t).atTerminal("service", "add", "github", "--no-ask")
	if help := p.expect("Secret (hidden): "); !strings.Contains(help, "token") {
		t.Errorf("no help in %q", help)
	}
	p.send(key + "\r")
	p.expect("Added service github")
	p.exits(0)
}

func TestRunAtATerminal(t *testing.T) {
	const script = `trap 'echo interrupted; exit 5' INT; trap 'echo terminated; exit 6' TERM
		test -t 0 -a -t 1 && printf 'name? '; read name; echo "$name has $T"; echo "error $T" >&2; read code; exit $code`
	for name, tc := range map[string]struct {
		end  func(*process)
		code int
	}{
		"exit":    {func(p *process) { p.send("3\r") }, 3},
		"Ctrl-C":  {func(p *process) { p.send("\x03"); p.expect("interrupted") }, 5},
		"SIGTERM": {func(p *process) { p.check(p.cmd.Process.Signal(syscall.SIGTERM)); p.expect("terminated") }, 6},
		"SIGHUP":  {func(p *process) { p.check(p.cmd.Process.Signal(syscall.SIGHUP)) }, 129},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.tongs(key, "secret", "set", "key")
			p := u.atTerminal("run", "-e", "T={{local://key}}", "--", "sh", "-c", script)
			p.expect("name? ")
			p.send("Ada\r")
			p.expect("Ada has [hidden:local://key]")
			p.expect("error [hidden:local://key]")
			tc.end(p)
			p.exits(tc.code)
		})
	}
}
