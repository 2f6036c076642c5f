package found

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tongs/tongs/internal/jsonmap"
	"github.com/tongs/tongs/internal/lazy"
)

// This file reads JSON by its structure: what an object says of its members overrules their names.

// maxPath bounds the keys of a path, so that deep nesting costs no more than linear time.
const maxPath = 32

// maxKey bounds a key, which is read again for each value under it.
const maxKey = 512

// shortened keeps both ends of a long key, as a mark may name either.
func shortened(key string) string {
	if len(key) <= maxKey {
		return key
	}
	return key[:maxKey/2] + key[len(key)-maxKey/2:]
}

// A token is a key, string, number or truth value in a JSON text.
type token struct {
	start, end int // with its quotes
	// key is that of the member which the token names or stands in. A list adds none.
	key   string
	isKey bool
	in    *object
}

// An object is what the members of a JSON object tell of each other.
type object struct {
	parent *object
	key    string // in the parent
	// name is that of a pair such as {"name": "A", "value": "…"}.
	name       string
	pair       []string // each member that may be the name
	saysSecret bool
	isPage     bool
	// isStored tells that it may describe a stored object, and inBucket that it does.
	isStored, inBucket bool
}

// tokens returns all of them at once, and so with their objects complete.
func tokens(text string) []token {
	return slices.AppendSeq(make([]token, 0, min(strings.Count(text, `"`)*2/3, 1<<18)), eachToken(text))
}

// eachToken needs no valid JSON, so that neither a cut end nor text around it hides a field.
func eachToken(text string) iter.Seq[token] {
	return func(yield func(token) bool) {
		in, key := new(object), ""
		for at := 0; at < len(text); at++ {
			switch c := text[at]; {
			case c == '{':
				in, key = &object{parent: in, key: key}, ""
			case c == '}' && in.parent != nil:
				in, key = in.parent, in.key
			case c == '"' || isWordByte(c):
				t := token{start: at, end: at + tokenLen(text[at:]), key: key, in: in}
				if t.isKey = c == '"' && startsWithColon(text[t.end:]); t.isKey {
					key = shortened(t.text(text))
					t.key = key
				} else {
					in.note(t, text)
				}
				if at = t.end - 1; !yield(t) {
					return
				}
			}
		}
	}
}

func startsWithColon(text string) bool {
	for i := range len(text) {
		if c := text[i]; c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return c == ':'
		}
	}
	return false
}

// tokenLen measures the string or word that text starts with, or else is 1.
func tokenLen(text string) int {
	n := 1
	if text[0] == '"' {
		return jsonmap.StringLen(text)
	}
	for isWordByte(text[0]) && n < len(text) && isWordByte(text[n]) {
		n++
	}
	return n
}

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '+' || c == '.'
}

// text returns what t stands for in its document.
func (t token) text(document string) string {
	raw := document[t.start:t.end]
	if strings.IndexByte(raw, '\\') >= 0 {
		if text, ok := jsonmap.Unquote(raw); ok {
			return text
		}
	}
	return strings.Trim(raw, `"`)
}

// path returns the keys that lead to t.
func (t token) path() (keys []string) {
	for key, in := t.key, t.in; in.parent != nil && len(keys) < maxPath; key, in = in.key, in.parent {
		keys = append(keys, key)
	}
	slices.Reverse(keys)
	return keys
}

// fold makes has_more and hasMore the same.
func fold(name string) string { return string(appendFolded(nil, name)) }

func appendFolded(folded []byte, name string) []byte {
	for _, c := range name {
		if c != '_' && c != '-' {
			folded = utf8.AppendRune(folded, unicode.ToLower(c))
		}
	}
	return folded
}

