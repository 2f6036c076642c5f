//go:build integration

package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
)

const noSpace = "no space left"

// A smallDisk is a tmpfs over a folder, in a private user and mount namespace.
type smallDisk struct {
	u *user
	// enter is the wrapper under which a program sees it, and path is where the test does.
	enter []string
	path  string
}

func (u *user) mountSmallDisk(dir string) smallDisk {
	t := u.t
	holder := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=1m,mode=700 small "$0" && echo && exec cat`, dir)
	stdin, err := holder.StdinPipe()
	must(t, err)
	stdout, err := holder.StdoutPipe()
	must(t, err)
	holder.Stderr = t.Output()
	must(t, holder.Start())
	t.Cleanup(func() { _ = errors.Join(stdin.Close(), holder.Wait()) }) // a failure shows below
	_, err = bufio.NewReader(stdout).ReadByte()
	must(t, err)
	pid := fmt.Sprint(holder.Process.Pid)
	return smallDisk{
		u: u, path: filepath.Join("/proc", pid, "root", dir),
		enter: []string{"nsenter", "--target", pid, "--user", "--mount", "--preserve-credentials", "env", "-C", u.workspace},
	}
}

func (d smallDisk) fill() {
	if err := os.WriteFile(filepath.Join(d.path, "filler"), make([]byte, 2<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		d.u.t.Fatalf("filling the disk: %v", err)
	}
}

func (d smallDisk) free() { must(d.u.t, os.Remove(filepath.Join(d.path, "filler"))) }

func (d smallDisk) command(stdin string, args ...string) *exec.Cmd {
	cmd := d.u.command(d.enter[0], slices.Concat(d.enter[1:], []string{binary(d.u.t, "cmd/tongs")}, args)...)
	cmd.Stdin = strings.NewReader(stdin)
	return cmd
}

// tongs runs a command, which must succeed or else say that the disk is full.
func (d smallDisk) tongs(succeeds bool, stdin string, args ...string) string {
	d.u.t.Helper()
	out, err := d.command(stdin, args...).CombinedOutput()
	if _, _ = d.u.heard.Write(out); succeeds != (err == nil) || !succeeds && !strings.Contains(string(out), noSpace) {
		d.u.t.Errorf("tongs %q: %v\n%s", args, err, out)
	}
	return string(out)
}

func TestStressAFullHome(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	disk := u.mountSmallDisk(u.home)
	home := filepath.Join(disk.path, "tongs")
	disk.fill()
	disk.tongs(false, u.secret("key"), "secret", "set", "key") // nor can its key be written
	disk.free()
	disk.tongs(true, u.secrets["key"], "secret", "set", "key")
	var reached, answered ledger
	writeIn(t, home, "config.toml", serveLedger(t, &reached)+shell)
	dotenv := "API_TOKEN=" + testsecret.New("dotenv") + "\n"
	writeIn(t, u.workspace, ".env", dotenv)
	s := u.launch(disk.enter).connect(choosing("once").client())
	call := func(name string) outcome {
		o := s.attempt("api_call", apiCall("api", "GET", name))
		if o.ok() {
			answered.note(name)
			wantIn(t, o.text, hidden)
		}
		return o
	}
	call("/before")
	before := readText(t, filepath.Join(home, "secrets.store")) + readText(t, filepath.Join(home, "config.toml"))

	disk.fill()
	for i := 0; call(fmt.Sprint("/", i)).ok(); i++ { // the log's last block has some room
		if i == 1000 {
			t.Fatal("calls go on with a full disk")
		}
	}
	wantFailure(t, call(longPath("full")), noSpace)
	wantFailure(t, s.attempt("exec", script("touch ran # "+longPath(""), `"files": {"F": "{{local://key}}"}`)), noSpace)
	disk.tongs(false, u.secret("next"), "secret", "set", "key")
	disk.tongs(false, "", "secret", "rm", "--force", "key")
	disk.tongs(false, "", "secret", "import", ".env", "--rewrite")
	disk.tongs(false, u.secret("github"), "service", "add", "github")
	disk.tongs(false, "", "command", "rm", "sh")
	disk.tongs(false, "", "token", "create", "ada")
	if before != readText(t, filepath.Join(home, "secrets.store"))+readText(t, filepath.Join(home, "config.toml")) || readText(t, filepath.Join(u.workspace, ".env")) != dotenv {
		t.Error("a change that failed has changed a file")
	}
	if _, err := os.Stat(filepath.Join(u.workspace, "ran")); err == nil || reached.counts()[longPath("full")] > 0 {
		t.Error("a call ran that is not on record")
	}
	disk.tongs(true, "", "audit", "verify")

	disk.free()
	if o := call("/after"); !o.ok() {
		t.Errorf("with room again: %s", o)
	}
	s.end()
	events := recorded(t, home)
	reached.wantOnRecord(t, events, "started")
	answered.wantOnRecord(t, events, "started")
	wantNotIn(t, disk.tongs(true, "", "token", "list"), "ada")
	if left := leftovers(disk.path); left != nil {
		t.Errorf("left behind: %q", left)
	}
}

func TestStressAFullWorkspace(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.store("key")
	u.configure(serveLedger(t, new(ledger)) + shell)
	disk := u.mountSmallDisk(u.workspace)
	u.env = append(u.env, "XDG_RUNTIME_DIR="+u.workspace) // for secret files
	files := map[string]string{"notes.txt": "old\n", ".env": "API_TOKEN=" + u.secret("dotenv") + "\n", ".mcp.json": "{}\n"}
	for name, content := range files {
		writeIn(t, disk.path, name, content)
	}
	s := u.launch(disk.enter, "--toolsets", "files").connect(choosing("once").client())
	calls := [][2]string{
		{"edit_file", `{"path": "notes.txt", "old": "old", "new": "new"}`},
		{"write_file", `{"path": "notes.txt", "content": "new"}`},
		{"exec", script(`cat "$F"`, `"files": {"F": "{{local://key}}"}`)},
	}

	disk.fill()
	for _, c := range append(calls, [2]string{"api_call", `{"service": "api", "path": "/", "save_to": "notes.txt"}`}) {
		wantFailure(t, s.attempt(c[0], c[1]), noSpace)
	}
	disk.tongs(false, "", "secret", "import", ".env", "--rewrite")
	disk.tongs(false, "", "init", "claude")
	disk.tongs(false, "", "scan", "--write-baseline", "notes.txt")
	for name, want := range files {
		if got := readText(t, filepath.Join(disk.path, name)); got != want {
			t.Errorf("a write that failed has changed %s", name)
		}
	}

	// Output that is lost must not pass for success.
	for _, args := range [][]string{
		{"mask"}, {"run", "--", "echo", "text"}, {"call", "services"}, {"call", "--list"}, {"audit"}, {"audit", "--json"}, {"audit", "verify"},
		{"scan"}, {"scan", "--format", "sarif"}, {"secret", "list"}, {"service", "list"}, {"command", "list"}, {"token", "create", "ada"},
		{"doctor", "--json"}, {"gate", "show"},
	} {
		out, err := os.Create(filepath.Join(disk.path, "out"))
		must(t, err)
		var said strings.Builder
		cmd := disk.command("text", args...)
		cmd.Stdout, cmd.Stderr = out, &said
		if err := cmd.Run(); err == nil || !strings.Contains(said.String(), noSpace) {
			t.Errorf("tongs %q into a full disk: %v: %s", args, err, &said)
		}
		out.Close()
	}

	disk.free()
	for _, c := range calls {
		s.runs(c[0], c[1])
	}
	s.end()
	if left := leftovers(disk.path, u.home); left != nil {
		t.Errorf("left behind: %q", left)
	}
}
