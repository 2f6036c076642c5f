package scanner

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tongs/tongs/internal/words"
)

// fingerprints counts one file's secrets by all that goes into a fingerprint, to tell equals apart.
type fingerprints map[[16]byte]int

// next returns the fingerprint of the file's next secret. Only a value that nobody
// could guess goes into it: a new token in an old place is a new finding, but a
// weak password cannot be tested against a report.
func (seen *fingerprints) next(path, rule, name, prefix string, secret []byte) string {
	least := surprisesOfSecret
	if prefix != "" {
		least = surprisesOfToken
	}
	value := string(secret)
	if !unguessable(value, least) {
		value = ""
	}
	value = strings.Join(strings.Fields(value), "") // a key's line ends and indent may change
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", path, rule, name, value))
	if *seen == nil {
		*seen = fingerprints{}
	}
	kind := [16]byte(sum[:])
	(*seen)[kind]++
	sum = sha256.Sum256(fmt.Appendf(nil, "%x %d", kind, (*seen)[kind]))
	return "v1:" + hex.EncodeToString(sum[:12])
}

const (
	leastRandomRun = 20
	// How many of a run's characters must follow from nothing before them. A
	// vendor's token is random by its making, unless somebody typed it as a sample.
	surprisesOfSecret = 14
	surprisesOfToken  = 6
)

var undoDigits = strings.NewReplacer("0", "o", "1", "i", "3", "e", "4", "a", "5", "s", "7", "t")

// unguessable reports whether value holds a long run that is clearly random.
func unguessable(value string, least int) bool {
	apart := func(c rune) bool {
		return c >= utf8.RuneSelf || !words.IsAlnum(byte(c)) && !strings.ContainsRune("+/_-", c)
	}
	for run := range strings.FieldsFuncSeq(value, apart) {
		if len(run) < leastRandomRun {
			continue
		}
		run = run[:min(len(run), 256)]
		if plain, ok := decodeText(run); ok { // as in a Kubernetes Secret
			if unguessable(plain, least) {
				return true
			}
		} else if !words.Ordinary(run) && (least == surprisesOfToken || !isLeet(run)) && surprises(run) >= least {
			return true
		}
	}
	return false
}

// isLeet reports whether s is words with digits for letters.
func isLeet(s string) bool {
	return strings.Trim(strings.ToLower(s), "0123456789abcdef-") != "" && words.Ordinary(undoDigits.Replace(s))
}

// decodeText returns the text that s spells in hex or base64.
func decodeText(s string) (string, bool) {
	for _, decode := range []func(string) ([]byte, error){hex.DecodeString, base64.RawStdEncoding.DecodeString, base64.RawURLEncoding.DecodeString} {
		plain, err := decode(s)
		text := string(plain)
		if err == nil && utf8.ValidString(text) && !strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) && !unicode.IsSpace(c) }) {
			return text, true
		}
	}
	return "", false
}

// walks are the orders in which people run along the alphabet or a keyboard.
const walks = "abcdefghijklmnopqrstuvwxyz 01234567890 qwertyuiop asdfghjkl zxcvbnm 1qaz 2wsx 3edc 4rfv 5tgb 6yhn 7ujm"

// surprises counts the characters that are not in a word, a walk or a repetition.
func surprises(s string) (n int) {
	expected := make([]bool, len(s))
	for start, end := range words.All(s) {
		for i := start + 1; i < end && end-start > 3; i++ {
			expected[i] = true
		}
	}
	s = strings.ToLower(s)
	for i := 1; i < len(s); i++ {
		walked := strings.Contains(walks, s[i-1:i+1]) || strings.Contains(walks, string([]byte{s[i], s[i-1]}))
		if !expected[i] && !walked && s[i] != s[i-1] && !strings.Contains(s[:i], s[i-1:i+1]) {
			n++
		}
	}
	return n
}
