package secretfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"
)

// roles are the programs that the test binary can be: "BINARY role NAME PARENT".
var roles = map[string]func(parent string){
	// The owner starts a child, and both live until their input ends.
	"owner": func(parent string) {
		d := must(New(parent))
		child := role("child", parent)
		child.Stdin, child.Stdout = os.Stdin, os.Stdout
		fmt.Println(must(d.Write("value")))
		must(0, child.Run())
		must(0, d.Close())
	},
	"child": func(string) {
		fmt.Println("ready")
		must(io.ReadAll(os.Stdin))
	},
}

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "role" {
		roles[os.Args[2]](os.Args[3])
		return
	}
	goleak.VerifyTestMain(m)
}

func role(name, parent string) *exec.Cmd {
	return exec.Command(must(os.Executable()), "role", name, parent)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if left := must(os.ReadDir(dir)); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestWriteThenClose(t *testing.T) {
	t.Chdir(t.TempDir())
	d := must(New("."))
	for seed := range 20 {
		want := string(rapid.SliceOf(rapid.Byte()).Example(seed))
		path := must(d.Write(want))
		if got := string(must(os.ReadFile(path))); got != want || !filepath.IsAbs(path) {
			t.Errorf("%s holds %q, want %q", path, got, want)
		}
	}
	if err := errors.Join(d.Close(), d.Close()); err != nil {
		t.Error(err)
	}
	if _, err := d.Write("late"); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("Write after Close: %v", err)
	}
	wantEmpty(t, ".")
}

func TestMissingParent(t *testing.T) {
	if _, err := New(filepath.Join(t.TempDir(), "missing")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestKilledOwnerIsSweptThoughItsChildLives(t *testing.T) {
	parent := t.TempDir()
	input, hold, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer input.Close()
	defer hold.Close()
	owner := role("owner", parent)
	owner.Stdin = input
	out := bufio.NewReader(must(owner.StdoutPipe()))
	must(0, owner.Start())
	path := strings.TrimSpace(must(out.ReadString('\n')))
	must(out.ReadString('\n'))

	if Sweep(parent); !exists(path) {
		t.Error("a live owner's file was swept")
	}
	_, _ = owner.Process.Kill(), owner.Wait()
	must(0, must(New(parent)).Close())
	wantEmpty(t, parent)
}

func TestSweepSparesFoldersBeingMade(t *testing.T) {
	parent := t.TempDir()
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 50 {
				d := must(New(parent))
				path := must(d.Write("value"))
				if Sweep(parent); !exists(path) {
					t.Error("a live file was swept")
				}
				if err := d.Close(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	wantEmpty(t, parent)
}

func TestSweepTakesOnlyOldHalfMadeFolders(t *testing.T) {
	parent := t.TempDir()
	young, old, foreign := filepath.Join(parent, prefix+"young"), filepath.Join(parent, prefix+"old"), filepath.Join(parent, "tongs-other")
	must(0, os.Mkdir(young, 0o700))
	for _, path := range []string{old, foreign} {
		must(0, os.Mkdir(path, 0o700))
		must(0, os.Chtimes(path, time.Time{}, time.Now().Add(-2*setUpTime)))
	}
	if Sweep(parent); !exists(young) || exists(old) || !exists(foreign) {
		t.Errorf("left %v", must(os.ReadDir(parent)))
	}
}
