package release

import (
	"bytes"
	"errors"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

const (
	module = "github.com/tongs/tongs"
	root   = "../../.."
)

var built struct {
	sync.Mutex
	dir string
}

func TestMain(m *testing.M) {
	var err error
	if built.dir, err = os.MkdirTemp("", "tongs-release"); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := os.RemoveAll(built.dir); err != nil {
		log.Fatal(err)
	}
}

func executable(dir, name string) string {
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return filepath.Join(dir, name)
}

// binary returns a program of cmd. It is built once.
func binary(t *testing.T, name string) string {
	t.Helper()
	built.Lock()
	defer built.Unlock()
	program := executable(built.dir, name)
	if _, err := os.Stat(program); err != nil {
		goTool(t, root, nil, "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program, "./cmd/"+name)
	}
	return program
}

// goTool runs the go command in dir, without cgo, and returns its output.
func goTool(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	must(t, dependOnSources())
	return run(t, dir, append([]string{"CGO_ENABLED=0", "GOWORK=off"}, env...), "go", args...)
}

// run returns the output of a developer's tool, which must succeed.
func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// dependOnSources lists the module's folders. go test sees what a test reads, but
// not what a child does, and would else reuse a result after the code has changed.
var dependOnSources = sync.OnceValue(func() error {
	return filepath.WalkDir(root, func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && name != root && (d.Name()[0] == '.' || d.Name() == "node_modules") {
			return fs.SkipDir
		}
		return err
	})
})

// A user runs Tongs with a home and a workspace of their own.
type user struct {
	t               *testing.T
	home, workspace string // home is TONGS_HOME
	env             []string
}

func newUser(t *testing.T) *user {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	u := &user{t: t, home: filepath.Join(dir, "tongs"), workspace: filepath.Join(dir, "work")}
	u.env = []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "TONGS_HOME=" + u.home, "TONGS_KEY_STORAGE=file"}
	must(t, errors.Join(os.Mkdir(u.home, 0o700), os.Mkdir(u.workspace, 0o700)))
	return u
}

func (u *user) configure(text string) { write(u.t, filepath.Join(u.home, "config.toml"), text) }

func (u *user) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.t.Context(), program, args...)
	cmd.Dir, cmd.Env = u.workspace, u.env
	return cmd
}

// try returns both streams of a program.
func (u *user) try(stdin, program string, args ...string) (string, error) {
	cmd := u.command(program, args...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// run is try, for a program that must succeed.
func (u *user) run(stdin, program string, args ...string) string {
	u.t.Helper()
	out, err := u.try(stdin, program, args...)
	if err != nil {
		u.t.Fatalf("%s %q: %v\n%s", filepath.Base(program), args, err, out)
	}
	return out
}

func (u *user) tongs(args ...string) string {
	u.t.Helper()
	return u.run("", binary(u.t, "tongs"), args...)
}

// read gives a text file Unix line ends, however git has checked it out.
func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	must(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func write(t *testing.T, name, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(name), 0o700))
	must(t, os.WriteFile(name, []byte(text), 0o600))
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
