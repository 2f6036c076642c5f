package mask

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"
)

// maxSpread is over how many bytes of text one piece may be spread.
const maxSpread = 4 << 10

// A hit is a whole piece in a text.
type hit struct {
	entry entry
	extent
	// spaced tells that its characters are set apart, as in 5a:71:37.
	spaced bool
	// weight is how much of the value has matched up to here, in bytes.
	weight int
}

// A finder looks for the pieces that start in one block of a text.
type finder struct {
	index *index
	text  []byte
	block extent
	hits  []hit
	// last is the latest exact hit. The value's own pieces add nothing to it.
	last hit

	// metOffset tells that a line of the block starts as a dump's does.
	metOffset bool

	view view
}

// A view has room past its end, so that the compiler can see that no index overruns it.
type view [3 * blockSize]byte

var finders = sync.Pool{New: func() any { return new(finder) }}

// find appends to hits the pieces that start in block, in order.
func (x *index) find(hits []hit, text []byte, block extent) []hit {
	f := finders.Get().(*finder)
	f.index, f.text, f.block, f.hits, f.last, f.metOffset = x, text, block, hits, hit{}, false
	if len(x.entries) > 0 || x.probe != nil {
		f.searchEscaped(f.searchPlain())
		if ordered := inByteOrder(text, block, f.metOffset); ordered != nil {
			f.text = ordered
			f.searchEscaped(f.searchPlain())
			f.text = text
		}
	}
	if len(x.short) > 0 {
		f.searchShort()
	}
	slices.SortStableFunc(f.hits[len(hits):], func(a, b hit) int { return a.start - b.start })
	hits = f.hits
	f.index, f.text, f.hits, f.last = nil, nil, nil, hit{}
	finders.Put(f)
	return hits
}

// searchPlain returns how far past the block it had to read.
func (f *finder) searchPlain() (reached int) {
	starts := project(&f.view, f.text[f.block.start:f.block.end])
	size, after := starts, cursor[[]byte]{text: f.text[:min(len(f.text), f.block.end+maxSpread)], at: f.block.end}
	for ; size < starts+keyLen-1; size++ {
		f.view[size], _ = after.next()
	}

	at, passed := f.block.start, 0 // text[:at] holds this many characters of the view
	for i := stride - 1; ; i += stride {
		if i = f.index.filter.skip(&f.view, i, starts+stride-1); i >= starts+stride-1 {
			return after.at
		}
		for k := i - stride + 1; k <= i && k < starts; k++ {
			key := binary.LittleEndian.Uint64(f.view[k:])
			if !f.index.filter.has(key) {
				continue
			}
			if chain := f.index.chain(key); chain != nil {
				for ; passed <= k; at++ {
					passed += int(counts[f.text[at]])
				}
				f.try(chain, at-1, false)
			}
		}
	}
}

// skip returns the first of i, i+stride, … whose gram may be part of a key.
func (f filter) skip(view *view, i, end int) int {
	lacks := func(b []byte) uint64 { return f.lacks(binary.LittleEndian.Uint64(b) & gramMask) }
	for ; i < end && len(f) > 0; i += 4 * stride { // the second test spares a bounds check
		b := view[uint(i)%(2*blockSize):][:3*stride+keyLen]
		switch {
		case lacks(b) == 0:
			return i
		case lacks(b[stride:]) == 0:
			return i + stride
		case lacks(b[2*stride:]) == 0:
			return i + 2*stride
		case lacks(b[3*stride:]) == 0:
			return i + 3*stride
		}
	}
	return i
}

// searchEscaped tries the keys that have an escape in them.
func (f *finder) searchEscaped(reached int) {
	text := f.text[:min(len(f.text), f.block.end+maxSpread)]
	done := f.block.start // no escape before this is left to look at
	for end := min(len(text), reached+maxDumpLine); ; {
		at, ok := f.nextEscape(done, end)
		if !ok {
			return
		}
		after := at + 1
		f.metOffset = f.metOffset || text[at] == '\n'
		at = f.columnAround(at)
		for n := 0; n < keyLen-1 && at > done; {
			at--
			n += int(counts[text[at]])
		}
		done = max(f.walkEscaped(text, at), after)
	}
}

