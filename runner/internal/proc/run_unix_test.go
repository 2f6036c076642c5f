//go:build unix

package proc

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func init() {
	roles["stubborn"] = func([]string) {
		terms := make(chan os.Signal, 1)
		signal.Notify(terms, unix.SIGTERM)
		go func() {
			<-terms
			fmt.Fprintln(os.Stderr, "refused")
		}()
		idle()
	}
	// "spawn OPTIONS ROLE…" starts a role that keeps stderr, and repeats its first line.
	roles["spawn"] = func(args []string) {
		has := func(option string) bool { return slices.Contains(strings.Split(args[0], ","), option) }
		cmd := role(args[1:]...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: has("setsid"), Setpgid: has("setpgid")}
		if has("noenv") {
			cmd.Env = []string{}
		}
		cmd.Stderr = os.Stderr
		out := must(cmd.StdoutPipe())
		must(0, cmd.Start())
		if has("rush") {
			fmt.Printf("idle %d.\n", cmd.Process.Pid)
			return
		}
		fmt.Print(must(bufio.NewReader(out).ReadString('\n')))
		if has("stay") {
			time.Sleep(time.Hour)
		}
	}
	roles["sleep"] = func([]string) { time.Sleep(time.Hour) }
	roles["run"] = func(args []string) { os.Exit(must(Run(context.Background(), inheriting(args...)))) }
	roles["suicide"] = func([]string) { must(0, unix.Kill(os.Getpid(), unix.SIGKILL)) }
	roles["tty"] = func([]string) {
		_, err := os.Open("/dev/tty")
		fmt.Printf("terminal %v.\n", err == nil)
	}
}

func TestDeathBySignal(t *testing.T) {
	if code, err := Run(t.Context(), role("suicide")); code != 128+9 || err != nil {
		t.Errorf("got %d, %v", code, err)
	}
}

func TestNoControllingTerminal(t *testing.T) {
	onTerminal(t, role("tty")).expect(t, `terminal true`)
	onTerminal(t, role("run", "tty")).expect(t, `terminal false`)
}

func TestAsksBeforeKilling(t *testing.T) {
	t.Parallel()
	var out transcript
	ctx, cancel := context.WithCancel(t.Context())
	cmd := role("stubborn")
	cmd.Stdout, cmd.Stderr = &out, &out
	done := runInBackground(ctx, cmd)
	out.idler(t)
	cancel()
	if got := <-done; got.code != 128+9 || !strings.Contains(out.String(), "refused") {
		t.Errorf("got %v after %q", got, &out)
	}
}

func TestLeftoverInGroupIsEnded(t *testing.T) {
	t.Parallel()
	// The pipe ends when its last holder does.
	alive, held, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer alive.Close()
	cmd := role("spawn", "", "stubborn")
	cmd.ExtraFiles = []*os.File{held}
	if code, err := Run(t.Context(), cmd); code != 0 || err != nil {
		t.Errorf("got %d, %v", code, err)
	}
	held.Close()
	must(0, alive.SetReadDeadline(time.Now().Add(patience)))
	if _, err := alive.Read(make([]byte, 1)); os.IsTimeout(err) {
		t.Error("the leftover lives")
	}
}

// The writer takes nothing until the command is gone, and the pipe never ends.
func TestDrainLosesNothingAndEnds(t *testing.T) {
	var (
		pipes pipeSet
		got   bytes.Buffer
	)
	release := make(chan struct{})
	cmd := &exec.Cmd{Stdout: writerFunc(func(p []byte) (int, error) { <-release; return got.Write(p) })}
	must(0, pipes.connect(cmd))
	holder := os.NewFile(uintptr(must(unix.Dup(int(cmd.Stdout.(*os.File).Fd())))), "holder")
	defer holder.Close()
	for range 1000 {
		must(holder.WriteString("0123456789"))
	}
	pipes.pumps[0].interrupt()
	close(release)
	if err := pipes.finish(); err != nil || got.Len() != 10_000 {
		t.Errorf("got %d bytes, %v", got.Len(), err)
	}
}

func TestDrainOutlastsNoFlood(t *testing.T) {
	var (
		pipes pipeSet
		total int
	)
	flowing := make(chan struct{})
	cmd := role("flood")
	cmd.Stdout = writerFunc(func(p []byte) (int, error) {
		if total += len(p); total == len(p) {
			close(flowing)
		}
		time.Sleep(time.Millisecond) // slower than the flood
		return len(p), nil
	})
	must(0, pipes.connect(cmd))
	must(0, cmd.Start())
	<-flowing
	must(0, pipes.finish())
	if _ = cmd.Wait(); exitCode(cmd.ProcessState) != 128+int(unix.SIGPIPE) {
		t.Errorf("the flood ended with %v", cmd.ProcessState)
	}
}
