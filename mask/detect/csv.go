package detect

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/lazy"
)

// maxHeader bounds the row that names a CSV file's columns.
const maxHeader = 8 << 10

// beforeHeader matches a byte order mark, Excel's hint at the separator, and blank lines.
var beforeHeader = lazy.Regexp(`\A\x{FEFF}?(?:sep=.)?[\r\n]*`)

// findInColumns reads a CSV or TSV file, whose start is head if that is set.
func (d *document) findInColumns(head []byte) {
	if !strings.Contains(d.base, ".csv") && !strings.Contains(d.base, ".tsv") {
		return
	}
	if head == nil {
		head = d.text
	}
	header, at := &document{text: head[:min(len(head), maxHeader)]}, 0
	start := len(beforeHeader().Find(header.text))
	line := header.text[start:header.lineAround(start).end]
	separator := slices.MaxFunc([]byte(",;\t|"), func(a, b byte) int { return bytes.Count(line, []byte{a}) - bytes.Count(line, []byte{b}) })
	cells, end := header.record(nil, start, separator)
	var columns []string
	for _, cell := range cells {
		name := string(header.text[cell.start:min(cell.end, cell.start+maxName)])
		if !hasSecretColumn([]string{name}) { // or it would be judged again in each row
			name = ""
		}
		columns = append(columns, name)
	}
	if !hasSecretColumn(columns) {
		return
	}
	if bytes.HasPrefix(d.text, header.text[:end]) {
		at = end
	}
	for at < len(d.text) && !d.isCancelled() {
		cells, at = d.record(cells[:0], at, separator)
		n := min(len(cells), len(columns)) // exports leave out empty cells at the end, or add one
		d.judgeRow(columns[:n], cells[:n])
	}
}

// record appends the cells of the row at text[at], and returns where the next starts.
func (d *document) record(cells []value, at int, separator byte) (_ []value, next int) {
	for ; at < len(d.text); at++ {
		start := d.past(at, " ")
		cell, ok := d.quotedCell(start)
		if at = start; ok {
			at = cell.end
		}
		for at < len(d.text) && d.text[at] != separator && d.text[at] != '\n' && d.text[at] != '\r' {
			at++
		}
		if !ok {
			cell = d.trimmed(value{start: start, end: at, quoted: true}, blanks)
		}
		if cells = append(cells, cell); at == len(d.text) || d.text[at] != separator {
			break
		}
	}
	return cells, d.past(at, "\r\n")
}

// quotedCell reads a cell in quotes, within which a quote is doubled.
func (d *document) quotedCell(at int) (_ value, ok bool) {
	for end := at + 1; d.has(at, `"`); end += 2 {
		i := bytes.IndexByte(d.text[end:], '"')
		if i < 0 {
			break
		}
		if end += i; !d.has(end+1, `"`) {
			return value{start: at + 1, end: end, quoted: true}, true
		}
	}
	return value{}, false
}
