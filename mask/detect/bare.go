package detect

import (
	"bytes"
	"strings"

	"github.com/tongs/tongs/internal/lazy"
)

// This file says where a value without quotes ends. Stopping early shows the rest
// of a password, and makes its start look harmless.

// inline reads a bare value among other text: in a URL, a connection string or a sentence.
func (d *document) inline(name, at int, quote byte) value {
	packed := d.has(at-1, "=") && !d.has(at-2, " ")
	inQuery := d.has(name-1, "?") || d.has(name-1, "&") || d.has(name-5, "&amp;") || d.has(name-len(escapedAmp), escapedAmp)
	inList := !inQuery && packed && (d.has(name-1, ";") || d.has(name-2, "; ") || quote != 0 && d.has(name-1, string(quote)) && d.has(d.until(at, `;"`), ";"))
	stops := " \t;\"`"
	switch {
	case inQuery:
		stops = " \t\"`&#"
	case inList && quote == 0 && d.format == yaml:
		stops = ";"
	case inList:
		stops = `;"`
	}
	v := d.trimmed(value{start: at, end: d.inlineEnd(at, stops, quote)}, blanks)
	if inQuery {
		v.end = d.parameterEnd(name, v)
	}
	// A connection string or a variable is sure. In code and prose, much else has this shape.
	listed := inQuery || inList || d.has(v.end, ";") && quote != 0
	v.doubtful = !packed || !listed && (d.format == code || d.format == jsonLike) || d.format == code && quote == 0
	if v.doubtful || d.format == prose || inQuery && quote == 0 {
		v.end = d.trimmed(v, ",.)'").end
	}
	return v
}

// escapedAmp is how Go, among others, writes an ampersand in JSON.
const escapedAmp = `\u0026`

// inBrackets matches a text that ends within <URL> or an attribute without quotes.
var inBrackets = lazy.Suffix(`(?:<|\\u003[cC]|\b(?:href|src)=)[^\s"'<>]*`)

// parameterEnd cuts a query's value where its URL, or an escaped separator, ends it. Outside
// brackets a > belongs to the value, as people do not escape a connection string's password.
func (d *document) parameterEnd(name int, v value) int {
	text, _, _ := bytes.Cut(d.text[v.start:v.end], []byte(escapedAmp))
	inner, _, _ := bytes.Cut(text, []byte(">"))
	inner, _, _ = bytes.Cut(inner, []byte(`\u003e`))
	if len(inner) < len(text) {
		before := d.text[max(name-d.reach(maxURL), 0):name]
		if d.read += len(before); inBrackets(before) {
			text = inner
		}
	}
	return v.start + len(text)
}

// maxURL is as much of a URL as is looked at before a parameter.
const maxURL = 2000

var xmlEntity = lazy.Regexp(`\A&(?:amp|lt|gt|quot|apos|#x?[[:xdigit:]]+);`)

// inlineEnd steps over escapes, entities, and the braces in which ODBC quotes.
func (d *document) inlineEnd(at int, stops string, quote byte) int {
	if d.has(at, "{") {
		if brace := bytes.IndexAny(d.text[at:min(len(d.text), at+maxJudged)], "}\r\n"); d.has(at+brace, "};") {
			return at + brace + 1
		}
	}
	end := min(at+d.reach(maxValue), len(d.text))
	for i := at; i < end; i++ {
		d.read++
		switch c := d.text[i]; {
		case c == '\r' || c == '\n':
			return i
		case c == '&' && d.format == xml && !strings.Contains(stops, "&"):
			i += max(len(xmlEntity().Find(d.window(i, 10)))-1, 0)
		case c == '\\' && quote != 0 && d.format != xml:
			if _, ends := d.skip(i+1, "n", "r", "t", `"`); ends && (!d.has(i+1, `"`) || d.has(i+2, ")") || d.has(i+2, `\n`) || d.has(i+2, ",")) {
				return i
			}
			if !d.has(i+1, "\r") && !d.has(i+1, "\n") {
				i++
			}
		case c == quote || d.has(i, "</") || strings.IndexByte(stops, c) >= 0 && (c != '"' || quote == 0):
			return i
		}
	}
	return end
}

// shellWord reads one word, with its quotes and escapes.
func (d *document) shellWord(at int) value {
	stops, end := " \t\r\n;&|<>)", min(at+d.reach(maxValue), len(d.text))
	if line := d.past(d.lineAt(at).start, blanks); strings.Contains(d.base, "dockerfile") && (d.has(line, "ENV") || d.has(line, "ARG")) {
		stops = " \t\r\n"
	} else if strings.HasSuffix(d.base, ".bat") || strings.HasSuffix(d.base, ".cmd") {
		stops = "\r\n"
	}
	i := at
	for ; i < end && strings.IndexByte(stops, d.text[i]) < 0; i++ {
		if c := d.text[i]; c == '\\' && i+1 < end && d.text[i+1] > ' ' || d.has(i, `\ `) {
			i++
		} else if c == '"' || c == '\'' {
			v, _ := d.quoted(i)
			if closer := d.past(v.end, " \t\r\n"); i == at && (closer+1 >= end || strings.IndexByte(stops+",", d.text[closer+1]) >= 0) {
				return v
			} else if d.has(closer, string(c)) {
				i = max(i, closer)
			}
		}
	}
	d.read += i - at
	return d.trimmed(value{start: at, end: min(i, end)}, blanks)
}

// restOfLine reads a bare value up to a comment, or the end of its line.
func (d *document) restOfLine(at int) value {
	end := d.until(at, "")
	if strings.Contains(d.base, ".properties") { // has no comments after a value, and continues lines
		for d.has(end-1, `\`) && end-at < d.reach(MaxMatch) && end < len(d.text) {
			end = d.until(d.past(end, "\r\n"), "")
		}
		return d.trimmed(value{start: at, end: end}, blanks)
	}
	comments := []string{" #", "\t#"}
	if d.format == ini && !strings.HasSuffix(d.base, ".toml") { // readers differ, so only what is set apart
		comments = []string{" # ", "\t# ", " ; ", "\t; "}
	}
	for _, comment := range comments {
		if i := bytes.Index(d.text[max(at-1, 0):max(end, at)], []byte(comment)); i >= 0 {
			end = max(at, at-1+i)
		}
	}
	return d.trimmed(value{start: at, end: end}, blanks)
}

// continued extends a value by the lines below it that are indented further than
// its key and are no entries of their own, as YAML and Python's INI read them.
func (d *document) continued(key int, v value) value {
	for next := d.nextLine(v.end); d.past(v.end, blanks) == d.until(v.end, "") && next < len(d.text); next = d.nextLine(v.end) {
		line := d.restOfLine(next)
		if d.column(next) <= d.column(key) || line.end == line.start || isEntry().Match(d.text[next:min(line.end, next+maxName)]) {
			break
		}
		v.end = line.end
	}
	return v
}

var isEntry = lazy.Regexp(`\A(?:- |[#;\[{}]|[^=:]*(?:=|:(?:\s|\z)))`)
