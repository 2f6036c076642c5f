//go:build unix

package plugin

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tongs/tongs/resolver"
)

// startHost runs a host in a process group of its own, until its plugin has answered.
func startHost(t *testing.T) (host *exec.Cmd, said *bufio.Reader, dir string) {
	dir = t.TempDir()
	cfg := configFor("host", options{})
	host = exec.CommandContext(t.Context(), cfg.Path, append(cfg.Args, dir)...)
	host.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	host.Stdin = strings.NewReader("the MCP stream")
	stdout, err := host.StdoutPipe()
	must(t, err)
	must(t, host.Start())
	t.Cleanup(func() { _ = host.Wait() })
	said = bufio.NewReader(stdout)
	if line, _ := said.ReadString('\n'); line != `plugin read "", host read "the MCP stream", error <nil>`+"\n" {
		t.Fatal(line)
	}
	return host, said, dir
}

func TestPluginEndsWithAKilledHost(t *testing.T) {
	host, _, dir := startHost(t)
	folder, err := os.ReadFile(filepath.Join(dir, "cwd"))
	must(t, err)
	must(t, host.Process.Kill())
	eventually(t, "the plugin to close", func() bool { return count(dir, "close") == 1 })
	if _, err := os.Stat(string(folder)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the socket's folder is left: %v", err)
	}
}

func TestPluginOutlastsSignalsToTheHostsGroup(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		host, said, dir := startHost(t)
		must(t, syscall.Kill(-host.Process.Pid, signal))
		result, err := io.ReadAll(said)
		must(t, err)
		events, err := os.ReadFile(filepath.Join(dir, "events"))
		must(t, err)
		if string(result) != "<nil>\n" || string(events) != "start\nrevoke held\nclose\n" {
			t.Errorf("%v: Revoke gave %q after %q", signal, result, events)
		}
	}
}

func TestSocketAndWorkingFolderArePrivate(t *testing.T) {
	long := filepath.Join(t.TempDir(), strings.Repeat("too long for a socket ", 5))
	must(t, os.Mkdir(long, 0o700))
	t.Setenv("TMPDIR", long)
	r := newRig(t, "puppet", options{})
	folder, err := os.Stat(filepath.Dir(r.process().plugin.ReattachConfig().Addr.String()))
	must(t, err)
	name, err := os.ReadFile(filepath.Join(r.dir, "cwd"))
	must(t, err)
	cwd, err := os.Stat(string(name))
	must(t, err)
	if folder.Mode().Perm() != 0o700 || !os.SameFile(folder, cwd) {
		t.Errorf("the socket's folder has mode %v, and the plugin works in %s", folder.Mode(), name)
	}
}

func TestFailedStartLeavesNoFolder(t *testing.T) {
	r := newRig(t, "puppet", options{}, func(cfg *Config) { cfg.Path = t.TempDir() })
	p := r.newProcess(nil)
	wantError(t, r.connect(t.Context(), p), nil, "cannot be run")
	p.stop()
	if _, err := os.Stat(p.cmd.Dir); p.cmd.Dir == "" || !errors.Is(err, os.ErrNotExist) {
		t.Errorf("%q: %v", p.cmd.Dir, err)
	}
}

func TestFrozenPluginIsReplaced(t *testing.T) {
	r := newRig(t, "puppet", options{})
	r.pingTimeout = time.Second
	p := r.process()
	r.cfg.Timeout = time.Second
	failed := make(chan error)
	go func() { failed <- r.try("late") }()
	r.await("waiting")
	must(t, p.cmd.Process.Signal(syscall.SIGSTOP))
	client := r.Client
	client.mu.Lock() // holds back the restart, which reads the time-out
	err := <-failed
	r.cfg.Timeout = defaultTimeout
	client.mu.Unlock()
	wantError(t, err, resolver.ErrUnavailable, "it had hung")
	r.get("value")
	r.wantCount("start", 2)
}

func TestCloseEndsAFrozenPlugin(t *testing.T) {
	t.Parallel()
	r := newRig(t, "puppet", options{})
	p := r.process()
	must(t, p.cmd.Process.Signal(syscall.SIGSTOP))
	must(t, r.Close())
	if !isClosed(p.exited) {
		t.Error("it is still there")
	}
}
