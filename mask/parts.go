package mask

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tongs/tongs/internal/lazy"
	"github.com/tongs/tongs/internal/words"
	"github.com/tongs/tongs/mask/detect"
)

// A part is a stretch of a value that may turn up alone, such as the password in
// a URL. Parts do not overlap: two cuts of the same bytes would let a guesser
// slide from a piece of one to a piece of the other.
type part struct {
	text string
	// secret tells that its place makes it a secret, however weak it looks.
	secret bool
	// uncut tells that it spells another part, and is matched only whole.
	uncut bool
}

// places have a password as their first group that matches. Where two overlap, the earlier counts.
var places = []func() *regexp.Regexp{
	lazy.Regexp(`\Ajdbc:oracle:\w+:[^\s/@]+/"?(\S+?)"?@[^@]*\z`),
	// A URL. People leave / ? and @ unescaped in its password, so that ends at the last @ before any options.
	lazy.Regexp(`://[\w.%@+$-]*:([^\s/]\S*?)@[^\s@]*?(?:[?;]\w+=|\s|\z)`),
	lazy.Regexp(`\A[\w.%@+-]*:([^\s/]\S*)@(?:[[:alpha:]\[/][\w.-]*(?:[:/(,?]|\z)|\d+\.\d)`), // the same without a scheme
	lazy.Regexp(`[?&]\w*` + secretName + `=([^\s&]+)`),
	lazy.Regexp(secretName + `["']?[ \t]*[:=][ \t]*(?:"((?:[^"\\]|\\.|"")*)"|'((?:[^'\\]|\\.|'')*)'|\{((?:[^}]|\}\})*)\})`),
	// A list of settings, parted by spaces, commas or semicolons. A value ends where the next name starts.
	lazy.Regexp(secretName + `[ \t]*=[ \t]*(\S.*?)(?:[;,] *[[:alpha:]][\w.-]*(?: (?:[A-Z]\w*|id|catalog|source|timeout|security))*=| +\w+=)`),
	lazy.Regexp(`[;, ] *\w*` + secretName + `[ \t]*=[ \t]*([^\s;].*?);?\r?(?:\n|\z)`),
	lazy.Regexp(secretName + `["']?[ \t]*[:=][ \t]*([^\s;"']+)`),
	lazy.Regexp(`\A[a-z][a-z.@_-]{3,}:([^\s/]\S*)\z`), // a login
}

const secretName = `(?i:pass(?:word|wd|phrase)?|pwd|secret|token|(?:api|access|account|secret)[_-]?key)`

// passwordsIn returns where the passwords in a connection string or the like stand, in order.
func passwordsIn(s string) (found []extent) {
	if !strings.ContainsAny(s, ":=") {
		return nil
	}
	for _, place := range places {
		earlier := found
		for _, groups := range place().FindAllStringSubmatchIndex(s, -1) {
			i := 2 + slices.IndexFunc(groups[2:], func(at int) bool { return at >= 0 })
			next := sort.Search(len(earlier), func(n int) bool { return earlier[n].end > groups[i] })
			if next == len(earlier) || earlier[next].start >= groups[i+1] {
				found = append(found, extent{groups[i], groups[i+1]})
			}
		}
		slices.SortFunc(found, func(a, b extent) int { return a.start - b.start })
	}
	return found
}

// split returns the parts of a value, which is one if it has no structure.
func split(p part) (parts []part) {
	s := p.text
	if strings.IndexAny(s, "{[") == 0 && json.Valid([]byte(s)) {
		return splitJSON(s)
	}
	if len(s) > largeBinary && !utf8.ValidString(s) && strings.Contains(s, "\x00") { // without one, it is a text in another charset
		return splitBinary(s)
	}
	done := 0
	for _, e := range passwordsIn(s) {
		text := s[e.start:e.end]
		if len(text) < minLen {
			continue
		}
		if plain, err := url.PathUnescape(text); err == nil && plain != text && strings.Contains(s, "://") {
			parts = append(parts, part{text: text, secret: true, uncut: true})
			text = plain
		}
		parts = append(append(parts, withoutPublic(part{text: s[done:e.start]})...), part{text: text, secret: true})
		done = e.end
	}
	if done == 0 {
		return withoutPublic(p)
	}
	return append(parts, withoutPublic(part{text: s[done:]})...)
}

// largeBinary is the size from which only the texts within a binary value are searched for structure.
const largeBinary = 64 << 10

func splitBinary(s string) (parts []part) {
	done := 0
	for start := 0; start < len(s); start++ {
		end := start + textLen(s[start:])
		if end-start >= 2*minLen {
			if inner := split(part{text: s[start:end]}); len(inner) != 1 || inner[0].text != s[start:end] {
				parts, done = append(append(parts, part{text: s[done:start]}), inner...), end
			}
		}
		start = end
	}
	return append(parts, part{text: s[done:]})
}

