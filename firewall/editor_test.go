package firewall_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/tongs/tongs/firewall"
	"github.com/tongs/tongs/internal/test/proptest"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
)

func (r rig) edit(name, from, to string) error {
	target, err := r.Locate(name)
	if err == nil {
		_, err = r.Edit(r.t.Context(), target, from, to)
	}
	return err
}

func (r rig) put(name, content string) (firewall.Change, error) {
	target, err := r.Locate(name)
	if err != nil {
		return firewall.Change{}, err
	}
	return r.Write(r.t.Context(), target, content)
}

func (r rig) stored(name string) string {
	r.t.Helper()
	data, err := os.ReadFile(filepath.Join(r.dir, name))
	must(r.t, err)
	return string(data)
}

func (r rig) wantStored(name, want string) {
	r.t.Helper()
	if got := r.stored(name); got != want {
		r.t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func settings(password string) string {
	return "host: db\npassword: " + password + "\nnote: " + known + "\nport: 5432\n"
}

func TestAnEditKeepsHiddenValuesAndTheWayAFileIsSaved(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			must(t, err)
			return encoded
		}
	}
	for name, save := range map[string]func(string) string{
		"plain":    func(text string) string { return text },
		"crlf":     func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"bom":      func(text string) string { return "\uFEFF" + text },
		"latin-1":  func(text string) string { return "# caf\xe9\n" + text },
		"long":     func(text string) string { return strings.Repeat("# "+known+" and more\n", 4000) + text },
		"utf-16le": utf16(unicode.LittleEndian), "utf-16be": utf16(unicode.BigEndian),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, firewall.Config{})
			r.write("app.yaml", save(settings(weak)))
			must(t, r.edit("app.yaml", "db\npassword: [hidden:password]\nnote: [hidden:local://key]\nport: 5432",
				"db2\nnote: [hidden:local://key]\nuser: app\npassword: [hidden:password]\nport: 1"))
			r.wantStored("app.yaml", save("host: db2\nnote: "+known+"\nuser: app\npassword: "+weak+"\nport: 1\n"))

			if strings.HasPrefix(save(""), "#") { // which adds content that a write would replace
				return
			}
			r.write("plain.txt", save("old\n"))
			_, err := r.put("plain.txt", "one\ntwo\n")
			must(t, err)
			r.wantStored("plain.txt", save("one\ntwo\n"))
		})
	}
}

func TestAnEditThatWouldHarmASecretChangesNothing(t *testing.T) {
	const marker = "[hidden:password]"
	r := newRig(t, firewall.Config{})
	for _, c := range []struct{ from, to, want string }{
		{"password: " + marker + "\n", "", "would be lost"},
		{marker, "other", "would be lost"},
		{"hidden:pass", "shown:pass", "would be lost"},
		{marker, marker + "x", "join text"},
		{marker, "'" + marker + "'", "its quotes"},
		{"port: 5432", "token: " + marker, "cannot be copied"},
		{"password: ", "colour: ", "no longer be known"},
		{"host: db\n", "host: \x00\n", "NUL"},
		{"o", "0", "more than once"},
		{"absent", "x", "not in it"},
		{"", "x", "write_file"},
		{"host", "host", "the same"},
	} {
		r.write("app.yaml", settings(weak))
		wantError(t, r.edit("app.yaml", c.from, c.to), c.want)
		r.wantStored("app.yaml", settings(weak))
	}
	_, err := r.put("app.yaml", settings(marker))
	wantError(t, err, "would be lost", "edit_file")
	r.wantStored("app.yaml", settings(weak))
}

func TestAnEditAroundAKeyOfManyLines(t *testing.T) {
	r := newRig(t, firewall.Config{})
	r.write("notes.md", "before\n"+armour("PRIVATE KEY")+"after\n")
	must(t, r.edit("notes.md", "after", "later"))
	r.wantStored("notes.md", "before\n"+armour("PRIVATE KEY")+"later\n")
}

// Files that differ only in a hidden value answer every edit alike, and keep that value.
func TestAnEditIsNoOracle(t *testing.T) {
	r := newRig(t, firewall.Config{})
	values := []string{random, testsecret.From("other", testsecret.Alnum, 27), weak + "-again"}
	proptest.Check(t, func(t *rapid.T) {
		r.write("app.yaml", settings(random))
		page, _ := r.read("app.yaml")
		source := rapid.SampledFrom([]string{page.Content, page.Content, settings(random)}).Draw(t, "source")
		start := rapid.IntRange(0, len(source)-1).Draw(t, "start")
		from := source[start:rapid.IntRange(start+1, len(source)).Draw(t, "end")]
		pieces := rapid.SampledFrom([]string{from, from, "\n", " ", "x", "#", ": ", `"`, "[hidden:password]", random[:5]})
		to := strings.Join(rapid.SliceOfN(pieces, 0, 3).Draw(t, "to"), "")
		var answers []string
		for _, value := range values {
			r.write("app.yaml", settings(value))
			err := r.edit("app.yaml", from, to)
			page, _ := r.read("app.yaml")
			if answers = append(answers, fmt.Sprint(err, page)); !strings.Contains(r.stored("app.yaml"), value) || strings.Contains(page.Content, value[2:]) {
				t.Fatalf("the value is lost or shown: %q", r.stored("app.yaml"))
			}
		}
		if answers[0] != answers[1] || answers[0] != answers[2] {
			t.Fatalf("the answers differ: %q", answers)
		}
	})
}

func TestBlockedFilesAreNeverWritten(t *testing.T) {
	dir := t.TempDir()
	r := newRig(t, firewall.Config{Workspace: dir, Block: []string{"*.tfstate"}, Private: []string{filepath.Join(dir, "home")}})
	r.write(".env", "API_KEY="+random+"\n")
	for _, name := range []string{".env", "id_rsa", "a/b.tfstate", "secrets.yaml"} {
		if _, err := r.put(name, "a: b\n"); !errors.Is(err, firewall.ErrBlocked) {
			t.Errorf("%s: %v", name, err)
		}
	}
	wantError(t, r.edit(".env", "API_KEY", "COLOUR"), "blocked")
	for name, want := range map[string]string{"../x": "outside", "home/config.toml": "own folder", ".": "regular", "a/": "folder", "": "empty"} {
		_, err := r.put(name, "x")
		wantError(t, err, want)
	}
	r.wantStored(".env", "API_KEY="+random+"\n")
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the workspace holds %v", entries)
	}
}

func TestAMarkerWrittenAsTextIsPointedOut(t *testing.T) {
	r := newRig(t, firewall.Config{})
	change, err := r.put("new/copy.txt", "key [hidden:local://key]")
	if err != nil || !change.Created || change.Path != "new/copy.txt" || !strings.Contains(change.Warning, "plain text") {
		t.Errorf("got %+v, %v", change, err)
	}
}

type untraced struct{ masker *mask.Masker }

func (u untraced) Learn(label, value string) error { return u.masker.Learn(label, value) }
func (u untraced) Writer(w io.Writer, opts mask.Options) mask.Stream {
	return u.masker.Writer(w, opts)
}

func TestNoEditIsGuessedAroundASanitizerThatCannotTrace(t *testing.T) {
	r := newRig(t, firewall.Config{})
	guard, err := firewall.New(untraced{r.masker}, firewall.Config{Workspace: r.dir})
	must(t, err)
	r.Guard = guard
	r.write("app.yaml", settings(weak))
	wantError(t, r.edit("app.yaml", "5432", "1"), "no telling")
	r.wantStored("app.yaml", settings(weak))
}
