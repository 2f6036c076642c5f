//go:build unix

package proc

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

func init() {
	// Its mask is capitals, so a test can tell what went through it.
	roles["foreground"] = func(args []string) {
		shout := func(w io.Writer) io.Writer {
			return writerFunc(func(p []byte) (int, error) { return w.Write(bytes.ToUpper(p)) })
		}
		os.Exit(must(Foreground(context.Background(), role(args...), Streams{
			In: os.Stdin, Out: os.Stdout, Err: os.Stderr, MaskedOut: shout(os.Stdout), MaskedErr: shout(os.Stderr),
		})))
	}
	// "shell pipe|terminal ROLE…" runs a foreground job, and continues it when it stops.
	roles["shell"] = func(args []string) {
		cmd := inheriting(args[1:]...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Foreground: true}
		if args[0] == "pipe" {
			cmd.Stdout = nil
			out := must(cmd.StdoutPipe())
			go func() { _, _ = io.Copy(os.Stdout, out) }()
		}
		must(0, cmd.Start())
		pid := cmd.Process.Pid
		signal.Ignore(unix.SIGTTOU)
		fmt.Printf("job %d.\n", pid)
		for {
			var status syscall.WaitStatus
			must(syscall.Wait4(pid, &status, syscall.WUNTRACED, nil))
			cooked := must(termios(os.Stdin)).Lflag&unix.ICANON != 0
			if status.Exited() || status.Signaled() {
				fmt.Printf("ended %d cooked %v foreground %v.\n", statusCode(status), cooked, foreground(os.Stdin) == pid)
				time.Sleep(time.Hour)
			}
			setForeground(os.Stdin, syscall.Getpgrp())
			fmt.Printf("stopped cooked %v.\n", cooked)
			must(bufio.NewReader(os.Stdin).ReadString('\n'))
			setForeground(os.Stdin, pid)
			send(-pid, unix.SIGCONT)
		}
	}
	// It names each signal, and ends on SIGUSR2.
	roles["signals"] = func([]string) {
		signals := make(chan os.Signal, 16)
		signal.Notify(signals, unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGWINCH)
		fmt.Println("ready")
		for sig := range signals {
			width, height, _ := term.GetSize(1)
			fmt.Printf("got %d at %dx%d.\n", sig, width, height)
			if sig == unix.SIGUSR2 {
				os.Exit(7)
			}
		}
	}
	roles["prompt"] = func([]string) {
		fmt.Println("ready")
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			fmt.Printf("read %s.\n", lines.Text())
		}
	}
	roles["password"] = func([]string) {
		tty := must(os.OpenFile("/dev/tty", os.O_RDWR, 0))
		fmt.Printf("read %s.\n", must(term.ReadPassword(int(tty.Fd()))))
	}
	roles["streams"] = func([]string) {
		fmt.Printf("terminals %v %v %v.\n", term.IsTerminal(0), term.IsTerminal(1), term.IsTerminal(2))
		fmt.Fprintln(os.Stderr, "to stderr")
		if tty, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
			fmt.Fprintln(tty, "to tty")
		}
	}
	roles["quiet"] = func([]string) {
		os.Stdin.Close()
		os.Stdout.Close()
		os.Stderr.Close()
		time.Sleep(100 * time.Millisecond)
		os.Exit(5)
	}
}

func start(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	must(0, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
}

func wait(cmd *exec.Cmd) int {
	_ = cmd.Wait() // the code says it
	return exitCode(cmd.ProcessState)
}

// piped starts a role with no terminal at all.
func piped(t *testing.T, args ...string) (*exec.Cmd, *transcript) {
	t.Helper()
	cmd, out := role(args...), new(transcript)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = out, out, &syscall.SysProcAttr{Setsid: true}
	start(t, cmd)
	return cmd, out
}

// A window is a person's terminal.
type window struct {
	transcript
	master, slave *os.File
}

// onTerminal starts cmd as the leader of a new window, which fills its unset streams.
func onTerminal(t *testing.T, cmd *exec.Cmd) *window {
	t.Helper()
	master, slave, err := openPTY()
	if err != nil {
		t.Fatal(err)
	}
	w := &window{master: master, slave: slave}
	must(0, pty.Setsize(slave, &pty.Winsize{Cols: 100, Rows: 30}))
	if cmd.Stdin == nil {
		cmd.Stdin = slave
	}
	if cmd.Stderr == nil {
		cmd.Stderr = slave
	}
	cmd.Stdout, cmd.SysProcAttr = slave, &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 1}
	start(t, cmd)
	go func() { _, _ = io.Copy(w, master) }()
	t.Cleanup(func() { master.Close(); slave.Close() })
	return w
}

func (w *window) press(keys string) { must(w.master.WriteString(keys)) }

func (w *window) awaitRaw(t *testing.T) {
	t.Helper()
	if !within(patience, func() bool { return must(termios(w.slave)).Lflag&unix.ICANON == 0 }) {
		t.Fatal("the terminal never became raw")
	}
}