// textLen measures the text that s starts with. It is UTF-8 up to a name's colon or equals
// sign, which noise seldom has. The value after that may be in another charset.
func textLen(s string) (n int) {
	named := false
	for i, c := range s {
		switch {
		case c == utf8.RuneError && named:
			continue
		case c == utf8.RuneError || unicode.IsControl(c) && c != '\n' && c != '\r' && c != '\t':
			return n
		}
		n, named = i+utf8.RuneLen(c), named || i >= len("pwd") && (c == ':' || c == '=')
	}
	return n
}

// decode returns what s is the base64 of, in any of its alphabets, or "".
func decode(s string) string {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(strings.TrimRight(s, "=")))
	if err != nil {
		return ""
	}
	return string(decoded)
}

func isText(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(c rune) bool { return !unicode.IsPrint(c) && !unicode.IsSpace(c) })
}

// public matches what many secrets share.
var public = lazy.Regexp(strings.Join([]string{
	`\s*-----[A-Z0-9 ]+-----\s*`,                            // PEM armour
	`\A(?i:bearer|basic|token) `,                            // an Authorization header's scheme
	`\A[a-z][a-z0-9+]*://(?:[\w.:-]+(?:/|\z))?`,             // a URL's scheme and host
	`\A@[\w.:,-]+`,                                          // the host after a password
	`\beyJ[\w-]+\.eyJ`,                                      // a JWT's header
	`MI[\w+/]{4}IBADANBgkqhkiG9w0BAQEFAASC`,                 // PKCS #8 for RSA
	`MI[\w+/]{2}AgEAMB[\w+/]GByqGSM49AgEG(?:CCqGSM49AwEH)?`, // and for elliptic curves
	`MC4CAQAwBQYDK2V[uw]BCIEI`,
	anyAlignment("\x00\x00\x00\x13ecdsa-sha2-nistp256\x00\x00\x00\x08nistp256\x00\x00\x00"),
	anyAlignment("\x00\x00\x00\x0bssh-ed25519\x00\x00\x00 "),
	anyAlignment("\x00\x00\x00\x07ssh-rsa\x00\x00\x00\x03\x01\x00\x01\x00\x00"),
	`b3BlbnNzaC1rZXktdjEAAAAA(?:BG5vbmUAAAAEbm9uZQ)?`, // OpenSSH
}, "|"))

// mayHavePublic is false for most tokens, and spares them [public], which is slow.
func mayHavePublic(s string) bool {
	return strings.ContainsAny(s, " \t\r\n:@") ||
		slices.ContainsFunc([]string{"-----", "eyJ", "MI", "MC4C", "AAA"}, func(sign string) bool { return strings.Contains(s, sign) })
}

// anyAlignment matches the base64 of a key's type, wherever it starts and is wrapped.
func anyAlignment(s string) string {
	var patterns []string
	for _, encoded := range (&spelling{text: s, pieces: []extent{{0, len(s)}}}).inBase64() {
		core := encoded.text[encoded.pieces[0].start:encoded.pieces[0].end]
		patterns = append(patterns, strings.Join(strings.Split(core, ""), `\s*`))
	}
	return strings.Join(patterns, "|")
}

// withoutCopies drops the cut of a part that is base64 around another, as a Docker
// login is. The other's pieces find it.
func withoutCopies(parts []part) []part {
	for i, p := range parts[:min(len(parts), 100)] {
		if decoded, err := base64.StdEncoding.DecodeString(p.text); err == nil {
			parts[i].uncut = p.uncut || slices.ContainsFunc(parts, func(inner part) bool {
				return inner.secret && len(inner.text) >= minLen && strings.Contains(string(decoded), inner.text)
			})
		}
	}
	return parts
}

// isSecretUnder reports whether a string of a JSON secret is one in itself.
func isSecretUnder(key, text string) bool {
	member, _ := json.Marshal(map[string]string{key: text}) // strings always encode
	return len(detect.Default().FindInFile(detect.File{Path: "a.json", Wary: true}, member)) > 0 ||
		len(text) >= keyLen && countAlnum(text) == len(text) && strings.ToLower(text) != text && !words.Ordinary(text)
}

// withoutPublic returns what stands around the public structure in p.
func withoutPublic(p part) (parts []part) {
	if !mayHavePublic(p.text) {
		return []part{p}
	}
	rest := public().Split(p.text, -1)
	for _, text := range rest {
		parts = append(parts, part{text: text, secret: p.secret && len(rest) == 1})
	}
	return parts
}

// splitJSON returns the parts of each string in a document. Keys are no secret.
func splitJSON(document string) (parts []part) {
	decoder := json.NewDecoder(strings.NewReader(document))
	for key := ""; ; {
		token, err := decoder.Token()
		if err != nil {
			return parts
		}
		text, ok := token.(string)
		switch {
		case ok && strings.HasPrefix(strings.TrimSpace(document[decoder.InputOffset():]), ":"):
			key = text
		case ok:
			parts = append(parts, split(part{text: strings.TrimSpace(text), secret: isSecretUnder(key, text)})...)
		}
	}
}
