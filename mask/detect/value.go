package detect

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/tongs/tongs/internal/lazy"
)

// A value is a literal in a document, without its quotes.
type value struct {
	start, end int
	quoted     bool
	// doubtful tells that its place may as well hold something else.
	doubtful bool
}

// A lineState describes a line up to an offset.
type lineState struct {
	start, at int
	quote     byte // of the string that is open there
	depth     int  // of the brackets that are
}

// lineAt describes the line of text[at]. Rising offsets cost one pass in all.
func (d *document) lineAt(at int) lineState {
	l := d.line
	if at < l.at {
		l = lineState{start: max(at-d.reach(MaxMatch), 0), at: max(at-d.reach(MaxMatch), 0)}
	}
	if passed := d.text[min(l.at, at):at]; bytes.IndexByte(passed, '\n') >= 0 || bytes.IndexByte(passed, '\r') >= 0 {
		start := at
		for d.text[start-1] != '\n' && d.text[start-1] != '\r' {
			start--
		}
		l = lineState{start: start, at: start}
	}
	d.read += at - l.at
	for i, text := l.at, d.text[:at]; i < len(text); i++ {
		switch c := text[i]; {
		case !shapesLine[c]:
		case c == '\\' && i+1 < at && d.format != xml:
			i++
		case l.quote != 0:
			if c == l.quote {
				l.quote = 0
			}
		case c == '"' || c == '`' || c == '\'' && !splitsApostrophe(text, i):
			l.quote = c
		case c == '{' || c == '[':
			l.depth++
		case c == '}' || c == ']':
			l.depth--
		}
	}
	l.at = at
	if l.at >= d.line.at {
		d.line = l
	}
	return l
}

var shapesLine = [256]bool{'\\': true, '"': true, '`': true, '\'': true, '{': true, '[': true, '}': true, ']': true}

func splitsApostrophe(text []byte, i int) bool {
	return i > 1 && isLetter(text[i-1]) && isLetter(text[i-2])
}

func (d *document) has(at int, want string) bool {
	return at >= 0 && at+len(want) <= len(d.text) && string(d.text[at:at+len(want)]) == want
}

// skip returns the offset after the first of options that stands at text[at].
func (d *document) skip(at int, options ...string) (int, bool) {
	if at < 0 || at >= len(d.text) {
		return at, false
	}
	for _, option := range options {
		if d.text[at] == option[0] && d.has(at, option) {
			return at + len(option), true
		}
	}
	return at, false
}

// past returns the first offset from at whose byte is not in chars.
func (d *document) past(at int, chars string) int {
	for end := min(at+d.reach(MaxMatch), len(d.text)); at < end && strings.IndexByte(chars, d.text[at]) >= 0; d.read++ {
		at++
	}
	return at
}

// until returns the first offset from at whose byte is in chars, or ends a line.
func (d *document) until(at int, chars string) int {
	stops := [256]bool{'\r': true, '\n': true}
	for i := range len(chars) {
		stops[chars[i]] = true
	}
	end := at
	for last := min(at+d.reach(maxValue), len(d.text)); end < last && !stops[d.text[end]]; {
		end++
	}
	d.read += end - at
	return end
}

const (
	blanks = " \t"
	// maxValue is past the size of the largest secret, also in base64.
	maxValue = 2 << 20
)

var curlyQuotes = map[string]string{"“": "”", "‘": "’"}

// quoted reads the string that starts at text[at].
func (d *document) quoted(at int) (v value, ok bool) {
	if at >= len(d.text) {
		return value{}, false
	}
	if i := d.past(at, "brufRN@"); i-at <= 2 && i < len(d.text) && (d.text[i] == '"' || d.text[i] == '\'') && d.format != dotenv && d.format != ini {
		at = i
	}
	start, ok := d.skip(at, `"""`, `'''`, `"`, `'`, "`", `\\\"`, `\"`, `\'`, "&quot;", "“", "‘")
	if !ok {
		return value{}, false
	}
	closer := string(d.text[at:start])
	closer = cmp.Or(curlyQuotes[closer], closer)
	multiline := len(closer) == 3 || closer == "`" || d.format == dotenv || d.format == yaml || d.format == shell
	for i, end := start, min(start+d.reach(maxValue), len(d.text)); i < end; i++ {
		d.read++
		switch c := d.text[i]; {
		case closer == "'" && d.has(i, "''") && i > start:
			i++
		case d.has(i, closer):
			return d.trimmed(value{start: start, end: i, quoted: true}, " \t\r\n"), true
		case c == '\\' && (closer != "'" || !d.isConfig()) && d.format != xml:
			i++
		case (c == '\n' || c == '\r') && !multiline:
			i = len(d.text)
		}
	}
	// Left open, or too long to see the end of.
	return value{start: start, end: d.until(start, ""), quoted: true, doubtful: !d.isConfig()}, true
}

