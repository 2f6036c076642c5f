package mask

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tongs/tongs/internal/words"
)

// minLen is the length of the shortest value that is hidden. A number needs keyLen digits.
const minLen = 6

// minBinaryKey is the size of the smallest key that is looked for decoded.
const minBinaryKey = 16

// A value is a learned secret, and all the ways in which it is looked for.
type value struct {
	label     string
	text      string
	spellings []*spelling
	hasQuote  bool
	isWord    bool
	// holders counts the labels whose history has it. The masker's lock guards it.
	holders int
}

// stock are the passwords of images and tutorials. Each is a common word in output,
// and among anyone's first guesses.
var stock = strings.Fields(`
	postgres postgresql mariadb mongodb rabbitmq elastic clickhouse database docker
	password passwd secret example default changeme testing develop development localhost`)

// isTooWeak reports whether hiding s would spoil ordinary text, and give s away.
func isTooWeak(s string) bool {
	return len(s) < minLen || len(s) < keyLen && strings.Trim(s, "0123456789") == "" || slices.Contains(stock, s)
}

// isWord reports whether s is one ordinary word or identifier. Capitals, digits or length make a password of it.
func isWord(s string) bool {
	return len(s) <= 14 && strings.Trim(s, "abcdefghijklmnopqrstuvwxyz_-") == "" && words.Ordinary(s)
}

// isOwnName reports whether a password is a word that also names its URL's user or database.
func isOwnName(password, url string) bool {
	url, _, _ = strings.Cut(url, "?")
	return (strings.Contains(url, "://"+password+":") || strings.HasSuffix(url, "/"+password)) && words.Ordinary(password)
}

func newValue(label, text string) *value {
	v := &value{label: label, text: text, hasQuote: strings.Contains(text, `"`), isWord: isWord(text)}
	if len(text) <= lookahead {
		v.addExactly(text)
	}
	// Base64 of a text is cut as that text, whose encodings then find it too.
	decoded := decode(text)
	if plain := strings.TrimSpace(decoded); isText(plain) && !isTooWeak(plain) {
		v.addParts(plain)
		v.addWhole(text)
	} else if v.addParts(text); len(decoded) >= minBinaryKey && len(text) <= maxNested && strings.ContainsAny(text, "+/=") {
		v.addExactly(decoded)
		v.spellings = append(v.spellings, (&spelling{v, decoded, []extent{{0, len(decoded)}}, asText}).inHex())
	}
	return v
}

func (v *value) addParts(text string) {
	covered, structured := 0, false
	for _, p := range withoutCopies(split(part{text: text, secret: true})) {
		var pieces []extent
		if !p.uncut {
			pieces = cut(p.text)
		}
		switch structured = structured || p.text != text; {
		case len(pieces) > 0:
			v.add(p.text, pieces, asText)
		case p.secret && p.text != text && !isTooWeak(p.text) && !isOwnName(p.text, text):
			v.addWhole(p.text)
			covered += len(p.text)
		}
		for _, piece := range pieces {
			covered += piece.end - piece.start
		}
	}
	// What the pieces leave out, such as the words of a passphrase, may be secret too.
	if covered == 0 || !structured && 2*covered < len(text) && len(text) <= 2*maxPiece {
		v.addWhole(text)
	}
}

func (v *value) add(s string, pieces []extent, k kind) {
	v.spellings = append(append(v.spellings, encodings(v, s, pieces)...), &spelling{v, s, pieces, k})
}

func (v *value) addExactly(s string) {
	v.spellings = append(v.spellings, &spelling{v, s, []extent{{0, len(s)}}, exactly})
}

// addWhole is for a text too weak to cut, of which only the whole is matched, or
// long stretches if it is very long.
func (v *value) addWhole(s string) {
	n := max(len(s)/maxPiece, 1)
	pieces := make([]extent, n)
	for i := range pieces {
		pieces[i] = extent{i * len(s) / n, (i + 1) * len(s) / n}
	}
	alnum := countAlnum(s)
	mixed := strings.ContainsAny(s, "0123456789") && strings.ContainsFunc(s, unicode.IsLetter)
	switch {
	case alnum >= 2*keyLen && 2*alnum >= len(s):
		v.add(s, pieces, asText)
		return
	case alnum >= keyLen && (mixed || !words.Ordinary(s) && strings.ToLower(s) != s):
		v.add(s, pieces, asWord)
	default: // its letters alone may be an ordinary word
		v.spellings = append(v.spellings, encodings(v, s, pieces)...)
	}
	for _, p := range pieces {
		for _, escaped := range escapings(s[p.start:p.end]) {
			if escaped != v.text {
				v.addExactly(escaped)
			}
		}
	}
}

func countAlnum(s string) (n int) {
	for start, end := range words.Runs(s) {
		n += end - start
	}
	return n
}
