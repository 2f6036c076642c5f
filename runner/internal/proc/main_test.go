package proc

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tongs/tongs/internal/test/testsignal"
)

// patience only turns a hang into a failure.
const patience = 30 * time.Second

// roles are the programs that the test binary can be: "BINARY role NAME ARG…".
var roles = map[string]func(args []string){}

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "role" {
		time.AfterFunc(2*patience, func() { os.Exit(99) }) // outlive no failed test for long
		roles[os.Args[2]](os.Args[3:])
		os.Exit(0)
	}
	testsignal.Unignore()
	goleak.VerifyTestMain(m)
}

func init() {
	roles["exit"] = func(args []string) { os.Exit(must(strconv.Atoi(args[0]))) }
	roles["cat"] = func([]string) { must(io.Copy(os.Stdout, os.Stdin)) }
	roles["both"] = func([]string) {
		fmt.Print("a")
		fmt.Fprint(os.Stderr, "b")
		fmt.Print("c")
	}
	roles["idle"] = func([]string) { idle() }
	roles["flood"] = func([]string) {
		for {
			must(os.Stdout.Write(bytes.Repeat([]byte("y\n"), 4096)))
		}
	}
}

func idle() {
	fmt.Printf("idle %d.\n", os.Getpid())
	time.Sleep(time.Hour)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func role(args ...string) *exec.Cmd {
	cmd := exec.Command(must(os.Executable()), append([]string{"role"}, args...)...)
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	return cmd
}

// inheriting is role with this process's streams.
func inheriting(args ...string) *exec.Cmd {
	cmd := role(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd
}

// A transcript collects output that a test waits on.
type transcript struct {
	mu   sync.Mutex
	text []byte
	read int
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text = append(s.text, p...)
	return len(p), nil
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return string(s.text)
}

// expect waits for the next match of pattern, in any case, and returns its last group.
func (s *transcript) expect(t *testing.T, pattern string) string {
	t.Helper()
	re := regexp.MustCompile("(?i)" + pattern)
	var at []int
	if !within(patience, func() bool { at = re.FindStringSubmatchIndex(s.String()[s.read:]); return at != nil }) {
		t.Fatalf("no %q after %q in %q", pattern, s.String()[:s.read], s.String()[s.read:])
	}
	match := s.String()[s.read:][at[len(at)-2]:at[len(at)-1]]
	s.read += at[1]
	return match
}

func (s *transcript) idler(t *testing.T) int {
	t.Helper()
	return must(strconv.Atoi(s.expect(t, `idle (\d+)\.`)))
}

type result struct {
	code int
	err  error
}

func runInBackground(ctx context.Context, cmd *exec.Cmd) <-chan result {
	done := make(chan result, 1)
	go func() {
		code, err := Run(ctx, cmd)
		done <- result{code, err}
	}()
	return done
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
