package local

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/resolver"
)

// seededKey spells an age key that depends only on seed. age makes keys only at
// random or from their Bech32 text, whose checksum BIP 173 defines.
func seededKey(seed string) string {
	const prefix, alphabet = "age-secret-key-", "qpzry9x8gf2tvdw0s3jn54khce6mua7l"
	body := testsecret.From(seed, alphabet, 51) + "q"
	sum := 1
	add := func(value int) {
		top := sum >> 25
		sum = (sum&0x1ffffff)<<5 ^ value
		for i, g := range []int{0x3b6a57b2, 0x26508e6d, 0x1ea119fa, 0x3d4233dd, 0x2a1462b3} {
			sum ^= g * (top >> i & 1)
		}
	}
	for _, c := range prefix + "\x00" {
		add(int(c >> 5))
	}
	for _, c := range prefix {
		add(int(c & 31))
	}
	for _, c := range body + "qqqqqq" {
		add(strings.IndexRune(alphabet, c))
	}
	text := []byte(prefix + "1" + body)
	for shift := 25; shift >= 0; shift -= 5 {
		text = append(text, alphabet[(sum^1)>>shift&31])
	}
	return strings.ToUpper(string(text))
}

var sampleSecrets = map[string]string{
	"github":      testsecret.New("sample"),
	"team/db/url": "two\r\nlines \n",
	"binär":       "\x00\xff\xfe",
}

// sample returns a copy of the committed store, which must never be rewritten.
func sample(t *testing.T) *Store {
	t.Helper()
	data, err := os.ReadFile("testdata/format1.store")
	must(t, err)
	s := (&fakeKeyring{}).store(t.TempDir(), Auto)
	must(t, os.WriteFile(s.path(storeFile), data, 0o600))
	must(t, os.WriteFile(s.path(keyFile), []byte(seededKey("format 1")+"\n"), 0o600))
	must(t, os.WriteFile(s.path(lockFile), nil, 0o600))
	return s
}

func TestFormat1Opens(t *testing.T) {
	wantContents(t, sample(t), sampleSecrets)
}

func TestKeyFileAsPeopleSaveIt(t *testing.T) {
	text := seededKey("format 1")
	for _, saved := range []string{text, text + "\r\n", "# laptop\n\n" + text + "\n\n", " " + text + " \n"} {
		s := sample(t)
		must(t, os.WriteFile(s.path(keyFile), []byte(saved), 0o600))
		wantContents(t, s, sampleSecrets)
	}
}

// wantRefusal checks that every method says why, and that none changes a file.
func wantRefusal(t *testing.T, s *Store, says string) {
	t.Helper()
	before := files(t, s.dir)
	_, resolveErr := s.Resolve(t.Context(), named("github"))
	_, checkErr := s.Check(t.Context())
	for _, err := range []error{
		resolveErr,
		checkErr,
		s.Store(t.Context(), named("new"), resolver.NewSecret("value")),
		s.Delete(t.Context(), named("github")),
	} {
		wantError(t, err, resolver.ErrUnavailable, says)
		if strings.Contains(fmt.Sprint(err), "AGE-SECRET") {
			t.Errorf("%q quotes a key", err)
		}
	}
	if diff := cmp.Diff(before, files(t, s.dir)); diff != "" {
		t.Errorf("files changed:\n%s", diff)
	}
}

func TestFaultsAreToldApartAndOverwriteNothing(t *testing.T) {
	replace := func(old, with string) func([]byte) []byte {
		return func(data []byte) []byte { return bytes.Replace(data, []byte(old), []byte(with), 1) }
	}
	forge := func(data []byte) []byte {
		rest := bytes.SplitN(data, []byte(" "), 4)[3]
		rest[len(rest)-1] ^= 1
		return fmt.Appendf(nil, "tongs-store 1 %s %s", digest(rest), rest)
	}
	for _, c := range []struct {
		name, file string
		edit       func([]byte) []byte // nil removes the file
		says       string
	}{
		{"empty", storeFile, func([]byte) []byte { return nil }, "is corrupt"},
		{"line endings", storeFile, replace("\n", "\r\n"), "is corrupt"},
		{"other storage", storeFile, replace(" file ", " keyring "), "is corrupt"},
		{"altered under a new checksum", storeFile, forge, "is corrupt"},
		{"newer", storeFile, replace("store 1 ", "store 2 "), "has format 2"},
		{"wrong key", keyFile, func([]byte) []byte { return []byte(seededKey("other")) }, "wrong key"},
		{"cut key", keyFile, func(data []byte) []byte { return data[:60] }, "is damaged"},
		{"no key", keyFile, nil, "key is missing"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := sample(t)
			if c.edit == nil {
				must(t, os.Remove(s.path(c.file)))
			} else {
				must(t, os.WriteFile(s.path(c.file), c.edit(files(t, s.dir)[c.file]), 0o600))
			}
			wantRefusal(t, s, c.says)
		})
	}
}

func TestEveryCutAndFlipIsNoticedWithoutTheKey(t *testing.T) {
	data := files(t, sample(t).dir)[storeFile]
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{data[:i], flipped} {
			if _, err := parseEnvelope(damaged); err == nil {
				t.Errorf("damage at byte %d went unnoticed", i)
			}
		}
	}
}
