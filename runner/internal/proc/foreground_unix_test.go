//go:build unix

package proc

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// inShell runs "foreground ARGS" as a shell's job, once with its output on the
// terminal and once piped.
func inShell(t *testing.T, args string, test func(t *testing.T, w *window, raw bool)) {
	for _, output := range []string{"terminal", "pipe"} {
		t.Run(output, func(t *testing.T) {
			test(t, onTerminal(t, role(strings.Fields("shell "+output+" foreground "+args)...)), output == "terminal")
		})
	}
}

func TestTerminalIsMaskedThroughout(t *testing.T) {
	w := onTerminal(t, role("foreground", "streams"))
	w.expect(t, `(?-i)TERMINALS TRUE TRUE TRUE\.\s+TO STDERR\s+TO TTY`)
}

func TestRedirectionsStay(t *testing.T) {
	var errOut transcript
	cmd := role("foreground", "streams")
	cmd.Stdin, cmd.Stderr = strings.NewReader(""), &errOut
	onTerminal(t, cmd).expect(t, `(?-i)TERMINALS FALSE TRUE FALSE\.\s+TO TTY`)
	errOut.expect(t, `(?-i)^TO STDERR\n$`)

	_, out := piped(t, "foreground", "streams")
	out.expect(t, `(?-i)TERMINALS FALSE FALSE FALSE`)
}

func TestPipedInputPassesAndOutputIsWhole(t *testing.T) {
	cmd := role("foreground", "cat")
	cmd.Stdin = strings.NewReader(strings.Repeat("x", 200_000) + ".")
	w := onTerminal(t, cmd)
	if code := wait(cmd); code != 0 || len(w.expect(t, `(x*)\.`)) != 200_000 {
		t.Errorf("got %d bytes and code %d", len(w.String()), code)
	}
}

func TestPasswordPromptWithPipedInput(t *testing.T) {
	cmd := role("foreground", "password")
	cmd.Stdin = strings.NewReader("")
	w := onTerminal(t, cmd)
	w.awaitRaw(t)
	w.press("word\r")
	w.expect(t, `^read word\.`)
}

func TestClosingItsStreamsDoesNotHangUp(t *testing.T) {
	inShell(t, "quiet", func(t *testing.T, w *window, _ bool) { w.expect(t, `ended 5 `) })
}

func TestEachSignalArrivesOnce(t *testing.T) {
	check := func(t *testing.T, out *transcript, target int) {
		signals := []syscall.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2}
		for _, sig := range signals {
			must(0, unix.Kill(target, sig))
			if got := out.expect(t, `got (\d+) `); got != strconv.Itoa(int(sig)) {
				t.Fatalf("sent %d, got %s", sig, got)
			}
		}
	}
	for name, sign := range map[string]int{"process": 1, "group": -1} {
		t.Run(name, func(t *testing.T) {
			cmd, out := piped(t, "foreground", "signals")
			out.expect(t, `ready`)
			check(t, out, sign*cmd.Process.Pid)
			if code := wait(cmd); code != 7 {
				t.Errorf("code %d", code)
			}
			inShell(t, "signals", func(t *testing.T, w *window, _ bool) { check(t, &w.transcript, sign*w.readyJob(t)) })
		})
	}
}

// readyJob waits for two lines that may come in either order.
func (w *window) readyJob(t *testing.T) int {
	t.Helper()
	pid := must(strconv.Atoi(w.expect(t, `job (\d+)\.`)))
	w.read = 0
	w.expect(t, `ready`)
	return pid
}

func TestCtrlCArrivesOnce(t *testing.T) {
	inShell(t, "signals", func(t *testing.T, w *window, raw bool) {
		pid := w.readyJob(t)
		if raw {
			w.awaitRaw(t)
		}
		w.press("\x03")
		w.expect(t, `got 2 `)
		must(0, unix.Kill(pid, unix.SIGUSR2))
		w.expect(t, fmt.Sprintf(`got %d `, unix.SIGUSR2))
		if n := strings.Count(w.String(), "GOT 2 "); n != 1 {
			t.Errorf("arrived %d times", n)
		}
	})
}

func TestCtrlZSuspendsAndResumes(t *testing.T) {
	inShell(t, "prompt", func(t *testing.T, w *window, raw bool) {
		w.readyJob(t)
		for _, line := range []string{"one", "two"} {
			if raw {
				w.awaitRaw(t)
			}
			w.press(line + "\r")
			w.expect(t, `read `+line)
			if line == "one" {
				w.press("\x1a")
				w.expect(t, `stopped cooked true`)
				w.press("fg\r")
			}
		}
		w.press("\x03")
		w.expect(t, `ended 130 cooked true foreground true`)
	})
}

func TestCtrlZBeforeAnyRead(t *testing.T) {
	inShell(t, "signals", func(t *testing.T, w *window, _ bool) {
		pid := w.readyJob(t)
		w.press("\x1a")
		w.expect(t, `stopped cooked true`)
		w.press("fg\r")
		must(0, unix.Kill(pid, unix.SIGUSR2))
		w.expect(t, `ended 7 cooked true`)
	})
}

func TestCtrlZWithoutAShellGoesOn(t *testing.T) {
	w := onTerminal(t, role("foreground", "prompt"))
	w.expect(t, `ready`)
	w.awaitRaw(t)
	w.press("\x1a")
	w.expect(t, `\^Z`)
	w.press("on\r")
	w.expect(t, `read on`)
}

func TestWindowSizeIsFollowed(t *testing.T) {
	cmd := role("foreground", "signals")
	w := onTerminal(t, cmd)
	w.expect(t, `ready`)
	must(0, cmd.Process.Signal(unix.SIGUSR1))
	w.expect(t, `at 100x30`)
	must(0, pty.Setsize(w.slave, &pty.Winsize{Cols: 61, Rows: 17}))
	w.expect(t, `at 61x17`)
}

func TestClosedWindowHangsUp(t *testing.T) {
	cmd := role("foreground", "idle")
	w := onTerminal(t, cmd)
	w.idler(t)
	w.master.Close()
	if code := wait(cmd); code != 128+int(unix.SIGHUP) || !cmd.ProcessState.Exited() {
		t.Errorf("got %v", cmd.ProcessState)
	}
}

func TestReaderGoesAway(t *testing.T) {
	cmd := role("foreground", "flood")
	out := must(cmd.StdoutPipe())
	start(t, cmd)
	must(bufio.NewReader(out).ReadString('\n'))
	out.Close()
	if code := wait(cmd); code != 128+int(unix.SIGPIPE) || !cmd.ProcessState.Exited() {
		t.Errorf("got %v", cmd.ProcessState)
	}
}

func TestBackgroundIsLeftAlone(t *testing.T) {
	check := func(t *testing.T, pid int) {
		if err := unix.Kill(pid, unix.SIGKILL); err != nil {
			t.Errorf("it had been ended: %v", err)
		}
	}
	cmd, out := piped(t, "foreground", "spawn", "", "idle")
	if code := wait(cmd); code != 0 {
		t.Errorf("code %d", code)
	}
	check(t, out.idler(t))

	cmd = role("foreground", "spawn", "setpgid", "idle")
	w := onTerminal(t, cmd)
	if code := wait(cmd); code != 0 {
		t.Errorf("code %d", code)
	}
	check(t, w.idler(t))
}
