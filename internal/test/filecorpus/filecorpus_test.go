package filecorpus

import (
	"encoding/json"
	"path"
	"reflect"
	"strings"
	"testing"
)

func TestLabelsMatchText(t *testing.T) {
	t.Run("tuning", func(t *testing.T) { checkLabels(t, Tuning("a"), 100, 60) })
	t.Run("held out", func(t *testing.T) { checkLabels(t, HeldOut("a"), 80, 50) })
}

func checkLabels(t *testing.T, files []File, minLeaky, minHarmless int) {
	seen := map[string]bool{}
	var leaky, harmless, secrets int
	for _, f := range files {
		if seen[f.Path] {
			t.Errorf("%s appears twice", f.Path)
		}
		seen[f.Path] = true
		if strings.ContainsAny(f.Text, "⟦⟧⟨⟩") {
			t.Errorf("%s has a broken marker", f.Path)
		}
		if ext := path.Ext(f.Path); (ext == ".json" || ext == ".ipynb" || ext == ".tfstate") && !json.Valid([]byte(f.Text)) {
			t.Errorf("%s is not JSON", f.Path)
		}
		if strings.HasPrefix(f.Path, "harmless") != (len(f.Secrets) == 0) {
			t.Errorf("%s is in the wrong family for its %d secrets", f.Path, len(f.Secrets))
		}
		lines := strings.Split(f.Text, "\n")
		for _, s := range f.Secrets {
			if s.Value == "" || !strings.Contains(strings.Join(lines[s.Line-1:s.EndLine], "\n"), s.Value) {
				t.Errorf("%s:%d lacks its secret", f.Path, s.Line)
			}
		}
		secrets += len(f.Secrets)
		if len(f.Secrets) == 0 {
			harmless++
		} else {
			leaky++
		}
	}
	t.Logf("%d secrets in %d files, and %d harmless files", secrets, leaky, harmless)
	if leaky < minLeaky || harmless < minHarmless {
		t.Error("part of the set did not load")
	}
}

func TestSeedDecidesValues(t *testing.T) {
	for _, set := range []func(string) []File{Tuning, HeldOut} {
		first := set("a")
		if !reflect.DeepEqual(first, set("a")) {
			t.Error("one seed gave two sets")
		}
		if reflect.DeepEqual(first, set("b")) {
			t.Error("two seeds gave one set")
		}
	}
}

func TestChecksum(t *testing.T) {
	// CRC32's standard check value, 0xCBF43926, in base 62.
	if got := checksum("123456789"); got != "3jZRME" {
		t.Errorf("checksum = %s", got)
	}
}

func TestBlockMovesLaterLines(t *testing.T) {
	f := fill("a.yaml", "key: |\n  ⟦pem⟧\npassword: ⟦weak⟧\n", "a")
	key, password := f.Secrets[0], f.Secrets[1]
	if key.Line != 2 || key.EndLine != 6 || !key.Vendor || password.Line != 7 || password.Vendor {
		t.Errorf("wrong labels: %+v", f.Secrets)
	}
	if n := strings.Count(f.Text, "\n  "); n != 5 {
		t.Errorf("%d of the key's 5 lines are indented", n)
	}
}
