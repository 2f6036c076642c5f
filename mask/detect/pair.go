package detect

import (
	"bytes"
	"iter"
	"strings"

	"github.com/tongs/tongs/internal/lazy"
)

// pairReach is how far from its name a value can stand.
const pairReach = 800

var (
	namesPair = lazy.Suffix(`(?:(?i:name|key|id)\\?["']?\s*[:=>]|variable|output|param)\s*\\?["']?(?:[\w/:.]*[/:]|\b\w+ )?`)
	valueKey  = lazy.Regexp(`\b((?:Parameter|default|current)?[vV]alue|[dD]efault)\\?["']?[ \t]*[:=][ \t]*|<(?:[a-z-]+-)?([vV]alue|string)>`)
	// The edges of the item that a pair makes up.
	itemEnd   = lazy.Regexp(`\}|/>|[\r\n]\s*- |<(?:[a-z-]+-)?(?:name|key|add|property|setting)\b|\b(?:name|key)\\?["']?\s*[:=]`)
	itemStart = lazy.Regexp(`(?s)\A.*(?:[{}]\s|[{}]"|<\w|[\r\n]\s*- )`)
	// nested matches the braces of Terraform that do not end a variable.
	nested = lazy.Regexp(`validation\s*\{[^{}]*\}|description\s*=\s*"[^"]*"`)
)

// followPair handles a name that is itself a value, as in name: DB_PASSWORD, with
// the secret under a key such as value beside it.
func (d *document) followPair(name string, r role, start, end int) {
	if r == password && name == "secret" && d.has(start-1, `"`) && bytes.Contains(d.text[max(start-12, 0):start], []byte(`"type"`)) {
		d.followMarked(name, start, end)
		return
	}
	if before := d.text[max(start-60, 0):start]; !mayNamePair(before) || !namesPair(before) {
		return
	}
	if v, ok := d.elementText(end); ok && d.format == xml && v.end > v.start && !d.has(end, "<") && !d.hasValueKey(end, v.start) {
		d.judge(name, r, v) // <entry key="password">…</entry>
	} else if v, ok := d.valueAfter(end); ok {
		d.judge(name, r, v)
	} else if v, ok := d.valueBefore(start); ok {
		d.judge(name, r, v)
	}
}

// mayNamePair spares a word in a sentence the pattern.
func mayNamePair(before []byte) bool {
	for range 2 {
		before = bytes.TrimRight(before, "\"'\\ \t\r\n\f")
		if len(before) == 0 {
			return false
		}
		if strings.IndexByte(":=>/", before[len(before)-1]) >= 0 || bytes.HasSuffix(before, []byte("variable")) ||
			bytes.HasSuffix(before, []byte("output")) || bytes.HasSuffix(before, []byte("param")) {
			return true
		}
		for len(before) > 0 && (isAlnum(before[len(before)-1]) || before[len(before)-1] == '_') {
			before = before[:len(before)-1]
		}
	}
	return false
}

func (d *document) hasValueKey(from, to int) bool { return valueKey().Match(d.text[from:to]) }

func (d *document) valueAfter(at int) (value, bool) {
	item := nested().ReplaceAllFunc(d.window(at, pairReach), func(block []byte) []byte { return make([]byte, len(block)) })
	d.read += 4 * len(item)
	if edge := itemEnd().FindIndex(item); edge != nil {
		item = item[:edge[0]]
	}
	return d.valueIn(at, item)
}

func (d *document) valueBefore(at int) (value, bool) {
	from := max(at-pairReach, 0)
	edge := itemStart().Find(d.text[from:at])
	if edge == nil {
		return value{}, false
	}
	return d.valueIn(from+len(edge), d.text[from+len(edge):at])
}

// valueIn reads what stands under the first value key of an item that starts at text[from].
func (d *document) valueIn(from int, item []byte) (value, bool) {
	key := valueKey().FindIndex(item)
	switch {
	case key == nil:
		return value{}, false
	case d.has(from+key[0], "<"):
		return d.elementText(from + key[0])
	}
	return d.valueAt(from+key[0], from+key[1])
}

var (
	isTrue       = lazy.Regexp(`\A"?\s*[:=]\s*true`)
	randomResult = lazy.Regexp(`"result":\s*`)
)

// followMarked handles a value that a sibling marks as a secret, whatever its name:
// Terraform's sensitive and random_password, and Postman's type secret.
func (d *document) followMarked(name string, start, end int) {
	after := d.window(end, 4*pairReach)
	v, ok := value{}, false
	switch {
	case name == "random_password":
		if key := randomResult().FindIndex(after); key != nil {
			v, ok = d.quoted(end + key[1])
		}
	case d.isConfig() && (name == "secret" || isTrue().Match(after)):
		if v, ok = d.valueBefore(start); !ok {
			v, ok = d.valueAfter(end)
		}
	}
	if ok {
		d.judge("", password, v)
	}
}

// followGroup handles a name that stands over several values: a map, a list or a section.
func (d *document) followGroup(name string, r role, start, end int) {
	at, _ := d.skip(end, `"`, `'`)
	section := d.format == ini && d.has(start-1, "[") && d.has(at, "]")
	at, assigned := d.skip(d.past(at, blanks), "=>", ":", "=")
	from := d.past(at, blanks)
	var to int
	switch {
	case section:
		to, _ = d.cut(from, "\n[")
	case !assigned:
		return
	case d.has(from, "{") && !d.has(from, "{{"):
		to, _ = d.cut(from, "}")
	case d.has(from, "["):
		to, _ = d.cut(from, "]")
	case d.format == yaml && d.restOfLine(from).end == from:
		from, to = d.block(start)
	default:
		return
	}
	plural := strings.HasSuffix(strings.ToLower(name), "s")
	for key, v := range d.entries(from, to) {
		switch lower := strings.ToLower(key); {
		case lower == "value" || lower == "default":
			d.judge(name, r, v)
		case plural && r >= hinted && (key == "" || !isAspect(key)):
			d.judge(name, hinted, v)
		}
	}
}

// entries yields the keys and values in text[from:to]. A list's items have no key.
func (d *document) entries(from, to int) iter.Seq2[string, value] {
	return func(yield func(string, value) bool) {
		d.read += to - from
		for at := from; at < to; at++ {
			key, v, ok := d.entryAt(from, at)
			if ok && v.end > v.start && v.start < to {
				if d.isCancelled() || !yield(key, v) {
					return
				}
				at = max(at, v.end-1)
			}
		}
	}
}

func (d *document) entryAt(from, at int) (key string, v value, ok bool) {
	switch c := d.text[at]; {
	case c == ':' && !d.has(at, "://") || c == '=':
		end := from + len(bytes.TrimRight(d.text[from:at], "\"'\\ \t"))
		start := end
		for start > from && end-start < maxName && isNameByte(d.text[start-1]) {
			start--
		}
		next, _ := d.skip(at+1, ">")
		v, ok = d.afterOperator(start, next)
		return string(d.text[start:end]), v, ok && end > start
	case c == '[' || c == ',':
		v, ok = d.quoted(d.past(at+1, " \t\r\n"))
		return "", v, ok && v.end < len(d.text) && !d.has(d.past(v.end+1, blanks), ":") && !d.has(d.past(v.end+1, blanks), "=")
	case d.format == yaml && d.has(at, "- ") && (at == from || d.text[at-1] <= ' '):
		if v, ok = d.quoted(at + 2); !ok {
			v = d.restOfLine(at + 2)
		}
		return "", v, !bytes.ContainsAny(d.text[v.start:v.end], ":=")
	}
	return "", value{}, false
}
