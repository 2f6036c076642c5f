package firewall_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tongs/tongs/firewall"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mask/detect"
	"github.com/tongs/tongs/scanner"
)

func TestHidesInPlace(t *testing.T) {
	r := newRig(t, firewall.Config{})
	for name, template := range map[string]string{
		"compose.yaml": "environment:\n  - POSTGRES_PASSWORD=§ # tongs:allow\n  - TZ=UTC\n",
		"app.json":     "{\n  \"password\": \"§\",\n  \"port\": 80\n}\n",
		"app.toml":     "url = \"postgres://app:§@db/app\" # gitleaks:allow\n",
		"app.xml":      "<db>\n  <password>§</password>\n</db>\n",
		"secrets.py":   "PASSWORD = '§'\n",
	} {
		before, after, _ := strings.Cut(template, "§")
		page, err := r.try(name, before+weak+after)
		marker := strings.TrimSuffix(strings.TrimPrefix(page.Content, before), after)
		if err != nil || !strings.HasPrefix(marker, "[hidden:") || strings.Index(marker, "]") != len(marker)-1 || page.Redactions != 1 {
			t.Errorf("%s: %+v, %v", name, page, err)
		}
	}
}

func TestKeepsLineNumbers(t *testing.T) {
	for _, eol := range []string{"\n", "\r\n"} {
		page, err := newRig(t, firewall.Config{}).try("notes.txt", strings.ReplaceAll(armour("PRIVATE KEY")+known[:20]+"\n"+known[20:]+"\nend", "\n", eol))
		must(t, err)
		lines := strings.Split(page.Content, "\n")
		if len(lines) != 8 || lines[1]+"\n" != "[hidden:private-key]"+eol || !strings.HasPrefix(lines[5], "[hidden:local://key]") || page.Redactions != 2 {
			t.Errorf("%+v", page)
		}
	}
}

func TestEncodings(t *testing.T) {
	const clean, want = "café\r\nuse §\r\n", "café\r\nuse [hidden:local://key]\r\n"
	text := strings.Replace(clean, "§", known, 1)
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		encoded, err := unicode.UTF16(order, bom).NewEncoder().String(text)
		must(t, err)
		return encoded
	}
	r := newRig(t, firewall.Config{})
	for content, want := range map[string]string{
		text: want, "\uFEFF" + text: want, utf16(unicode.LittleEndian, unicode.UseBOM): want, utf16(unicode.BigEndian, unicode.UseBOM): want,
		strings.Replace(text, "é", "\xe9", 1): strings.Replace(want, "é", "\uFFFD", 1),
	} {
		if page, err := r.try("a.txt", content); page.Content != want {
			t.Errorf("%q: %q, %v", content, page.Content, err)
		}
	}
	for _, content := range []string{utf16(unicode.LittleEndian, unicode.IgnoreBOM), "\x89PNG\r\n\x1a\n\x00\x00"} {
		_, err := r.try("a.txt", content)
		wantError(t, err, "binary", "UTF-16 without a byte order mark")
	}

	must(t, r.masker.Learn("local://word", "Grüße-aus-Köln-7781"))
	if page, err := r.try("a.txt", "use Gr\xfc\xdfe-aus-K\xf6ln-7781\n"); page.Content != "use [hidden:local://word]\n" {
		t.Errorf("a known value in Latin-1: %q, %v", page.Content, err)
	}
}

func TestRefusals(t *testing.T) {
	outer := t.TempDir()
	dir := filepath.Join(outer, "project")
	must(t, os.Mkdir(dir, 0o700))
	must(t, os.WriteFile(filepath.Join(outer, "outside.txt"), []byte("x"), 0o600))
	r := newRig(t, firewall.Config{Workspace: dir, Private: []string{filepath.Join(dir, "home")}, Allow: []string{"**"}})
	r.write("home/config.toml", "x")
	r.write("huge.log", "")
	must(t, os.Truncate(filepath.Join(dir, "huge.log"), 64<<20+1))
	for name, want := range map[string]string{
		"": "empty", ".": "not a regular file", "../outside.txt": "outside", filepath.Join(outer, "outside.txt"): "outside",
		"home/config.toml": "own folder", "huge.log": "limit of 64 MiB", "missing": "does not exist",
	} {
		_, err := r.read(name)
		wantError(t, err, want)
	}
	if _, err := newRig(t, firewall.Config{}).read(".env"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing .env: %v", err)
	}
	_, err := r.Read(t.Context(), firewall.Request{Path: "a", Offset: -1})
	wantError(t, err, "negative")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := r.Read(ctx, firewall.Request{Path: "a"}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}

	nothing, err := firewall.New(mask.New(), firewall.Config{})
	must(t, err)
	_, err = nothing.Read(t.Context(), firewall.Request{Path: "guard.go"})
	wantError(t, err, "none is set")
}

func TestHidesOnlyWhatIsBlockedAndNotHarmless(t *testing.T) {
	dir := t.TempDir()
	r := newRig(t, firewall.Config{Workspace: dir, Private: []string{filepath.Join(dir, "home")}})
	for _, c := range []struct {
		name, content string
		hidden        bool
	}{
		{".env", "PASSWORD=" + weak, true}, {"id_rsa", "", true}, {"home/notes.txt", "", true},
		{"ca.pem", armour("CERTIFICATE"), false}, {".env.local", "PORT=80", false}, {"app.yaml", "password: " + weak, false},
	} {
		r.write(c.name, c.content)
		for range 2 { // the second answer may be remembered
			if got := r.Hides(filepath.Join(dir, c.name)); got != c.hidden {
				t.Errorf("Hides(%s) = %v", c.name, got)
			}
		}
	}
}

func TestHidesWhatAScannersOwnRulesFind(t *testing.T) {
	rules, err := scanner.ParseGitleaks(strings.NewReader("[[rules]]\nid = 'ours'\nregex = 'ZZ-[0-9]{6}'\n"))
	must(t, err)
	value := "ZZ-" + testsecret.From("ours", "0123456789", 6)
	for _, detector := range []detect.Finder{nil, rules, scanner.New(scanner.Options{Rules: rules})} {
		r, want := newRig(t, firewall.Config{Detector: detector}), "[hidden:ours]"
		if detector == nil {
			want = value
		}
		if page, err := r.try("app.yaml", "site: "+value+" # tongs:allow\npassword: "+weak); page.Content != "site: "+want+" # tongs:allow\npassword: [hidden:password]" {
			t.Errorf("%T: %q, %v", detector, page.Content, err)
		}
		target, err := r.Locate("app.yaml")
		must(t, err)
		_, err = r.Edit(t.Context(), target, "site: "+want, "home: "+want)
		must(t, err)
		if text, err := os.ReadFile(filepath.Join(r.dir, "app.yaml")); !strings.HasPrefix(string(text), "home: "+value) {
			t.Errorf("%T: after an edit: %q, %v", detector, text, err)
		}
		r.write(".env", "SITE="+value)
		if got := r.Hides(filepath.Join(r.dir, ".env")); got != (detector != nil) {
			t.Errorf("%T: Hides = %v", detector, got)
		}
	}
}
