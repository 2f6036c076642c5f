package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
)

func named(name string) ref.Ref { return ref.MustParse("local://" + name) }

func fileStore(dir string) *Store { return New(dir, Options{KeyStorage: File}) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t testing.TB, s *Store, name, value string) {
	t.Helper()
	must(t, s.Store(t.Context(), named(name), resolver.NewSecret(value)))
}

// contents reads every secret as a caller would.
func contents(t testing.TB, s *Store) map[string]string {
	t.Helper()
	refs, err := s.List(t.Context(), ref.MustParseScope("local://**")[0])
	must(t, err)
	all := map[string]string{}
	for _, r := range refs {
		c, err := s.Resolve(t.Context(), r)
		must(t, err)
		value, err := c.Field("")
		must(t, err)
		all[r.Path()] = value.Reveal()
	}
	return all
}

func wantContents(t *testing.T, s *Store, want map[string]string) {
	t.Helper()
	if diff := cmp.Diff(want, contents(t, s)); diff != "" {
		t.Errorf("contents (-want +got):\n%s", diff)
	}
}

// files returns what is in dir.
func files(t *testing.T, dir string) map[string][]byte {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	all := map[string][]byte{}
	for _, e := range entries {
		all[e.Name()], err = os.ReadFile(filepath.Join(dir, e.Name()))
		must(t, err)
	}
	return all
}

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %q, want one line that wraps %q and says %q", err, kind, text)
	}
}

func TestMissingStoreIsEmptyAndStaysMissing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "home")
	ring := &fakeKeyring{}
	s := ring.store(dir, Auto)

	wantContents(t, s, map[string]string{})
	_, err := s.Resolve(t.Context(), named("team/github"))
	wantError(t, err, resolver.ErrNotFound, "`tongs secret set team/github`")
	wantError(t, s.Delete(t.Context(), named("github")), resolver.ErrNotFound, "tongs secret list")
	if health, err := s.Check(t.Context()); err != nil || health.Detail != "0 secrets" {
		t.Errorf("Check = %v, %v", health, err)
	}
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || ring.calls.Load() != 0 {
		t.Errorf("folder: %v; %d keyring calls", err, ring.calls.Load())
	}
}

func TestStoresActLikeOneMap(t *testing.T) {
	proptest.Check(t, func(rt *rapid.T) {
		dir := t.TempDir()
		stores := []*Store{fileStore(dir), fileStore(dir)}
		model := map[string]string{}
		for range rapid.IntRange(1, 3).Draw(rt, "steps") {
			s := stores[rapid.IntRange(0, 1).Draw(rt, "writer")]
			name := rapid.SampledFrom([]string{"a", "A", "é/b"}).Draw(rt, "name")
			if rapid.Bool().Draw(rt, "set") {
				model[name] = string(rapid.SliceOfN(rapid.Byte(), 1, 50).Draw(rt, "value"))
				put(t, s, name, model[name])
			} else {
				_, had := model[name]
				if err := s.Delete(t.Context(), named(name)); had && err != nil || !had && !errors.Is(err, resolver.ErrNotFound) {
					rt.Fatalf("Delete = %v; it was there: %v", err, had)
				}
				delete(model, name)
			}
			for _, reader := range stores {
				if got := contents(t, reader); !maps.Equal(got, model) {
					rt.Fatalf("got %q, want %q", got, model)
				}
			}
		}
	})
}

func TestListFiltersAndSortsUnderThePatternsScheme(t *testing.T) {
	s := fileStore(t.TempDir())
	for _, name := range []string{"db/b", "db/a", "db/deep/c", "other"} {
		put(t, s, name, "value")
	}
	refs, err := s.List(t.Context(), ref.MustParseScope("mine://db/*")[0])
	if got := fmt.Sprint(refs); err != nil || got != "[mine://db/a mine://db/b]" {
		t.Errorf("List = %s, %v", got, err)
	}
}

func TestLimits(t *testing.T) {
	s := fileStore(t.TempDir())
	largest := strings.Repeat("\xff", resolver.MaxSecretSize)
	for says, c := range map[string]struct {
		name  ref.Ref
		value string
	}{
		"empty":     {named("a"), ""},
		"1 MiB":     {named("a"), largest + "x"},
		"no fields": {named("a#user"), "value"},
		"no name":   {ref.Ref{}, "value"},
	} {
		if err := s.Store(t.Context(), c.name, resolver.NewSecret(c.value)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an error that says %q", err, says)
		}
	}
	if left := files(t, s.dir); len(left) > 0 {
		t.Errorf("refused writes left %d files", len(left))
	}
	put(t, s, "a", largest)
	if s.Delete(t.Context(), named("a#user")) == nil {
		t.Error("deleting a field succeeded")
	}
	if contents(t, s)["a"] != largest {
		t.Error("the largest value did not come back")
	}
}

func TestNothingIsExposed(t *testing.T) {
	s := fileStore(filepath.Join(t.TempDir(), "home"))
	name, value := testsecret.New("name"), testsecret.New("value")
	put(t, s, name, value)
	wantContents(t, s, map[string]string{name: value})

	all := files(t, s.dir)
	if got := slices.Sorted(maps.Keys(all)); !slices.Equal(got, []string{keyFile, lockFile, storeFile}) {
		t.Errorf("files = %v", got)
	}
	k, err := s.fetchKey(t.Context(), File, "")
	must(t, err)
	shown := slices.Concat(all[storeFile], []byte(s.Revision(t.Context(), ref.Ref{})))
	for _, private := range []string{name, value, k.identity.String(), k.identity.Recipient().String()} {
		if bytes.Contains(shown, []byte(private)) {
			t.Errorf("%s is in the clear", private)
		}
	}
	for name, want := range map[string]fs.FileMode{".": 0o700, keyFile: 0o600, lockFile: 0o600, storeFile: 0o600} {
		info, err := os.Stat(s.path(name))
		must(t, err)
		if got := info.Mode().Perm(); got != want && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %o, want %o", name, got, want)
		}
	}
}

func TestRevisionChangesWhileTheClockStands(t *testing.T) {
	dir := t.TempDir()
	reader, writer := fileStore(dir), fileStore(dir)
	seen := map[string]bool{reader.Revision(t.Context(), ref.Ref{}): true}
	for range 10 {
		put(t, writer, "a", "the same value")
		must(t, os.Chtimes(writer.path(storeFile), time.Unix(1e9, 0), time.Unix(1e9, 0)))
		revision := reader.Revision(t.Context(), ref.Ref{})
		if seen[revision] || revision != reader.Revision(t.Context(), named("b")) {
			t.Fatalf("revision %s is old or unsteady", revision)
		}
		seen[revision] = true
	}
}

func TestCancelledCallsDoNothing(t *testing.T) {
	s := fileStore(t.TempDir())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := s.Resolve(ctx, named("a"))
	wantError(t, err, context.Canceled, "")
	wantError(t, s.Store(ctx, named("a"), resolver.NewSecret("value")), context.Canceled, "")
	if left := files(t, s.dir); len(left) > 0 {
		t.Errorf("left %d files", len(left))
	}
}

func BenchmarkRevision(b *testing.B) {
	s := fileStore(b.TempDir())
	put(b, s, "a", "value")
	for b.Loop() {
		s.Revision(b.Context(), ref.Ref{})
	}
}