// note takes in a member's value.
func (o *object) note(t token, document string) {
	if t.key == "" || !startsFact[t.key[0]|0x20] { // spares most keys the folding
		return
	}
	value := strings.Trim(document[t.start:t.end], `"`)
	switch string(appendFolded(make([]byte, 0, 32), t.key)) {
	case "name", "key":
		if o.name = value; document[t.start] == '"' && len(o.pair) < 4 && (strings.EqualFold(t.key, "name") || strings.EqualFold(t.key, "key")) {
			o.pair = append(o.pair, shortened(t.text(document)))
		}
	case "type":
		o.saysSecret = o.saysSecret || secretType().MatchString(value)
	case "secret", "issecret", "sensitive", "issensitive", "masked", "secured":
		o.saysSecret = o.saysSecret || value == "true"
	case "hasmore", "hasnext", "hasnextpage", "istruncated":
		o.isPage = true
	case "etag", "size", "contenttype", "storageclass":
		o.isStored = true
	case "bucket", "bucketname":
		o.inBucket = true
	}
}

var startsFact = [256]bool{'n': true, 'k': true, 't': true, 's': true, 'i': true, 'm': true, 'h': true, 'e': true, 'c': true, 'b': true, '-': true, '_' | 0x20: true}

var secretType = lazy.Regexp(`(?i)\A(?:secret(?:_?text)?|secure_?string|encrypted|sensitive|concealed|password)\z`)

// isSecret reports whether t is a secret by what stands around it.
func (t token) isSecret() bool {
	if t.isKey {
		return false
	}
	if namesCodes(t.key) {
		return true
	}
	// A secret value may have parts, as a Terraform output has.
	for depth, key, in := 0, t.key, t.in; in != nil && depth < maxPath; depth, key, in = depth+1, in.key, in.parent {
		if in.saysSecret && strings.EqualFold(key, "value") {
			return true
		}
	}
	return false
}

func namesCodes(key string) bool {
	switch string(appendFolded(make([]byte, 0, 32), key)) {
	case "recoverycode", "recoverycodes", "backupcodes", "scratchcodes":
		return true
	}
	return false
}

// replaceMarked hides what [token.isSecret] takes. Most texts have none of its keys, and are not parsed.
func replaceMarked(text string, hide func(name, value string) string) string {
	if !strings.Contains(text, `\u00`) && !hasMarkedKey(text) {
		return text
	}
	return replaceTokens(text, token.isSecret, hide)
}

func hasMarkedKey(text string) bool {
	for before := range strings.SplitSeq(text, ":") {
		for len(before) > 0 && before[len(before)-1] <= ' ' {
			before = before[:len(before)-1]
		}
		// A key's end and length rule out most, with no folding.
		if n := len(before) - 1; n >= len("value") && before[n] == '"' && strings.IndexByte("esES_-", before[n-1]) >= 0 {
			key := before[strings.LastIndexByte(before[:n], '"')+1 : n]
			if strings.EqualFold(key, "value") || len(key) >= len("backupcodes") && namesCodes(key) {
				return true
			}
		}
	}
	return false
}

// ReplaceFields returns a JSON text with what hide makes of each string or number at a path that
// isSecret takes. A key is offered too, at the path of its member.
func ReplaceFields(text string, isSecret func(path []string, isKey bool) bool, hide func(name, value string) string) string {
	return replaceTokens(text, func(t token) bool { return isSecret(t.path(), t.isKey) }, hide)
}

func replaceTokens(text string, isSecret func(token) bool, hide func(name, value string) string) string {
	var out strings.Builder
	done := 0
	for _, t := range tokens(text) {
		if c := text[t.start]; c != '"' && !unicode.IsDigit(rune(c)) || !isSecret(t) {
			continue
		}
		value, name := t.text(text), t.key
		if t.isKey {
			name = t.in.key
		} else if fold(name) == "value" {
			name = cmp.Or(t.in.name, name)
		}
		if strings.Trim(value, "*•") == "" || strings.HasPrefix(value, markerStart) && marker().FindString(value) == value {
			continue
		}
		if hidden := hide(name, value); hidden != value {
			out.WriteString(text[done:t.start])
			out.Write(jsonmap.Quote(hidden))
			done = t.end
		}
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}
