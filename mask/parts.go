package mask

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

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

// placed finds a password in a URL or a DSN, after a name that announces one, or after a user's.
var placed = lazy(`(?:://|\A)[\w.%@+-]*:([^\s/]\S*)@(?:[a-z\[][\w.-]*(?:[:/(,]|\z)|\d+\.\d)|` +
	`[?&]\w*` + secretName + `=([^\s&#]+)|` +
	secretName + `["']?[ \t]*[:=][ \t]*(?:"([^"]*)"|'([^']*)'|([^\s;"']+))|` +
	`\A[a-z][a-z.@_-]{3,}:([^\s/]\S*)\z`)

const secretName = `(?i:pass(?:word|wd|phrase)?|pwd|secret|token|(?:api|access|secret)[_-]?key)`

// split returns the parts of a value, which is one if it has no structure.
func split(p part) (parts []part) {
	s := p.text
	if strings.IndexAny(s, "{[") == 0 && json.Valid([]byte(s)) {
		return splitJSON(s)
	}
	done := 0
	for _, groups := range placed().FindAllStringSubmatchIndex(s, -1) {
		i := 2 + slices.IndexFunc(groups[2:], func(at int) bool { return at >= 0 })
		text := s[groups[i]:groups[i+1]]
		if len(text) < minLen {
			continue
		}
		if plain, err := url.PathUnescape(text); err == nil && plain != text && strings.Contains(s, "://") {
			parts = append(parts, part{text: text, secret: true, uncut: true})
			text = plain
		}
		parts = append(append(parts, withoutPublic(part{text: s[done:groups[i]]})...), part{text: text, secret: true})
		done = groups[i+1]
	}
	if done == 0 {
		return withoutPublic(p)
	}
	return append(parts, withoutPublic(part{text: s[done:]})...)
}

// public matches what many secrets share.
var public = lazy(strings.Join([]string{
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

// lazy keeps a pattern's compilation out of every program's start.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
