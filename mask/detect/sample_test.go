package detect

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
)

// A sample describes a format apart from its rule, as its source does. In a shape,
// {hex:32} stands for 32 characters of that alphabet, and « » enclose the secret
// if it is not the whole.
type sample struct {
	rule string
	// source is where the format is confirmed.
	source string
	shapes []string
	// misses are shapes that come close, and that the rule must leave alone.
	misses []string
	// finish, if set, completes a filled shape, as with a checksum. Misses go without.
	finish func(string) string
}

var alphabets = map[string]string{
	"alnum": testsecret.Alnum, "hex": testsecret.Hex, "HEX": "0123456789ABCDEF", "digit": "0123456789",
	"alpha": testsecret.Alnum[:52], "lower": testsecret.Alnum[26:], "UPPER": testsecret.Alnum[:26] + "0123456789",
	"b32": testsecret.Alnum[:26] + "234567", "b64": testsecret.Alnum + "+/", "url": testsecret.Alnum + "-_",
}

var hole = regexp.MustCompile(`\{(\w+):(\d+)\}`)

func fill(shape string, seed int) string {
	return hole.ReplaceAllStringFunc(shape, func(h string) string {
		parts := hole.FindStringSubmatch(h)
		n, _ := strconv.Atoi(parts[2])
		seed += 1000
		return testsecret.From(fmt.Sprint(shape, seed), alphabets[parts[1]], n)
	})
}

// make returns a text and the secret in it.
func (s sample) make(shape string, seed int) (text, secret string) {
	text = fill(shape, seed)
	if s.finish != nil {
		text = s.finish(text)
	}
	secret = text
	if _, rest, marked := strings.Cut(text, "«"); marked {
		secret, _, _ = strings.Cut(rest, "»")
	}
	return strings.NewReplacer("«", "", "»", "").Replace(text), secret
}

// checkSamples holds each of rules to its sample, in the company of all the others.
func checkSamples(t *testing.T, rules []Rule, samples []sample) {
	t.Helper()
	if _, err := New(rules...); err != nil {
		t.Fatal(err)
	}
	for _, rule := range rules {
		i := slices.IndexFunc(samples, func(s sample) bool { return s.rule == rule.ID })
		if i < 0 || samples[i].source == "" || len(samples[i].shapes) == 0 || len(samples[i].misses) == 0 {
			t.Errorf("%s needs a sample with a source, a shape and a near miss", rule.ID)
			continue
		}
		t.Run(rule.ID, samples[i].check)
	}
}

func (s sample) check(t *testing.T) {
	frames := []string{"%s", "use %s here\n", `{"a":"one\n%s\ntwo"}`, "x='%s'\r\n", "\x1b[31m%s\x1b[0m"}
	for seed := range 4 * len(frames) {
		frame := frames[seed%len(frames)]
		for _, shape := range s.shapes {
			text, secret := s.make(shape, seed)
			text = fmt.Sprintf(frame, text)
			found := Default().Find([]byte(text))
			if len(found) != 1 || found[0].Rule.ID != s.rule || text[found[0].Start:found[0].End] != secret {
				t.Fatalf("in %q, found %s", text, describe(text, found))
			}
		}
		for _, miss := range s.misses {
			text := fmt.Sprintf(frame, fill(miss, seed))
			if found := Default().Find([]byte(text)); slices.ContainsFunc(found, func(m Match) bool { return m.Rule.ID == s.rule }) {
				t.Fatalf("in the near miss %q, found %s", text, describe(text, found))
			}
		}
	}
}

func describe(text string, found []Match) (out []string) {
	for _, m := range found {
		out = append(out, m.Rule.ID+" "+text[m.Start:m.End])
	}
	return out
}
