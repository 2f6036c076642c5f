package e2e

import (
	"bytes"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/tongs/tongs/internal/test/testsignal"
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
	if built.dir, err = os.MkdirTemp("", "tongs-e2e"); err != nil {
		log.Fatal(err)
	}
	testsignal.Unignore()
	m.Run()
	if err := os.RemoveAll(built.dir); err != nil {
		log.Fatal(err)
	}
}

// binary returns the program in a folder of the module. It is built once.
func binary(t testing.TB, folder string) string {
	t.Helper()
	built.Lock()
	defer built.Unlock()
	program := filepath.Join(built.dir, path.Base(folder))
	if runtime.GOOS == "windows" {
		program += ".exe"
	}
	if _, err := os.Stat(program); err != nil {
		goTool(t, []string{"CGO_ENABLED=0"}, "build", "-buildvcs=false", "-o", program, "./"+folder)
	}
	return program
}

// goTool runs the go command at the module's root, and returns its output.
func goTool(t testing.TB, env []string, args ...string) []byte {
	t.Helper()
	must(t, dependOnSources())
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = root, append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return out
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

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
