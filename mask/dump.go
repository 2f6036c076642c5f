package mask

import (
	"bytes"
)

// A dump by xxd, hexdump, od or curl breaks a secret up with an offset before each
// line's bytes, and may repeat them as text after.

// maxDumpLine is wider than any line of a dump with 16 bytes to a line.
const maxDumpLine = 100

// maxIndent bounds the white space before a line's offset.
const maxIndent = 16

// afterOffset returns the end of the offset at the start of a line, or i.
func afterOffset[T chars](text T, i int) int {
	start := i
	for start < min(len(text), i+maxIndent) && (text[start] == ' ' || text[start] == '\t') {
		start++
	}
	if !hasAt(text, start, "0") {
		return i
	}
	end := start
	for end < start+8 && digitsAt(text, end, 1, 16) >= 0 {
		end++
	}
	if end-start >= 4 && (hasAt(text, end, " ") || hasAt(text, end, ": ")) {
		return end + 1
	}
	return i
}

// maxColumn is the width of a text column, with its bars and the spaces before it.
const maxColumn = len("  |") + 16 + len("|\r")

// afterColumn returns the end of the text column that starts at text[i], or i+1.
// Its dump has a colon after each offset or bars around the column: od has neither.
func afterColumn[T chars](text T, i int) int {
	if digitsAt(text, i-2, 2, 16) < 0 || !hasAt(text, i, "  ") && !isCurlColumn(text, i) {
		return i + 1
	}
	for end := i; end < min(len(text), i+maxColumn+1); end++ {
		if text[end] != '\n' {
			continue
		}
		if body := afterOffset(text, end+1); body > end+1 && (text[body-1] == ':' || text[i+2] == '|') {
			return end
		}
		break
	}
	return i + 1
}

// isCurlColumn reports whether the last of several bytes in hex is followed by one space
// and a whole line's text, as in curl --trace.
func isCurlColumn[T chars](text T, i int) bool {
	return hasAt(text, i-3, " ") && hasAt(text, i-6, " ") && digitsAt(text, i-5, 2, 16) >= 0 &&
		(hasAt(text, i+1+16, "\n") || hasAt(text, i+1+16, "\r\n"))
}

// widenInDump extends a match in a dump's hex to the rest of its lines, as their
// text column shows the same bytes.
func widenInDump(text []byte, e extent) extent {
	if body, _, ok := dumpLine(text, e.start); ok {
		if hasAt(text, body, " ") {
			body++
		}
		e.start = min(e.start, body)
	}
	if _, end, ok := dumpLine(text, e.end-1); ok {
		e.end = max(e.end, end)
	}
	return e
}

// dumpLine returns where the line around text[i] goes on after its offset, and where it ends.
func dumpLine(text []byte, i int) (body, end int, ok bool) {
	from := max(i-maxDumpLine, 0)
	start := from + bytes.LastIndexByte(text[from:i], '\n') + 1
	line, _, _ := bytes.Cut(text[start:min(len(text), start+maxDumpLine)], []byte("\n"))
	line = bytes.TrimSuffix(line, []byte("\r"))
	body = afterOffset(text, start)
	return body, start + len(line), body > start && len(line) < maxDumpLine && start+len(line) > i
}

// inByteOrder returns a copy of text in which the dumps around block show their bytes in order, or
// nil if none has to change. Plain hexdump and od -x print words of 16 bits, the second byte first.
// Without metOffset, only the block's first line can have one.
func inByteOrder(text []byte, block extent, metOffset bool) (ordered []byte) {
	end := block.start + 1
	if metOffset {
		end = block.end
	}
	for at := max(block.start-maxDumpLine, 0); at < min(end, len(text)); {
		if body := afterOffset(text, at); body > at {
			line, _, _ := bytes.Cut(text[body:min(len(text), body+maxDumpLine)], []byte("\n"))
			if isInWords(line) {
				if ordered == nil {
					ordered, end = bytes.Clone(text), block.end+maxSpread
				}
				for word := range bytes.FieldsSeq(ordered[body : body+len(line)]) {
					word[0], word[1], word[2], word[3] = word[2], word[3], word[0], word[1]
				}
			}
		}
		next := bytes.IndexByte(text[at:min(end, len(text))], '\n')
		if next < 0 {
			break
		}
		at += next + 1
	}
	return ordered
}

func isInWords(line []byte) (ok bool) {
	for word := range bytes.FieldsSeq(line) {
		if ok = len(word) == 4 && digitsAt(word, 0, 4, 16) >= 0; !ok {
			break
		}
	}
	return ok
}