func (d *document) trimmed(v value, chars string) value {
	text := d.text[v.start:v.end]
	v.end = v.start + len(bytes.TrimRight(text, chars))
	v.start = min(v.end, v.start+len(text)-len(bytes.TrimLeft(text, chars)))
	return v
}

// valueAt reads what is assigned at text[at], to a name that starts at text[name].
func (d *document) valueAt(name, at int) (value, bool) {
	if at >= len(d.text) {
		return value{}, false
	}
	line := d.lineAt(at)
	lead := bytes.TrimLeft(d.text[min(max(line.start, name-80), name):name], " \t-#;/\"'")
	leads := len(lead) == 0 || leadsLine().Match(lead) || d.format == ini && !bytes.ContainsAny(lead, "=\"'") && !bytes.Contains(lead, []byte(": "))
	switch {
	case d.format == shell && line.quote == 0 && !d.has(at-2, "= "):
		return d.shellWord(at), d.text[at] != '`'
	case line.quote != 0 && leads && d.format != code && isVariable(string(d.text[name:d.until(name, "=")])): // - "NAME=a b"
		whole, ok := d.quoted(max(name-1, 0))
		return value{start: at, end: whole.end}, ok && whole.end > at
	}
	if v, ok := d.quoted(at); ok {
		if line.quote == 0 && (d.format == ini || d.format == dotenv) && v.end+1 < len(d.text) && isAlnum(d.text[v.end+1]) {
			return d.restOfLine(at), true // the quotes are part of it
		}
		return v, d.isOwnString(at, line.quote)
	}
	switch {
	case line.quote != 0:
		return d.inline(name, at, line.quote), true
	case d.format == jsonLike && d.wary && d.past(at, "0123456789") > at:
		return value{start: at, end: d.past(at, "0123456789")}, true
	case d.format == code || d.format == jsonLike:
		return d.inline(name, at, 0), d.isInComment(line, name)
	case d.format == yaml && line.depth > 0 && !d.has(name-1, ";"):
		return d.trimmed(value{start: at, end: d.until(at, ",}]")}, blanks), d.text[at] != '{' && d.text[at] != '['
	case d.format == yaml && leads:
		return d.yamlValue(name, at)
	case leads && d.printed && setsWord().Match(d.window(name, maxName)) && (name == line.start || d.has(at-2, ": ")): // an indented = is code
		return value{start: at, end: d.until(at, blanks)}, true
	case leads && (d.format == dotenv || d.format == ini || d.format == shell): // the last is make's
		v := d.restOfLine(at)
		if _, ext, _ := strings.Cut(d.base, "."); (ext == "ini" || ext == "cfg") && len(lead) == 0 {
			v = d.continued(name, v)
		}
		return v, !strings.HasSuffix(d.base, ".toml") || d.text[at] != '[' && d.text[at] != '{'
	}
	return d.inline(name, at, 0), true
}

// setsWord matches the rest of a line that gives a password one word, as in YAML or INI.
var setsWord = lazy.Regexp(`\A[\w.-]*(?:passw(?:or)?d|PASSW(?:OR)?D|[a-z]Password)(?::| +=) +[a-z][a-z-]*[ \t]*(?:[\r\n]|\z)`)

var leadsLine = lazy.Regexp(`\A(?:export|(?i:set)) +"?\z`)

// isOwnString reports whether a quote at text[at], in a string that outer opened,
// starts a string and not the code between two, as in "password='" + password + "'".
func (d *document) isOwnString(at int, outer byte) bool {
	return outer == 0 || !d.has(at, string(outer)) && (!d.has(at+1, string(outer)) || d.has(at, `\`)) && !d.has(at+2, string(outer))
}

// window returns the text from at, as far as a look reaches.
func (d *document) window(at, wanted int) []byte {
	return d.text[at:min(at+d.reach(wanted), len(d.text))]
}

// cut returns where the first separator after at stands, or where looking ends.
func (d *document) cut(at int, separator string) (end int, found bool) {
	before, _, found := bytes.Cut(d.window(at, MaxMatch), []byte(separator))
	d.read += len(before) / 8 // much faster than a look at each byte
	return at + len(before), found
}

func (d *document) isInComment(line lineState, at int) bool {
	start := d.past(line.start, blanks)
	return start < at && strings.IndexByte("#/*-", d.text[start]) >= 0
}
