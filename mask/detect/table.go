package detect

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/lazy"
)

// This file reads rows, in which a value's name is not beside it but above it: in the
// tables that programs print, and in SQL's INSERT.

// judgeRow judges each cell by its column's name or, in a column called value, by the cell before it.
func (d *document) judgeRow(columns []string, cells []value) {
	if len(cells) != len(columns) {
		return
	}
	for i, cell := range cells {
		name := columns[i]
		if name == "" {
			continue
		}
		if i > 0 && isValueColumn(name) {
			name = d.label(cells[i-1])
		}
		if r := roleOf(name); r != harmless {
			d.judge(name, r, cell)
		}
	}
}

func hasSecretColumn(columns []string) bool {
	return slices.ContainsFunc(columns, func(c string) bool { return roleOf(c) != harmless || isValueColumn(c) })
}

// isValueColumn also takes such names as WordPress's option_value.
func isValueColumn(name string) bool {
	return strings.HasSuffix(strings.ToLower(name), "value") && roleOf(name) == harmless
}

var isLabel = lazy.Regexp(`\A[A-Za-z_][\w./-]*(?: [\w./-]+){0,3}\z`)

// label returns a cell's text if that can be a name.
func (d *document) label(cell value) string {
	if text := d.text[cell.start:cell.end]; len(text) <= maxName && isLabel().Match(text) {
		return string(text)
	}
	return ""
}

var (
	// separators part a printed row's cells. The first that a row has counts, as a value may hold a later one.
	separators = []func() *regexp.Regexp{lazy.Regexp(`[│┃]`), bar, lazy.Regexp(`\|`), lazy.Regexp(`\t`), lazy.Regexp(`  +`)}
	bar        = lazy.Regexp(`(?:\A| )\|(?: |\z)`)
	isRule     = lazy.Regexp(`\A[-=+|: \t\x{2500}-\x{257F}]*[-=─━═]{2}[-=+|: \t\x{2500}-\x{257F}]*\z`)
)

// followTable reads the printed table, if any, in which a cell holds the name at text[at].
func (d *document) followTable(at int) {
	if at < d.tableEnd {
		return
	}
	done, line := d.tableEnd, d.lineAround(at)
	d.tableEnd = line.end
	separator := d.separatorOf(line)
	if separator == nil {
		return
	}
	cells := d.cells(line, separator)
	if !slices.ContainsFunc(cells, func(c value) bool { return c.start <= at && at < c.end && d.label(c) != "" }) {
		return
	}
	for above := line; len(cells) > 1 && above.start > done; {
		if above = d.lineAbove(above); d.isRule(above) {
			continue
		} else if len(d.cells(above, separator)) != len(cells) {
			break
		}
		line = above
	}
	d.tableEnd = max(d.tableEnd, d.readTable(line, separator))
}

// readTable judges the rows from line on, and returns where they end.
func (d *document) readTable(line value, separator *regexp.Regexp) (end int) {
	var columns []string
	for _, cell := range d.cells(line, separator) {
		columns = append(columns, d.label(cell))
	}
	// Only a rule shows that the first row names the columns. One with bars is Markdown's, and there cells describe.
	below := d.lineBelow(line)
	ruled := d.isRule(below)
	sure := ruled && !bytes.Contains(d.text[below.start:below.end], []byte("|"))
	for first := line; line.end > line.start; end, line = line.end, d.lineBelow(line) {
		if d.isRule(line) {
			continue
		}
		cells := d.cells(line, separator)
		if len(cells) == 1 && len(columns) > 1 {
			break
		}
		for i := range cells {
			cells[i].doubtful = !sure
		}
		if line != first {
			d.judgeRow(columns, cells)
		}
		if !ruled {
			d.judgeRow([]string{"", "value"}, slices.DeleteFunc(cells, func(c value) bool { return c.end == c.start }))
		}
	}
	return end
}

