//go:build integration

package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/local"
)

// smallLogs rotates the audit log after some 230 calls that have a longPath.
const smallLogs = "audit = { max_file_mb = 1, max_files = 1000 }\n"

// longPath makes about the longest event that is not clipped.
func longPath(name string) string { return "/" + strings.Repeat("x", 1900) + "/" + name }

// try runs tongs. Any goroutine may use it.
func (u *user) try(stdin string, args ...string) error {
	cmd := u.command(binary(u.t, "cmd/tongs"), args...)
	cmd.Stdin = strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("tongs %q: %w: %s", args, err, out)
	}
	return nil
}

func TestStressEightProcessesShareAHome(t *testing.T) {
	const processes, rounds, calls = 8, 2, 16
	u := newUser(t)
	u.configure(smallLogs)
	api := serveLoopback(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") == testsecret.New(path.Base(r.URL.Path)) {
			fmt.Fprint(w, "welcome, ", r.Header.Get("X-Key"))
		}
	})
	use := func(s *subject, name string) {
		if o := s.attempt("api_call", apiCall(name, "GET", longPath(name))); !strings.Contains(o.text, "welcome, [hidden:local://"+name+"]") {
			t.Errorf("%s: %s", name, o)
		}
	}

	// There is no store yet, so they also race to make its key.
	var servers []*subject
	for range processes {
		servers = append(servers, u.launch(nil).connect(choosing("once").client()))
	}
	var work sync.WaitGroup
	var names []string
	for i, s := range servers {
		for round := range rounds {
			name := fmt.Sprintf("s%d-%d", i, round)
			names, u.secrets[name] = append(names, name), testsecret.New(name)
		}
		own := names[i*rounds:]
		work.Go(func() {
			for _, name := range own {
				if err := u.try(testsecret.New(name), "service", "add", name, "--base-url", api, "--header", "X-Key"); err != nil {
					t.Error(err)
				}
				for range calls {
					use(s, name)
				}
				if err := u.try("", "token", "create", name); err != nil {
					t.Error(err)
				}
			}
		})
	}
	work.Wait()
	for i, name := range names { // each at a server that did not add it
		use(servers[(i/rounds+1)%processes], name)
	}
	for _, s := range servers {
		s.end()
	}

	events := recorded(t, u.tongsHome())
	for _, name := range names {
		if got := events[name+" GET "+longPath(name)+": ok"]; got != calls+1 {
			t.Errorf("%d calls to %s are on record, of %d", got, name, calls+1)
		}
	}
	wantIn(t, u.tongs("", "token", "list"), names...)
	if _, err := os.Stat(filepath.Join(u.tongsHome(), "audit", "access-000001.jsonl")); err != nil {
		t.Errorf("the log was not rotated: %v", err)
	}
	if left := leftovers(u.home); left != nil {
		t.Errorf("left behind: %q", left)
	}
}

// watch returns a channel that is closed at the first such inotify event in dir.
func watch(t *testing.T, dir string, event uint32) (happened <-chan struct{}, stop func()) {
	t.Helper()
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	must(t, err)
	events := os.NewFile(uintptr(fd), "inotify")
	_, err = unix.InotifyAddWatch(fd, dir, event)
	must(t, err)
	done := make(chan struct{})
	go func() {
		if _, err := events.Read(make([]byte, 4096)); err == nil {
			close(done)
		}
	}()
	return done, func() { events.Close() }
}

