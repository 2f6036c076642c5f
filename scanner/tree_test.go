package scanner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask/detect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newToken(seed string) string { return "glpat" + "-" + testsecret.New(seed)[:20] }

var token = newToken("token")

func files(namesAndTexts ...string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for pair := range slices.Chunk(namesAndTexts, 2) {
		fsys[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	return fsys
}

type fataler interface{ Fatal(args ...any) }

func scan(t fataler, opts Options, fsys fs.FS, root string) (found []Finding, summary Summary) {
	summary, err := New(opts).Scan(context.Background(), fsys, root, func(f Finding) bool {
		found = append(found, f)
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	return found, summary
}

func scanText(t fataler, opts Options, name, text string) ([]Finding, Summary) {
	return scan(t, opts, files(name, text), ".")
}

func places(found []Finding) (all []string) {
	for _, f := range found {
		all = append(all, fmt.Sprintf("%s:%d:%d", f.Path, f.Line, f.Column))
	}
	return all
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func manyFiles() fstest.MapFS {
	fsys := files("a/b", token, "a.txt", token, "a-b/c", token, "a0", token)
	for i := range 3 * lookahead {
		fsys[fmt.Sprintf("d%d/f%d", i%7, i)] = &fstest.MapFile{Data: []byte(strings.Repeat("word ", i*37%2000) + token)}
	}
	return fsys
}

func TestOrderIsThatOfPaths(t *testing.T) {
	fsys, progress := manyFiles(), 0
	found, summary := scan(t, Options{Progress: func(s Summary) { progress = s.Files }}, fsys, ".")
	equal(t, []int{len(found), summary.Files, progress}, []int{len(fsys), len(fsys), len(fsys)})
	if !slices.IsSortedFunc(found, func(a, b Finding) int { return strings.Compare(a.Path, b.Path) }) {
		t.Error(places(found))
	}
}

func TestStops(t *testing.T) {
	for _, want := range []error{nil, context.Canceled} {
		ctx, cancel := context.WithCancel(t.Context())
		calls := 0
		_, err := New(Options{}).Scan(ctx, manyFiles(), ".", func(Finding) bool {
			if calls++; want != nil {
				cancel()
			}
			return want != nil
		})
		if cancel(); calls != 1 || !errors.Is(err, want) {
			t.Errorf("%d calls and %v, want 1 and %v", calls, err, want)
		}
	}
}

func TestRoots(t *testing.T) {
	fsys := files(".git/HEAD", "", ".gitignore", "/app/vendor\n", "app/vendor/a.txt", token, "b.txt", token)
	all, _ := scan(t, Options{SkipFolders: []string{}}, fsys, ".")
	for root, path := range map[string]string{"app/vendor": "a.txt", "app/vendor/a.txt": "a.txt"} {
		want := all[0]
		want.Path, want.GitIgnored = path, true
		found, _ := scan(t, Options{}, fsys, root)
		equal(t, found, []Finding{want})
	}
	fsys["pipe"] = &fstest.MapFile{Mode: fs.ModeNamedPipe}
	tree := New(Options{Skip: func(path string) bool { return path == "app" }})
	for root, want := range map[string]string{"missing": "does not exist", "pipe": "regular file", "app": "private", "b.txt": "permission"} {
		if _, err := tree.Scan(t.Context(), locked{fsys, []string{"b.txt"}}, root, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", root, err, want)
		}
	}
}

// locked refuses to open some names, which file modes cannot do to root.
type locked struct {
	fstest.MapFS
	names []string
}

func (l locked) Open(name string) (fs.File, error) {
	if slices.Contains(l.names, name) {
		return nil, &fs.PathError{Op: "open", Path: "/somewhere/" + name, Err: fs.ErrPermission}
	}
	return l.MapFS.Open(name)
}

func (l locked) ReadDir(name string) ([]fs.DirEntry, error) {
	return fs.ReadDir(struct{ fs.FS }{l}, name)
}

func TestCountsWhatItSkips(t *testing.T) {
	fsys := files("a.txt", token, "image", "\x89PNG\x00\x00"+token, "le", inUTF16(token, false), "be", inUTF16(token, true),
		"node_modules/a", token, "sub/.git/a", token, "private/a", token, "shut", token, "shut.d/a", token)
	fsys["loop"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("loop")}
	fsys["pipe"] = &fstest.MapFile{Mode: fs.ModeNamedPipe}
	opts := Options{Skip: func(path string) bool { return path == "private" }}
	found, summary := scan(t, opts, locked{fsys, []string{"shut", "shut.d", "pipe", "loop"}}, ".")
	equal(t, places(found), []string{"a.txt:1:1"})
	const noMark = "it looks like UTF-16 without a byte order mark; save it as UTF-8"
	equal(t, summary, Summary{
		Files: 1, Bytes: int64(len(token)),
		Skipped: Skipped{Binary: 1, UTF16: 2, Links: 1, Special: 1, Folders: 2, Private: 1, Unreadable: 2},
		Unread:  []Unread{{"be", noMark}, {"le", noMark}, {"shut", "permission denied"}, {"shut.d", "permission denied"}},
	})
}

func TestBrokenStreamKeepsItsFindings(t *testing.T) {
	found := 0
	r := io.MultiReader(strings.NewReader(token+"\n"), iotest.ErrReader(io.ErrUnexpectedEOF))
	_, err := New(Options{}).ScanReader(t.Context(), "in", r, func(Finding) bool { found++; return true })
	if found != 1 || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("%d findings, %v", found, err)
	}
}

func TestFilters(t *testing.T) {
	text := fmt.Sprintf("%[1]s # tongs:allow\r%[1]s\n/* gitleaks:allow */ %[1]s\n%[1]s\n# tongs:allow\n", token)
	found, summary := scanText(t, Options{}, "a", text)
	equal(t, places(found), []string{"a:2:1", "a:4:1"})
	equal(t, summary.Allowed, 2)

	rest, summary := scanText(t, Options{Baseline: []string{found[0].Fingerprint}}, "a", "\n\n"+text)
	equal(t, places(rest), []string{"a:6:1"})
	equal(t, summary.Baselined, 1)

	for least, want := range map[detect.Severity]int{found[0].Severity: 2, found[0].Severity + 1: 0} {
		rest, _ = scanText(t, Options{MinSeverity: least}, "a", text)
		equal(t, len(rest), want)
	}
}

func BenchmarkScan(b *testing.B) {
	fsys := manyFiles()
	for b.Loop() {
		_, summary := scan(b, Options{}, fsys, ".")
		b.SetBytes(summary.Bytes)
	}
}
