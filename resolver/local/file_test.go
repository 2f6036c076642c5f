package local

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/tongs/tongs/internal/filelock"
	"github.com/tongs/tongs/resolver"
)

// The processes also race to make the key, and each has writers of its own.
func TestProcessesLoseNoWrite(t *testing.T) {
	const processes, writes = 4, 8
	name := func(process string, i int) string { return fmt.Sprintf("%s/%d", process, i) }

	if dir := os.Getenv("TEST_STORE_DIR"); dir != "" {
		s := fileStore(dir)
		var writers sync.WaitGroup
		for i := range writes {
			writers.Go(func() {
				r := named(name(os.Getenv("TEST_STORE_WRITER"), i))
				if err := s.Store(t.Context(), r, resolver.NewSecret(r.Path())); err != nil {
					t.Error(err)
				}
				if _, err := s.Resolve(t.Context(), r); err != nil {
					t.Error(err)
				}
			})
		}
		writers.Wait()
		return
	}

	dir := t.TempDir()
	want := map[string]string{}
	var children sync.WaitGroup
	for p := range processes {
		process := fmt.Sprint("p", p)
		for i := range writes {
			want[name(process, i)] = name(process, i)
		}
		children.Go(func() {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			cmd.Env = append(os.Environ(), "TEST_STORE_DIR="+dir, "TEST_STORE_WRITER="+process)
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	children.Wait()
	wantContents(t, fileStore(dir), want)
}

func TestAHeldLockStopsWritersButNotReaders(t *testing.T) {
	s := fileStore(t.TempDir())
	put(t, s, "a", "old")
	unlock, err := filelock.Lock(t.Context(), s.path(lockFile), 0)
	must(t, err)
	defer unlock()
	synctest.Test(t, func(t *testing.T) {
		wantError(t, s.Store(t.Context(), named("a"), resolver.NewSecret("new")), resolver.ErrUnavailable, "another process")
	})
	wantContents(t, s, map[string]string{"a": "old"})
}

func TestACrashAfterMakingTheKeyIsHarmless(t *testing.T) {
	ring := &fakeKeyring{}
	for _, storage := range []KeyStorage{File, Keyring} {
		dir := t.TempDir()
		_, err := ring.store(dir, storage).firstKey(t.Context())
		must(t, err)
		before := files(t, dir)[keyFile]

		s := ring.store(dir, Auto)
		wantContents(t, s, map[string]string{})
		put(t, s, "a", "value")
		wantContents(t, s, map[string]string{"a": "value"})
		if !bytes.Equal(before, files(t, dir)[keyFile]) {
			t.Errorf("%v: the key file changed", storage)
		}
	}
}