// walkEscaped goes on until a whole key has had no escape, and returns where the last one ended.
func (f *finder) walkEscaped(text []byte, at int) (done int) {
	var key uint64
	var starts [keyLen]int
	for n, plain := uint(0), 0; at < len(text) && (done == 0 || plain < keyLen-1); {
		start, char := at, text[at]
		if at++; mayEscape[char] && (char != ' ' || start >= 2 && fold[text[start-1]] != 0) && (char != '0' || hasAt(text, at, "x")) {
			if char, at = unit(text, start); at > start+1 {
				done, plain = at, -int(counts[char])
				f.metOffset = f.metOffset || text[start] == '\n'
			}
		}
		if fold[char] == 0 {
			continue
		}
		key, starts[n%keyLen] = key>>8|uint64(fold[char])<<56, start
		n++
		plain++
		first := starts[n%keyLen]
		if n >= keyLen && first >= f.block.end {
			return len(text)
		}
		if n >= keyLen && f.index.filter.has(key) {
			f.try(f.index.chain(key), first, true)
		}
	}
	return max(done, min(at, len(text)-1)-maxSpread)
}

// nextEscape returns where the first escape in text[from:end] begins that holds a letter or digit.
// The plain view sees through the others.
func (f *finder) nextEscape(from, end int) (at int, ok bool) {
	read := 0 // where the last run of backslashes ended
	last := min(len(f.text), end+maxIndent+1)
	for i := nextSign(f.text, min(from, last), last); i < last; i = nextSign(f.text, i+1, last) {
		at := i
		if f.text[i] == '0' && f.text[i+1] != 'x' { // an offset is read with the line break before it
			for at--; at > max(i-maxIndent-1, from) && (f.text[at] == ' ' || f.text[at] == '\t'); {
				at--
			}
			if f.text[at] != '\n' {
				continue
			}
		}
		if at < from || at >= end || at < read && f.text[at] == '\\' {
			continue
		}
		_, after := unit(f.text, at)
		if after > at+2 || after == at+2 && fold[f.text[at+1]] != 0 {
			return at, true
		}
		if f.text[at] == '\\' {
			read = after
		}
	}
	return 0, false
}

// columnAround moves an offset in a dump's text column, or at its end, to its start.
func (f *finder) columnAround(at int) int {
	end := at + bytes.IndexByte(f.text[at:min(at+maxColumn+1, len(f.text))], '\n')
	if end < at || afterOffset(f.text, end+1) == end+1 {
		return at
	}
	for start := max(end-maxColumn, f.block.start); start < at; start++ {
		if afterColumn(f.text, start) == end {
			return start
		}
	}
	return at
}

// searchShort tries the text itself, where the view has too little of a value.
func (f *finder) searchShort() {
	var last [8]byte
	for at := f.block.start; at < min(f.block.end, len(f.text)-minLen+1); at++ {
		if !f.index.startsShort[f.text[at]] {
			continue
		}
		word := f.text[at:]
		if len(word) < len(last) {
			word = append(last[:0], word...)[:len(last)]
		}
		key := binary.LittleEndian.Uint64(word) & shortMask
		if !f.index.filter.has(key) {
			continue
		}
		for _, e := range f.index.short[key] {
			if hasAt(f.text, at, e.bytes()) {
				f.hits = append(f.hits, hit{entry: e, extent: extent{at, at + len(e.bytes())}})
			}
		}
	}
}

// try records the entries whose piece has its first letter or digit at text[at].
func (f *finder) try(chain []entry, at int, unescape bool) {
	for _, e := range chain {
		switch start := at - int(e.lead); {
		case e.kind == exactly:
			if !unescape && hasAt(f.text, start, e.text) {
				f.last = hit{entry: e, extent: extent{start, start + len(e.text)}}
				f.hits = append(f.hits, f.last)
			}
		case f.last.start <= at && at < f.last.end && f.last.entry.value == e.value:
		default:
			h, ok := e.match(f.text, at, unescape)
			if !ok && !unescape {
				h, ok = e.match(f.text, at, true)
			}
			if ok {
				f.hits = append(f.hits, h)
			}
		}
	}
}

// match reports whether e's piece starts at text[at].
func (e entry) match(text []byte, at int, unescape bool) (hit, bool) {
	want := cursor[string]{text: e.bytes(), unescape: e.unescaped}
	got := cursor[[]byte]{text: text[:min(len(text), at+maxSpread)], at: at, unescape: unescape}
	for {
		c, _ := want.next()
		if c == 0 {
			break
		}
		if next, _ := got.next(); next != c {
			return hit{}, false
		}
	}
	if got.blank && !want.blank { // no wrapping does that, so the last letters agree by chance
		return hit{}, false
	}
	// Quoting takes up to four bytes for one. More, and it is some other text.
	if e.kind == asWord && got.skipped > 4*(len(e.bytes())-countAlnum(e.bytes())-trailing(e.bytes())) {
		return hit{}, false
	}
	return hit{entry: e, extent: extent{at, got.at}, spaced: got.skipped > 2*want.skipped+keyLen/2}, true
}

// trailing counts the bytes after the last letter or digit of s.
func trailing(s string) (n int) {
	for n < len(s) && fold[s[len(s)-1-n]] == 0 {
		n++
	}
	return n
}
