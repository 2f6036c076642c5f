package tomledit

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
)

type service struct {
	Secret  string            `toml:"secret,omitempty"`
	Headers map[string]string `toml:"headers,omitempty"`
	Allow   []string          `toml:"allow,omitempty"`
}

// lineEndings runs check with each way to end a line.
func lineEndings(check func(convert func(string) string)) {
	for _, newline := range []string{"\n", "\r\n"} {
		check(strings.NewReplacer("\n", newline).Replace)
	}
}

func TestAppend(t *testing.T) {
	body := service{"local://a", map[string]string{"X-Key": "{{local://a}}", "a b": `say "hi"`}, []string{"GET /**", ""}}
	const section = `[s."a.b"]
secret = "local://a"
headers = {X-Key = "{{local://a}}", "a b" = 'say "hi"'}
allow = ["GET /**", ""]
`
	if got, err := Append(nil, []string{"s", "a.b"}, body); err != nil || string(got) != section {
		t.Errorf("to no file: %v\n%s", err, got)
	}
	for doc, gap := range map[string]string{
		"# mine\n":               "\n",
		"x = nan\n\n":            "",
		"[s.z] # z\nx = 1 # end": "\n\n",
		"s.a.b = 1\n":            "\n",
		"[s]\nz = {}\n[[t]]\n":   "\n",
	} {
		lineEndings(func(convert func(string) string) {
			got, err := Append([]byte(convert(doc)), []string{"s", "a.b"}, body)
			if want := convert(doc + gap + section); err != nil || string(got) != want {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		})
	}
}

func TestAppendRefuses(t *testing.T) {
	for doc, says := range map[string]string{
		"[s.a]":         "[s.a] already exists",
		"[s.'a'.b]":     "[s.a] already exists",
		"s.a.x = 1":     "[s.a] already exists",
		"[s]\na = 1":    "[s.a] already exists",
		"s = {z = {}}":  "by hand",
		"s = 1":         "by hand",
		"[[s]]":         "by hand",
		"\nx = hunter2": "line 2 is not valid TOML",
	} {
		got, err := Append([]byte(doc), []string{"s", "a"}, service{})
		if got != nil || !strings.HasSuffix(fmt.Sprint(err), says) || errors.Is(err, ErrExists) != strings.Contains(says, "exists") {
			t.Errorf("%q gave %q, %v; want an error that says %q", doc, got, err, says)
		}
	}
	if got, err := Append(nil, []string{"s"}, "no table"); err == nil {
		t.Errorf("a string became %q", got)
	}
}

func TestRemove(t *testing.T) {
	for name, c := range map[string]struct{ doc, want string }{
		"only":       {"[s.a]\nx = 1", ""},
		"first":      {"[s.a]\n\n[s.ab]\n", "[s.ab]\n"},
		"middle":     {"[r]\n\n  [ s . \"a\" ] # a\n  x = 1\n\n[t]\n", "[r]\n\n[t]\n"},
		"comments":   {"# top\n[s.a]\n# inside\nx = 1 # beside\n\n# about t\n[t]\n", "# top\n\n# about t\n[t]\n"},
		"scattered":  {"[s.a.b]\nx = 1\n[t]\n[[s.a.c]]\n[[s.a.c]]\n[u]\n[s.a]\n", "[t]\n[u]\n"},
		"long value": {"[s.a]\nx = '''\n[t]\n'''\ny = [\n  1, # one\n]\n[t]\n", "[t]\n"},
		"look-alike": {"x = '''\n[s.a]\n'''\n[s.a]\n[t.s.a]\n['s.a']\n", "x = '''\n[s.a]\n'''\n[t.s.a]\n['s.a']\n"},
		"dotted":     {"s.a.x = 1\ns.b.x = nan # b\ns.a.y = 2\n", "s.b.x = nan # b\n"},
		"in parent":  {"[s]\na = { x = 1 } # a\nb = {}\n", "[s]\nb = {}\n"},
		"braces":     {"s = { a.x = 1, b = 2, a.y = { z = ',' } } # s\n", "s = { b = 2 } # s\n"},
		"emptied":    {"s = {a = {}}\n", "s = {}\n"},
		"long brace": {"s = {\n  b = 1, # b\n  a = {},\n  c = 1,\n}\n", "s = {\n  b = 1, # b\n  c = 1,\n}\n"},
		"comma note": {"s = {\n  b = 1, # b,\n  a = {}\n}\n", "s = {\n  b = 1, # b,\n}\n"},
	} {
		lineEndings(func(convert func(string) string) {
			doc := []byte(convert(c.doc))
			if got, err := Remove(doc, "s", "a"); err != nil || string(got) != convert(c.want) {
				t.Errorf("%s: got %q, %v; want %q", name, got, err, convert(c.want))
			}
			if string(doc) != convert(c.doc) {
				t.Errorf("%s: the input changed", name)
			}
		})
	}
}

func TestRemoveRefuses(t *testing.T) {
	for doc, says := range map[string]string{
		"":                           "[s.a] does not exist",
		"# [s.a]\n[s.A]":             "[s.a] does not exist",
		"s.a = 1":                    "[s.a] does not exist",
		"[s.a]\n[s.a]":               "is not valid TOML",
		"s = { a = {} # a\n, b = 1}": "by hand",
	} {
		got, err := Remove([]byte(doc), "s", "a")
		if got != nil || !strings.HasSuffix(fmt.Sprint(err), says) || errors.Is(err, ErrMissing) != strings.Contains(says, "exist") {
			t.Errorf("%q gave %q, %v; want an error that says %q", doc, got, err, says)
		}
	}
	if _, err := Remove([]byte("x = 1")); err == nil {
		t.Error("removed a table with no name")
	}
}

func TestAnyTextIsAppendedAndRemovedWithoutATrace(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("'\"\\[].=#\r\n a"))))
	proptest.Check(t, func(t *rapid.T) {
		doc := rapid.SampledFrom([]string{"", "# mine\n", "[t]\r\nx = 1 # mine\r\n"}).Draw(t, "doc")
		name := text.Draw(t, "name")
		body := service{Secret: text.Draw(t, "secret"), Headers: rapid.MapOfN(text, text, 0, 3).Draw(t, "headers")}
		added, err := Append([]byte(doc), []string{"s", name}, body)
		if err != nil {
			t.Fatal(err)
		}
		var file struct{ S map[string]service }
		err = toml.Unmarshal(added, &file)
		if got := file.S[name]; err != nil || got.Secret != body.Secret || !maps.Equal(got.Headers, body.Headers) {
			t.Fatalf("%q decodes to %q, %v", added, file, err)
		}
		if removed, err := Remove(added, "s", name); err != nil || string(removed) != doc {
			t.Fatalf("removing from %q gave %q, %v", added, removed, err)
		}
	})
}
