package clients

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tailscale/hujson"
	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
)

// drawObject lays out the members k0, k1… in any way that JSON with comments allows.
func drawObject(t *rapid.T, least int) string {
	gap := func() string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{" ", "\n", "\r\n", "\t", "/* kept */", "// kept\n"}), 0, 3).Draw(t, "gap"), "")
	}
	var members []string
	for i := range rapid.IntRange(least, 3).Draw(t, "members") {
		members = append(members, fmt.Sprintf(`%s"k%d": %d%s`, gap(), i, i, gap()))
	}
	body := strings.Join(members, ",")
	if body != "" && rapid.Bool().Draw(t, "trailing comma") {
		body += ","
	}
	return gap() + "{" + body + gap() + "}" + gap()
}

func meaning(t *rapid.T, text []byte) (values map[string]int) {
	plain, err := hujson.Standardize(slices.Clone(text))
	if err != nil || json.Unmarshal(plain, &values) != nil {
		t.Fatalf("%q is not valid: %v", text, err)
	}
	return values
}

// edit changes a text, and checks that the same change to its meaning gives the new one.
func edit(t *rapid.T, text string, change func(node), model func(map[string]int)) string {
	top, err := parseJSON([]byte(text), "\n")
	if err != nil {
		t.Fatal(err)
	}
	want := meaning(t, []byte(text))
	change(top)
	model(want)
	got := top.bytes()
	if diff := cmp.Diff(want, meaning(t, got)); diff != "" {
		t.Fatalf("%q became %q: %s", text, got, diff)
	}
	if strings.Count(text, "kept") != strings.Count(string(got), "kept") || json.Valid([]byte(text)) && !json.Valid(got) {
		t.Fatalf("%q became %q", text, got)
	}
	return string(got)
}

func without(t *rapid.T, text, key string) string {
	return edit(t, text, func(top node) {
		child, _ := top.find(key)
		top.drop(child)
	}, func(values map[string]int) { delete(values, key) })
}

func TestDroppingUndoesAdding(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		text := drawObject(t, 0)
		added := edit(t, text, func(top node) { top.add("new", 7) }, func(values map[string]int) { values["new"] = 7 })
		if !onlyAdds(strings.Join(strings.Fields(text), ""), added) {
			t.Fatalf("%q became %q", text, added)
		}
		got := without(t, added, "new")
		if isBare := !strings.Contains(text, "k0"); isBare { // only an object with no members is laid out anew
			text, got = strings.Join(strings.Fields(text), ""), strings.Join(strings.Fields(got), "")
		}
		if got != text {
			t.Fatalf("%q became %q, and then %q", text, added, got)
		}
	})
}

func TestDroppingAnyMemberKeepsTheComments(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		text := drawObject(t, 1)
		without(t, text, fmt.Sprint("k", rapid.IntRange(0, strings.Count(text, `"k`)-1).Draw(t, "member")))
	})
}

func TestAdditionsFollowTheLayout(t *testing.T) {
	for text, want := range map[string]string{
		"{}":                              "{\n  \"b\": [\n    2\n  ]\n}",
		`{"a": 1}`:                        `{"a": 1, "b": [2]}`,
		"{\n\t\"a\": 1 // about a\n}":     "{\n\t\"a\": 1, // about a\n\t\"b\": [\n\t\t2\n\t]\n}",
		"{\n \"a\": 1,\n} // the end":     "{\n \"a\": 1,\n \"b\": [\n  2\n ],\n} // the end",
		`{"b": [ 2 ]}`:                    `{"b": [ 2 ]}`,
		"{\n \"b\": 0,\n \"\\u0062\": 1}": "{\n \"b\": 0,\n \"\\u0062\": [\n  2\n ]}",
	} {
		top, err := parseJSON([]byte(text), "\n")
		must(t, err)
		if set(top, "b", []int{2}); string(top.bytes()) != want {
			t.Errorf("%q became %q, want %q", text, top.bytes(), want)
		}
	}
}
