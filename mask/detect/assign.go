package detect

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/tongs/tongs/internal/lazy"
)

// maxName bounds a name. What is longer is data.
const maxName = 100

// findByName looks at what follows each name that speaks of a secret.
func (d *document) findByName(keywords []occurrence) {
	done := 0
	for _, o := range keywords {
		at := o.at
		if o.rule >= 0 || at < done || d.isCancelled() {
			continue
		}
		if o.rule == startsInsert {
			d.followInsert(at)
			continue
		}
		start, end := at, at
		for start > done && isNameByte(d.text[start-1]) && at-start < maxName {
			start--
		}
		for end < len(d.text) && isNameByte(d.text[end]) {
			end++
		}
		if done = end; end-start > maxName || d.format == code && !d.hasLiteralNear(start, end) {
			continue
		}
		if d.has(start-1, `\`) && strings.IndexByte("nrt", d.text[start]) >= 0 {
			start++
		} else if d.has(start-1, escapedAmp) {
			start += len(escapedAmp) - 1
		}
		found := len(d.found)
		if d.followName(start, end); len(d.found) == found+1 && d.found[found].Start <= end+4 {
			done = max(done, d.found[found].End) // a name inside the value would find a part of it
		}
	}
}

// hasLiteralNear spares most names in source code a closer look.
func (d *document) hasLiteralNear(start, end int) bool {
	after := d.text[end:min(end+60, len(d.text))]
	if i := bytes.IndexByte(after, '\n'); i >= 0 {
		if line := bytes.TrimRight(after[:i], " \t\r"); len(line) == 0 || strings.IndexByte("=:(>", line[len(line)-1]) < 0 { // it does not go on
			after = line
		}
	}
	return bytes.ContainsAny(after, "\"'`") || d.has(end, "=") || d.has(end, ":") && !d.has(start-1, "\t")
}

func (d *document) followName(start, end int) {
	name := strings.Trim(string(d.text[start:end]), "-.")
	if strings.EqualFold(name, "sensitive") || d.format == jsonLike && name == "random_password" {
		d.followMarked(name, start, end)
		return
	}
	inSentence := d.isInSentence(start, end)
	if inSentence && (d.format != prose || start < d.tableEnd) {
		return
	}
	r := d.roleAt(name, start, end)
	if r != harmless && d.format == prose {
		d.followTable(start)
	}
	if r == harmless || inSentence {
		return
	}
	inIdentifier := d.has(start-1, ":") && (d.has(end, ":") && !d.has(end, ": ") || d.has(start-2, "::") && d.has(end, `":`)) // an ARN, or AWS::KMS::Key
	if name == "PASS" && d.has(end, ":") || inIdentifier {
		return
	}
	if v, ok := d.assigned(start, end); ok && v.end > v.start {
		d.judge(name, r, v)
		if d.format != yaml || v.quoted {
			return
		}
	}
	if d.format != code {
		d.followPair(name, r, start, end)
	}
	d.followGroup(name, r, start, end)
}

// isInSentence reports whether a name stands between words that give it no value, as most do.
func (d *document) isInSentence(start, end int) bool {
	if start < 2 || d.text[start-1] != ' ' || d.text[start-2] <= ' ' || d.text[start] == '-' || !d.has(end, " ") ||
		d.format == ini || strings.HasSuffix(d.base, "netrc") {
		return false
	}
	next := end + 1
	for next < len(d.text) && isLower(d.text[next]) {
		next++
	}
	if word := string(d.text[end+1 : next]); word == "" || word == "is" || word == "or" || word == "string" || !d.has(next, " ") {
		return false
	}
	before := d.text[max(start-60, 0):start]
	return !isIntroduced(before) && !mayNamePair(before)
}

var givenScheme = lazy.Regexp(`\A[\\"'\]]{0,3} *(?::=?|=>?|,) *[\\"'` + "`" + `]{0,2}(?i:bearer|basic|token) `)

// roleAt is the role of the name at text[start:end], as what stands around it corrects it.
func (d *document) roleAt(name string, start, end int) role {
	switch r := roleOf(name); {
	case r == harmless && strings.Contains(strings.ToLower(name), "header") && givenScheme().Match(d.window(end, 24)):
		return hinted // AUTH_HEADER holds a header's name, or else its value
	case r == password && len(name) <= len("pass") && (d.format == code || d.format == prose):
		return hinted // as in a compiler, or a test's report
	case d.format == prose && strings.EqualFold(name, "key") && d.has(start-1, " "): // API key: …
		before := d.text[max(start-20, 0) : start-1]
		return roleOf(string(d.text[start-1-len(before)+len(bytes.TrimRightFunc(before, unicode.IsLetter)) : end]))
	case name == "secretKey" && bytes.Contains(d.text[max(start-200, 0):min(end+200, len(d.text))], []byte("remoteRef")):
		return keyLike // where an ExternalSecret files what it fetches
	default:
		return r
	}
}

var (
	// declared matches a type between a name and its =.
	declared     = lazy.Regexp(`\A(?:\??: *[\w&'<>\[\]?|. ]{1,40}?| +(?:string|As String)|\[\w*\]| *\{ *get;[ a-z;]*\}) *= *`)
	numbered     = lazy.Regexp(`\A \d+:`) // Unseal Key 1: …
	heredoc      = lazy.Regexp(`\A<<[-~<]?([A-Z]+)\s`)
	opensElement = lazy.Regexp(`<\w+:\z`)
	// converted matches a call that only changes a literal's type.
	converted = lazy.Regexp(`\A(?:new )?(?:|\[\]byte|String(?:::from)?|Buffer\.from|Secret\w*(?:::new|\.of)?|bytes|sensitive|base64encode|aws\.String|[\w.]*GetBytes)\(`)
)

// assigned reads the value that is given to the name at text[start:end].
func (d *document) assigned(start, end int) (value, bool) {
	if d.has(start-1, "<") || d.format == xml && opensElement().Match(d.text[max(start-20, 0):start]) {
		return d.elementText(end)
	}
	at, closed := d.skip(end, `"`, `'`, `\"`, `\'`, `\\\"`, "&quot;", "`")
	if d.has(start-1, `"`) && d.has(end, `":`) && d.lineAt(at).at == d.line.at {
		d.line.quote = 0 // a key has just ended, even if the text started inside a string
	}
	at, _ = d.skip(at, "]", "**")
	if d.format == prose && d.has(start, "Key ") {
		at += max(len(numbered().Find(d.window(at, 5)))-1, 0)
	}
	if v, ok := d.typedLiteral(at); ok {
		return v, true
	}
	operator := d.past(at, blanks)
	if next, ok := d.skip(d.past(operator, ")"+blanks), "||", "??", "?:", "or ", "===", "==", "!==", "!=", ".unwrap_or("); ok && d.format != prose && (d.format == code || !d.has(at, "==")) {
		v, ok := d.literal(d.past(next, blanks+"="))
		v.doubtful = d.has(next-1, "=")
		return v, ok
	}
	if d.has(start-2, "${") {
		next, ok := d.skip(at, ":-", ":=", ":", "-")
		return value{start: next, end: d.until(next, "}")}, ok && !d.has(next, "?") && !d.has(next, "+")
	}
	if d.format == yaml && !closed && d.has(operator, ":") && d.past(operator+1, " \t\r\n=") == operator+1 { // as in image:tag
		return value{}, false
	}
	if next, ok := d.skip(operator, ":=", "=>", "?=", "<-", "=", ":**", ":"); ok && !d.has(operator, "::") && !d.has(operator, "://") {
		return d.afterOperator(start, next)
	}
	switch {
	case closed && d.has(operator, ",") && d.isArgument(start): // define('DB_PASSWORD', '…')
		at, _ = d.skip(d.past(operator+1, blanks), "default=", "default: ")
		v, ok := d.literal(at)
		v.doubtful = !isVariable(string(d.text[start:end])) && !d.has(start, "-")
		return v, ok
	case !closed && d.format == code && d.has(at, ",") && isUpper(d.text[end-1]): // setopt(c, CURLOPT_PASSWORD, "…")
		v, ok := d.literal(d.past(at+1, blanks))
		v.doubtful = true
		return v, ok && d.has(v.end+1, ")")
	case !closed && d.has(at, "("): // setPassword("…")
		v, ok := d.literal(d.past(at+1, " \t\r\n"))
		v.doubtful = !setsPassword().Match(d.text[start:end])
		return v, ok
	case d.format == yaml && d.has(start, "--") && operator == d.until(operator, "") && d.has(d.nextLine(operator), "- "): // a flag in a list
		next := d.nextLine(operator) + len("- ")
		v, ok := d.yamlValue(next, next)
		return v, ok && !d.has(v.start, "-")
	case !closed && operator > at:
		return d.afterSpace(start, operator)
	}
	return value{}, false
}

func (d *document) typedLiteral(at int) (value, bool) {
	after := d.text[at:min(at+50, len(d.text))]
	if d.format == yaml || bytes.IndexByte(after, '=') < 0 {
		return value{}, false
	}
	if typed := declared().Find(after); typed != nil {
		return d.literal(at + len(typed))
	}
	return value{}, false
}

func (d *document) afterOperator(name, at int) (value, bool) {
	if d.format == code || d.format == jsonLike {
		if v, ok := d.literal(d.past(at, " \t\r\n")); ok {
			return v, d.isOwnString(d.past(at, blanks), d.lineAt(at).quote)
		}
	}
	if d.format == yaml && d.isInAction(at) {
		return d.literal(d.past(at, blanks))
	}
	if d.format == shell && d.has(at-1, "=") && !d.has(at-2, " ") && d.has(at, " ") && d.lineAt(at).start != name { // NAME= command
		return value{}, false
	}
	return d.valueAt(name, d.past(at, blanks))
}

// literal reads a string in source code.
func (d *document) literal(at int) (value, bool) {
	if v, ok := d.quoted(at); ok || at >= len(d.text) {
		return v, ok
	}
	if tag := heredoc().FindSubmatch(d.window(at, 40)); tag != nil {
		start := d.nextLine(at)
		end, closed := d.cut(start, string(tag[1]))
		return d.trimmed(value{start: start, end: end, quoted: true}, " \t\r\n"), closed
	}
	if call := converted().Find(d.text[at:min(at+40, len(d.text))]); call != nil {
		return d.quoted(d.past(at+len(call), " \t\r\n"))
	}
	return value{}, false
}

// isArgument reports whether a quoted name is a call's first argument, or a flag in a list.
func (d *document) isArgument(start int) bool {
	before := bytes.TrimRight(d.text[max(start-20, 0):start], "\"'\\ \t\r\n")
	return d.has(start, "--") || bytes.HasSuffix(before, []byte("("))
}

var setsPassword = lazy.Regexp(`(?:set|Set|with|With)\w*\z|\.password\z`)

// isIntroduced reports whether text ends in what defines a name, such as ENV, set -gx or login NAME.
func isIntroduced(text []byte) bool {
	text, last := cutLastWord(text)
	rest, earlier := cutLastWord(text)
	if string(text[len(rest)+len(earlier):]) != " " { // or they are a table's cells
		earlier = nil
	}
	is := func(word []byte, want string) bool {
		return len(word) == len(want) && strings.EqualFold(string(word), want)
	}
	return is(last, "#define") || is(last, "env") || is(last, "set") || is(last, "setx") || is(last, "setenv") || is(earlier, "login") ||
		len(last) > 1 && last[0] == '-' && len(bytes.Trim(last[1:], "gxGX")) == 0 ||
		is(earlier, "set") && !slices.ContainsFunc(last, func(c byte) bool { return c == '-' || !isNameByte(c) })
}

// cutLastWord splits off the word that white space follows at the end of text, if any.
func cutLastWord(text []byte) (rest, word []byte) {
	end := len(text)
	for end > 0 && text[end-1] <= ' ' {
		end--
	}
	start := end
	for end < len(text) && start > 0 && text[start-1] > ' ' {
		start--
	}
	return text[:start], text[start:end]
}

// afterSpace reads a value that only a space parts from its name, as after a flag,
// in .netrc, a Dockerfile, redis.conf, Gradle or SQL.
func (d *document) afterSpace(name, at int) (value, bool) {
	line := d.lineAt(name)
	before := d.text[max(line.start, name-60):name]
	first := len(bytes.TrimLeft(before, blanks)) == 0
	flag := d.has(name, "-") && !d.has(at, "-")
	sure := flag || d.format == ini && first || strings.HasSuffix(d.base, "netrc") || isIntroduced(before)
	if v, ok := d.quoted(at); ok && d.isOwnString(at, line.quote) {
		v.doubtful = !sure && !first && !d.has(name, "PASSWORD")
		return v, true
	}
	v := value{start: at, end: d.until(at, " \t;\"'`\\")}
	switch {
	case d.format == shell && string(bytes.TrimSpace(before)) == "ENV" || first && strings.Contains(d.base, ".properties"):
		v = d.restOfLine(at)
	case d.format == shell && line.quote == 0:
		v = d.shellWord(at)
	}
	v.doubtful = !d.isConfig() || !sure
	if d.has(at, "is ") && (d.format == prose || d.isInComment(line, name)) {
		v, sure = d.trimmed(value{start: at + 3, end: d.until(at+3, blanks), doubtful: true}, ",.`'\""), true
	}
	if d.format == prose && first && !d.has(at-2, " ") && v.end == d.until(v.end, "") { // a line of .netrc or redis.conf, as cat shows it
		return v, true
	}
	return v, sure && (d.format != code || flag || v.start > at) || d.format == ini && !strings.ContainsAny(string(before), "#;=")
}

// elementText reads the text of the XML element whose start tag goes on at text[at].
func (d *document) elementText(at int) (value, bool) {
	end := bytes.IndexByte(d.window(at, maxJudged), '>')
	if end < 0 || d.has(at+end-1, "/") {
		return value{}, false
	}
	start, _ := d.skip(d.past(at+end+1, " \t\r\n"), "<Value>", "<value>")
	start, cdata := d.skip(start, "<![CDATA[")
	closer := "</"
	if cdata {
		closer = "]]>"
	}
	end, closed := d.cut(start, closer)
	v := d.trimmed(value{start: start, end: end, quoted: true, doubtful: d.format == code}, " \t\r\n")
	return v, closed && (cdata || !bytes.Contains(d.text[start:end], []byte("<")))
}
