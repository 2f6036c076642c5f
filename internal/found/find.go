// Package found handles the secrets that Tongs was never told about.
//
// [Replace] finds them in what a model is about to read, by their form, name and place. A
// [Session] gives each a reference, which its marker shows. It also remembers at which place
// which text was shown for which, so that a marker that comes back there gets its value again.
package found

import (
	"cmp"
	"encoding/json"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/tongs/tongs/internal/jsonmap"
	"github.com/tongs/tongs/internal/lazy"
	"github.com/tongs/tongs/mask/detect"
)

const (
	// maxNesting bounds how deep documents are looked for in each other's strings.
	maxNesting = 3
	minLength  = 4
	// BOM may stand before a JSON document, as Windows writes one.
	BOM = "\uFEFF"
)

var (
	isForm      = lazy.Regexp(`\A[\w.-]+=[^&\s]*(?:&[\w.-]+=[^&\s]*)+\z`)
	opensObject = lazy.Regexp(`\A(?:\[\s*)?\{\s*"`)
	isRedacted  = lazy.Regexp(`\[hidden:|\.\.\.|…|\*\*\*|•`)
)

// Replace returns text with each secret in it replaced by what hide makes of it. JSON stays JSON.
// The name, if any, is that of the header or column that text stands under.
func Replace(d detect.Finder, name, text string, hide func(name, value string) string) string {
	if len(text) < minLength || !utf8.ValidString(text) && name != "" {
		return text
	}
	if name != "" && !isJSON(text) {
		member, _ := jsonmap.Encode(map[string]string{name: text}) // strings always encode
		var hidden map[string]string
		if replaced := replace(d, string(member), hide, 0); replaced != string(member) && json.Unmarshal([]byte(replaced), &hidden) == nil {
			for _, text := range hidden {
				return text
			}
		}
		return text
	}
	return replace(d, text, hide, 0)
}

// isJSON also takes a document whose end is cut off.
func isJSON(text string) bool {
	text = strings.TrimSpace(strings.TrimPrefix(text, BOM))
	return text != "" && (text[0] == '{' || text[0] == '[') && (opensObject().MatchString(text) || json.Valid([]byte(text)))
}

// startOfJSON returns the first line at which JSON starts, as after a warning or a reply's headers, or -1.
func startOfJSON(text string) int {
	at := 0
	for line := range strings.Lines(text) {
		if (line[0] == '{' || line[0] == '[') && opensObject().MatchString(text[at:]) {
			return at
		}
		at += len(line)
	}
	return -1
}

func replace(d detect.Finder, text string, hide func(name, value string) string, depth int) string {
	file, inJSON := detect.File{Wary: true, Named: true}, isJSON(text)
	if first, rest, _ := strings.Cut(text, "\n"); inJSON && strings.TrimSpace(rest) != "" && json.Valid([]byte(first)) {
		return replaceLines(d, text, hide, depth)
	}
	if strings.Contains(text, "&") && isForm().MatchString(text) {
		return replaceForm(d, text, hide)
	}
	if inJSON {
		file.Path = "reply.json"
		text = replaceNested(d, replaceMarked(text, hide), hide, depth)
	} else if at := startOfJSON(text); at >= 0 {
		text = text[:at] + replaceMarked(text[at:], hide)
	}
	matches := d.FindInFile(file, []byte(text))
	if len(matches) == 0 {
		return text
	}
	return replaceMatches(text, inJSON, matches, hide)
}

func replaceMatches(text string, inJSON bool, matches []detect.Match, hide func(name, value string) string) string {
	var out strings.Builder
	done, quoted := 0, false
	isNeeded := neededIn(text, inJSON)
	for _, m := range matches {
		value := text[m.Start:m.End]
		if isNeeded(m) || isRedacted().MatchString(value) {
			continue
		}
		before := text[done:m.Start]
		if inJSON {
			quoted = quoted != togglesQuote(before)
			if togglesQuote(value) || json.Unmarshal([]byte(`"`+value+`"`), &value) != nil {
				value = text[m.Start:m.End]
			}
		}
		marker := hide(cmp.Or(m.Name, m.Rule.ID), value)
		switch {
		case marker == value:
			marker = text[m.Start:m.End]
		case inJSON && !quoted: // a number
			marker = `"` + marker + `"`
		}
		out.WriteString(before + marker)
		done = m.End
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// replaceLines takes each line of JSON by itself, and the others together, after a line that makes them plain text.
func replaceLines(d detect.Finder, text string, hide func(name, value string) string, depth int) string {
	var out, others strings.Builder
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "{") || !json.Valid([]byte(line)) {
			others.WriteString(line)
			continue
		}
		out.WriteString(replace(d, "#\n"+others.String(), hide, depth)[2:] + replace(d, line, hide, depth))
		others.Reset()
	}
	return out.String() + replace(d, "#\n"+others.String(), hide, depth)[2:]
}

func replaceForm(d detect.Finder, form string, hide func(name, value string) string) string {
	pairs := strings.Split(form, "&")
	for i, pair := range pairs {
		name, escaped, _ := strings.Cut(pair, "=")
		value, err := url.QueryUnescape(escaped)
		if err != nil {
			value = escaped
		}
		if replaced := Replace(d, name, value, hide); replaced != value {
			pairs[i] = name + "=" + replaced
		}
	}
	return strings.Join(pairs, "&")
}

// replaceNested looks into the strings that hold a document or a file of their own.
func replaceNested(d detect.Finder, text string, hide func(name, value string) string, depth int) string {
	var out strings.Builder
	done := 0
	for at := 0; depth < maxNesting; {
		escape := strings.IndexByte(text[at:], '\\')
		if escape < 0 {
			break
		}
		open := strings.LastIndexByte(text[at:at+escape], '"')
		if open < 0 {
			at += escape + 1
			continue
		}
		start := at + open
		at = start + tokenLen(text[start:])
		inner, ok := jsonmap.Unquote(text[start:at])
		if !ok || !strings.Contains(inner, `"`) && !strings.Contains(inner, "\n") {
			continue
		}
		if replaced := replace(d, inner, hide, depth+1); replaced != inner {
			out.WriteString(text[done:start])
			out.Write(jsonmap.Quote(replaced))
			done = at
		}
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

func togglesQuote(json string) (toggled bool) {
	for i := 0; i < len(json); i++ {
		switch json[i] {
		case '\\':
			i++
		case '"':
			toggled = !toggled
		}
	}
	return toggled
}