func TestStressAKilledWriterLosesNoSecret(t *testing.T) {
	u := newUser(t)
	// A large store takes long enough to write.
	kept := map[string]string{"large": testsecret.From("large", testsecret.Alnum, 200_000)}
	store := local.New(u.tongsHome(), local.Options{KeyStorage: local.File})
	at := func(name string) ref.Ref {
		r, err := ref.Parse("local://" + name)
		must(t, err)
		return r
	}
	holds := func(name, value string) bool {
		credential, _ := store.Resolve(t.Context(), at(name)) // Field then fails
		got, err := credential.Field("")
		return err == nil && got.Reveal() == value
	}
	must(t, store.Store(t.Context(), at("large"), resolver.NewSecret(kept["large"])))

	moments := []uint32{unix.IN_CREATE, unix.IN_MOVED_TO, unix.IN_MODIFY}
	for round := 0; round < 2*len(moments) || halfWritten(u.home) == nil; round++ {
		if round == 300 {
			t.Fatal("no writer was killed before it had finished")
		}
		name := fmt.Sprint("s", round%4) // some replace a value
		value := u.secret(fmt.Sprint("value ", round))
		cmd := u.command(binary(t, "cmd/tongs"), "secret", "set", name)
		cmd.Stdin = strings.NewReader(value)
		writing, stop := watch(t, u.tongsHome(), moments[round%len(moments)])
		must(t, cmd.Start())
		awaitSignal(t, "the store is written", writing)
		_ = cmd.Process.Kill() // it may have finished
		acknowledged := cmd.Wait() == nil
		stop()

		if acknowledged || holds(name, value) {
			kept[name] = value
		}
		for name, want := range kept {
			if !holds(name, want) {
				t.Fatalf("round %d: %s is lost", round, name)
			}
		}
	}

	// A half-written store holds the removed secret, and has its key beside it.
	u.tongs("", "secret", "rm", "large")
	if left := halfWritten(u.home); left != nil {
		t.Errorf("left behind: %q", left)
	}
}

// A ledger counts the calls that have reached a service, or whose result has reached a client.
type ledger struct {
	mu    sync.Mutex
	paths map[string]int
}

func (l *ledger) note(path string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.paths == nil {
		l.paths = map[string]int{}
	}
	l.paths[path]++
}

func (l *ledger) counts() map[string]int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.paths)
}

// wantOnRecord checks that each call to the service api has an event with this outcome.
func (l *ledger) wantOnRecord(t *testing.T, events map[string]int, outcome string) {
	t.Helper()
	for name, n := range l.counts() {
		if got := events["api GET "+name+": "+outcome]; got < n {
			t.Errorf("%s: %d events say %s, of %d calls", path.Base(name), got, outcome, n)
		}
	}
}

// serveLedger starts the service api, and returns its table for config.toml.
func serveLedger(t *testing.T, reached *ledger) string {
	api := serveLoopback(t, func(w http.ResponseWriter, r *http.Request) {
		reached.note(r.URL.Path)
		fmt.Fprint(w, r.Header.Get("X-Key"), strings.Repeat(" and so on", 1000))
	})
	return fmt.Sprintf("[services.api]\nbase_url = %q\nheaders.X-Key = '{{local://key}}'\n", api)
}

func TestStressAKilledServerLosesNoEvent(t *testing.T) {
	u := newUser(t)
	u.store("key")
	var reached, answered ledger
	u.configure(smallLogs + serveLedger(t, &reached))
	call := func(s *subject, name string) outcome {
		o := s.attempt("api_call", apiCall("api", "GET", longPath(name)))
		if o.ok() {
			answered.note(longPath(name))
		}
		return o
	}
	bystander := u.launch(nil).connect(nil)

	// A rename is a rotation, and a new file follows it.
	for round, moment := range []uint32{unix.IN_MODIFY, unix.IN_MOVED_TO, unix.IN_CREATE, unix.IN_CLOSE_WRITE} {
		s := u.launch(nil).connect(nil)
		call(s, "first")
		writing, stop := watch(t, filepath.Join(u.tongsHome(), "audit"), moment)
		var callers sync.WaitGroup
		for i := range 4 {
			callers.Go(func() {
				for call(s, fmt.Sprint(round, "-", i)).ok() {
					time.Sleep(time.Millisecond)
				}
			})
		}
		awaitSignal(t, "the log is written", writing)
		s.kill()
		stop()
		callers.Wait()
		if o := call(bystander, "bystander"); !o.ok() {
			t.Fatalf("after round %d: %s", round, o)
		}
	}
	bystander.end()
	events := recorded(t, u.tongsHome())
	reached.wantOnRecord(t, events, "started")
	answered.wantOnRecord(t, events, "ok")
	if left := halfWritten(u.home); left != nil {
		t.Errorf("left behind: %q", left)
	}
}
