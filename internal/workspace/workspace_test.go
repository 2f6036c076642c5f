package workspace

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// layout enters a workspace with links of every kind, and two private folders:
// home, and later, which does not exist.
func layout(t *testing.T) Workspace {
	t.Chdir(t.TempDir())
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	must(t, errors.Join(os.Mkdir("sub", 0o700), os.Mkdir("home", 0o700), os.WriteFile("sub/file", []byte("old"), 0o600)))
	for link, target := range map[string]string{
		"in": "sub", "out": t.TempDir(), "alias": "home", "loop": "loop",
		"to-new": "sub/new", "to-plugins": "home/plugins", "to-later": "later", "to-link": "to-plugins", "to-outside": "../new",
	} {
		must(t, os.Symlink(filepath.FromSlash(target), link))
	}
	w, err := New(".", "home", "later", "")
	must(t, err)
	return w
}

func text(s string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}
}

func TestResolve(t *testing.T) {
	w := layout(t)
	for name, want := range map[string]string{
		"": ".", "in/file": "sub/file", "a/../b": "b", "homework": "homework", "to-new/a": "sub/new/a", filepath.Join(w.dir, "in"): "sub",
	} {
		if got, err := w.Resolve(name); err != nil || filepath.ToSlash(got) != want {
			t.Errorf("Resolve(%q) = %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestRefusedPaths(t *testing.T) {
	w := layout(t)
	for want, names := range map[error][]string{
		ErrOutside: {"..", "sub/../../x", "out/x", "to-outside/a/b", w.dir + "-beside", filepath.Dir(w.dir)},
		ErrPrivate: {"home", "home/a/b", "alias/x", "later/x", "LATER/x", "to-later/a/b", "to-plugins/a/b", "to-link/a/b"},
	} {
		for _, name := range names {
			_, dirErr := w.Dir(name)
			_, openErr := w.Open(name)
			for _, err := range []error{dirErr, openErr, w.CanWrite(name), w.Write(name, text("x"))} {
				if !errors.Is(err, want) {
					t.Errorf("%q: got %v, want %v", name, err, want)
				}
			}
		}
	}
	for _, name := range []string{"loop", "loop/x", "sub", "sub/file/x", strings.Repeat("a/", 1<<20)} {
		if w.CanWrite(name) == nil {
			t.Errorf("%.20q can be written", name)
		}
	}
	if _, err := (Workspace{}).Resolve("."); !errors.Is(err, ErrOutside) {
		t.Errorf("with no workspace: %v", err)
	}
}

func TestWriteReplacesWhollyOrNotAtAll(t *testing.T) {
	w := layout(t)
	before, err := os.Stat("sub/file")
	must(t, err)
	for _, step := range []struct {
		failure error
		want    string
	}{{io.ErrUnexpectedEOF, "old"}, {nil, "new"}} {
		err := w.Write("in/file", func(f io.Writer) error { return errors.Join(text("new")(f), step.failure) })
		f, openErr := w.Open("in/file")
		must(t, openErr)
		content, _ := io.ReadAll(f)
		after, statErr := f.Stat()
		must(t, errors.Join(statErr, f.Close()))
		if !errors.Is(err, step.failure) || string(content) != step.want || after.Mode() != before.Mode() {
			t.Errorf("got %q with mode %v, %v; want %q", content, after.Mode(), err, step.want)
		}
	}
}
