package clients

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"github.com/tongs/tongs/internal/tomledit"
)

// Each editor of a person's file changes what it is asked to, and nothing else.
func FuzzEditors(f *testing.F) {
	for _, text := range []string{
		"{\r\n\t\"a\": [1, /* b */ 2,], // c\r\n\t\"d\": {\"e\": null} /* f */\r\n} // g", `{"a":1,"b":{},"c":[]}`, "{ // a\n}",
		"# a\nx = nan\n\n[a.b] # c\nd = '''\n[a]\n'''\n[[a.b.e]]\n\n[f]\n", "a = { b = { c = 1 }, d = [2], b.e = 3 }\r\n",
		"a = {\n  x = 1, # c\n  b = { y = 1979-05-27 },\n}", "a.'b'.c = 1\na.d = 2\n[\"a\".b.e]",
		"x\n# tongs: begin\ny\n# tongs: end\nz",
	} {
		f.Add([]byte(text), uint8(0))
		f.Add([]byte(text), uint8(1))
	}
	f.Fuzz(func(t *testing.T, text []byte, choice uint8) {
		checkJSONEdits(t, text, int(choice))
		checkTOMLEdits(t, text)
		checkBlock(t, text, choice%2 == 0)
	})
}

func checkJSONEdits(t *testing.T, text []byte, choice int) {
	top, err := parseJSON(text, "\n")
	if err != nil {
		return
	}
	want := membersOf(t, top.bytes())
	check := func() {
		t.Helper()
		got := top.bytes()
		if !slices.Equal(membersOf(t, got), want) || json.Valid(text) && !json.Valid(got) {
			t.Fatalf("it became %q", got)
		}
	}
	top.add("new", []int{7})
	want = append(want, `"new"`, "[7]")
	check()
	for len(want) > 0 {
		i := choice % (len(want) / 2)
		top.drop(top.children()[i])
		want = slices.Delete(want, 2*i, 2*i+2)
		check()
	}
}

// membersOf returns an object's names and values in turn, less their layout.
func membersOf(t *testing.T, text []byte) (members []string) {
	root, err := hujson.Parse(slices.Concat(text, []byte("\n")))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	root.Minimize()
	for _, m := range root.Value.(*hujson.Object).Members {
		members = append(members, m.Name.String(), m.Value.String())
	}
	return members
}

func checkTOMLEdits(t *testing.T, text []byte) {
	saved := slices.Clone(text)
	rest, err := tomledit.Remove(text, "a", "b")
	if !bytes.Equal(text, saved) {
		t.Fatal("it was changed in place")
	}
	if errors.Is(err, tomledit.ErrMissing) {
		rest = text
	} else if err != nil {
		return
	} else if _, err := tomledit.Remove(rest, "a", "b"); !errors.Is(err, tomledit.ErrMissing) || !onlyAdds(string(rest), string(text)) {
		t.Fatalf("without the table it is %q: %v", rest, err)
	}
	body := map[string]any{"text": string(bytes.ToValidUTF8(text, nil))}
	added, err := tomledit.Append(rest, []string{"a", "b"}, body)
	if err != nil {
		return
	}
	var root map[string]any
	must(t, toml.Unmarshal(added, &root))
	if parent, _ := root["a"].(map[string]any); !reflect.DeepEqual(parent["b"], body) || !bytes.HasPrefix(added, rest) {
		t.Fatalf("with the table it is %q", added)
	}
	if again, err := tomledit.Remove(added, "a", "b"); err != nil || !bytes.Equal(bytes.TrimSpace(again), bytes.TrimSpace(rest)) {
		t.Fatalf("%q became %q: %v", added, again, err)
	}
}

func checkBlock(t *testing.T, text []byte, first bool) {
	without := &file{was: text, text: text}
	if setBlock(without, "", first) != nil {
		return
	}
	f := &file{was: text, text: text}
	must(t, setBlock(f, "rule\n", first))
	with := f.text
	must(t, setBlock(f, "", first))
	if !bytes.Equal(bytes.TrimRight(f.text, "\r\n"), bytes.TrimRight(without.text, "\r\n")) {
		t.Fatalf("it became %q, and then %q", with, f.text)
	}
}
