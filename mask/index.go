package mask

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Learning a value spells it in each encoding (spell.go), cuts each spelling into pieces (cut.go),
// and files each piece here under a key: its first few letters and digits. A search (find.go) reads
// a text's letters and digits (view.go) and asks a Bloom filter about every few of them, which rules
// out nearly all of an ordinary text. Only where the filter agrees is a key looked up in the map,
// and its pieces compared with the text.

const (
	// keyLen is how many letters and digits of a piece it is filed under.
	keyLen = 8
	// The filter is asked about gramLen characters at every stride-th offset of a
	// text's view. Wherever a key stands, one such gram lies within it.
	gramLen   = 5
	stride    = keyLen - gramLen + 1
	gramMask  = 1<<(8*gramLen) - 1
	shortMask = 1<<(8*minLen) - 1
	// crowded is how many entries a key should have at most.
	crowded = 4
)

// An index finds pieces by their first letters and digits, folded to lower case
// and packed little-endian. A key only proposes a place: nothing is hidden until
// the whole piece has matched.
type index struct {
	filter  filter
	entries map[uint64][]entry
	// short holds, by its first bytes, what has too few letters and digits for a key.
	short       map[uint64][]entry
	startsShort [256]bool
	// probe, in an index with no entries, is told each key that a search looks up.
	probe func(key uint64)
}

func (x *index) chain(key uint64) []entry {
	if x.probe != nil {
		x.probe(key)
	}
	return x.entries[key]
}

type entry struct {
	*spelling
	piece int32
	// lead is how many bytes of the piece stand before its key.
	lead int16
	// unescaped tells that the piece holds what looks like an escape, and is to be
	// read as one, as it is in a text that has real escapes too.
	unescaped bool
}

func (e entry) extent() extent { return e.pieces[e.piece] }
func (e entry) bytes() string  { return e.text[e.extent().start:e.extent().end] }

func newIndex() *index {
	return &index{filter: newFilter(0), entries: map[uint64][]entry{}, short: map[uint64][]entry{}}
}

func (x *index) add(v *value) {
	for _, s := range v.spellings {
		for i := range s.pieces {
			x.addEntry(entry{spelling: s, piece: int32(i)})
			if e := (entry{spelling: s, piece: int32(i), unescaped: true}); s.kind <= asWord && hasEscape(e.bytes()) {
				x.addEntry(e)
			}
		}
	}
	if x.filter.isCrowded(len(x.entries) + len(x.short)) {
		x.refilter()
	}
}

func (x *index) refilter() {
	x.filter = newFilter(len(x.entries) + len(x.short))
	for key := range x.entries {
		x.filter.addKey(key)
	}
	for key := range x.short {
		x.filter.add(key)
	}
}

// retain removes the entries of every value that keep does not accept.
func (x *index) retain(keep func(*value) bool) {
	for _, chains := range []*map[uint64][]entry{&x.entries, &x.short} {
		kept := make(map[uint64][]entry, len(*chains)) // a map does not shrink
		for key, chain := range *chains {
			if chain = slices.DeleteFunc(chain, func(e entry) bool { return !keep(e.value) }); len(chain) > 0 {
				kept[key] = chain
			}
		}
		*chains = kept
	}
	x.refilter()
}

func (x *index) addEntry(e entry) {
	key, lead, ok := e.keyFrom(0)
	if !ok {
		if text := e.bytes(); !e.unescaped && len(e.pieces) == 1 && len(text) >= minLen {
			key = binary.LittleEndian.Uint64([]byte(text[:minLen] + "\x00\x00"))
			x.short[key] = append(x.short[key], e)
			x.filter.add(key)
			x.startsShort[text[0]] = true
		}
		return
	}
	// Many values start alike, as URLs do. One that is compared whole can be filed further in.
	for e.kind == exactly && len(x.entries[key]) >= crowded {
		nextKey, nextLead, ok := e.keyFrom(lead + 1)
		if !ok {
			break
		}
		key, lead = nextKey, nextLead
	}
	// A value that repeats itself would make every match walk a long chain.
	if chain := x.entries[key]; len(chain) < crowded || chain[len(chain)-crowded].spelling != e.spelling {
		e.lead = int16(lead)
		x.entries[key] = append(chain, e)
		x.filter.addKey(key)
	}
}

// keyFrom returns the first key of e's piece at or after an offset, and where it starts.
func (e entry) keyFrom(offset int) (key uint64, lead int, ok bool) {
	view := cursor[string]{text: e.bytes(), at: offset, unescape: e.unescaped}
	for i := range keyLen {
		c, at := view.next()
		if key |= uint64(c) << (8 * i); i == 0 {
			lead = at
		}
		ok = c != 0 && lead <= maxReach
	}
	return key, lead, ok
}

// A filter is a Bloom filter of keys and their grams. Each sets three bits in one
// word, so that a question costs one load. Its length is a power of two.
type filter []uint64

var bitPatterns = func() (patterns [256]uint64) {
	for i := range patterns {
		patterns[i] = 1<<(i%64) | 1<<((i*5+i/64*7+1)%64) | 1<<((i*11+i/64*23+2)%64)
	}
	return patterns
}()

func newFilter(keys int) filter { return make(filter, 1<<bits.Len(uint(max(2*keys, 255)))) }

func (f filter) isCrowded(keys int) bool { return 3*keys > 2*len(f) }

func (f filter) place(n uint64) (word, mask uint64) {
	h := n * 0x9E3779B97F4A7C15
	return h >> 34 & uint64(len(f)-1), bitPatterns[h>>56]
}

// lacks returns the bits of n that are not set.
func (f filter) lacks(n uint64) uint64 {
	word, mask := f.place(n)
	return mask &^ f[word]
}

func (f filter) has(n uint64) bool { return f.lacks(n) == 0 }

func (f filter) add(n uint64) {
	word, mask := f.place(n)
	f[word] |= mask
}

func (f filter) addKey(key uint64) {
	f.add(key)
	for i := range stride {
		f.add(key >> (8 * i) & gramMask)
	}
}