func (d *document) separatorOf(line value) *regexp.Regexp {
	if d.has(line.start, " ") && d.label(d.trimmed(line, blanks)) != "" && d.isRule(d.lineBelow(line)) {
		return bar() // psql's one column, which only its margin tells from a heading
	}
	line = d.trimmed(line, " ")
	text := d.text[line.start:line.end]
	if !slices.ContainsFunc([]string{"|", "\t", "  ", "│", "┃"}, func(s string) bool { return bytes.Contains(text, []byte(s)) }) { // most lines, and much faster
		return nil
	}
	for _, separator := range separators {
		if separator().Match(text) {
			return separator()
		}
	}
	return nil
}

func (d *document) cells(line value, separator *regexp.Regexp) (cells []value) {
	line = d.trimmed(line, " ")
	start := line.start
	for _, edge := range append(separator.FindAllIndex(d.text[line.start:line.end], -1), []int{line.end - line.start, 0}) {
		cells = append(cells, d.trimmed(value{start: start, end: line.start + edge[0], quoted: true}, blanks+"`"))
		start = line.start + edge[1]
	}
	return cells
}

func (d *document) isRule(line value) bool { return isRule().Match(d.text[line.start:line.end]) }

// lineAround returns the line of text[at], without its line break.
func (d *document) lineAround(at int) value {
	end := len(d.text)
	if i := bytes.IndexByte(d.text[at:], '\n'); i >= 0 {
		end = at + i
	}
	start := bytes.LastIndexByte(d.text[:at], '\n') + 1
	return value{start: start, end: start + len(bytes.TrimSuffix(d.text[start:end], []byte("\r")))}
}

func (d *document) lineAbove(line value) value { return d.lineAround(line.start - 1) }

// lineBelow returns an empty line at the text's end.
func (d *document) lineBelow(line value) value {
	if next, ok := d.skip(line.end, "\n", "\r\n"); ok {
		return d.lineAround(next)
	}
	return value{}
}

var (
	insertHead = lazy.Regexp(`\A\w+ (?i:into)\s+[^\s()]+\s*\(([^()]*)\)\s*(?i:values?)\s*`)
	// beforeString matches what may stand before a string that is a password as it was typed.
	beforeString = lazy.Regexp(`\A(?:(?i:md5|sha\d*|password)\(|E)`)
)

// followInsert reads the statement at text[at], if it names its columns.
func (d *document) followInsert(at int) {
	head := insertHead().FindSubmatch(d.window(at, 4*pairReach))
	if d.read += len(d.window(at, 4*pairReach)) / 8; head == nil {
		return
	}
	columns := strings.Split(string(head[1]), ",")
	for i, column := range columns {
		columns[i] = strings.Trim(column, " \t\r\n\"'`[]\\")
	}
	if !hasSecretColumn(columns) {
		return
	}
	outer := d.lineAt(at).quote
	for at += len(head[0]); d.has(at, "("); at = d.past(at, ", \t\r\n") {
		var cells []value
		cells, at = d.insertedRow(at, outer)
		d.judgeRow(columns, cells)
	}
}

// insertedRow reads the values in the brackets that open at text[at], within a program's
// string if outer is its quote. A value that is no string is empty.
func (d *document) insertedRow(at int, outer byte) (cells []value, end int) {
	depth := 0
	for limit := min(at+d.reach(MaxMatch), len(d.text)); at < limit; at++ {
		d.read++
		switch c := d.text[at]; {
		case c == '(' && depth == 0, c == ',' && depth == 1:
			depth = 1
			start := d.past(at+1, " \t\r\n")
			start += len(beforeString().Find(d.window(start, len("password("))))
			cell, ok := d.quoted(start)
			if !ok || !d.isOwnString(start, outer) {
				cell = value{}
			}
			cells = append(cells, cell)
		case c == '(':
			depth++
		case c == ')':
			if depth--; depth == 0 {
				return cells, at + 1
			}
		case c == '\'' || c == '"' || c == '\\':
			if v, ok := d.quoted(at); ok {
				at = d.past(v.end, " \t\r\n\\")
			}
		}
	}
	return nil, len(d.text)
}
