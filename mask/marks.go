package mask

import (
	"bytes"
	"slices"

	"github.com/tongs/tongs/internal/lazy"
	"github.com/tongs/tongs/internal/words"
)

// A mark is text to hide. Of marks that overlap, the heaviest names the marker.
type mark struct {
	extent
	label  string
	weight int
}

// isLearned tells a value from a pattern's match, which weighs nothing.
func (m mark) isLearned() bool { return m.weight > 0 }

// marks is what a stream knows about its text, up to the end of a block.
type marks struct {
	// pending is not yet written out, and sorted by start.
	pending []mark
	// recent are the hits that a later one may bridge to, or lie within.
	recent []hit
	// exact is the exact hit that reaches farthest.
	exact extent
}

func (k *marks) clone() marks {
	return marks{slices.Clone(k.pending), slices.Clone(k.recent), k.exact}
}

// shift follows the text when its first n bytes are dropped.
func (k *marks) shift(n int) {
	move := func(e *extent) { e.start, e.end = max(e.start-n, 0), max(e.end-n, 0) }
	for i := range k.pending {
		move(&k.pending[i].extent)
	}
	for i := range k.recent {
		move(&k.recent[i].extent)
	}
	move(&k.exact)
}

// scan marks the secrets that start in one block of text.
func (k *marks) scan(m *Masker, opts Options, text []byte, block extent) {
	if d := m.deferred.Load(); d != nil {
		d.prepare(m, text, block)
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	k.recent = slices.DeleteFunc(k.recent, func(h hit) bool { return h.end+maxReach < block.start })
	kept := len(k.recent)
	found := m.index.find(k.recent, text, block)
	k.recent = found[:kept]
	for _, h := range found[kept:] {
		if !m.isInMarker(text, h.extent) && !isSpared(opts, text, h) {
			k.addHit(text, h)
		}
	}
	if !opts.KnownOnly {
		for _, match := range m.patterns.FindIn(text, block.start, block.end) {
			if e := (extent{match.Start, match.End}); !m.isInMarker(text, e) {
				k.add(text, mark{e, match.Rule.ID, 0})
			}
		}
	}
	slices.SortStableFunc(k.pending, func(a, b mark) int { return a.start - b.start })
}

// beforePassword matches the end of what announces one.
var beforePassword = lazy.Regexp(`(?:` + secretName + `\w*\\?["']?(?:[ \t]*[:=]>?[ \t]*|[ \t]+)\\?["']?|://[^\s:/@]*:|(?i:identified by) ['"]| -p)\z`)

func isSpared(opts Options, text []byte, h hit) bool {
	value := h.entry.value.text
	if opts.Spare != nil && opts.Spare(value) {
		return true
	}
	return h.entry.kind == exactly && h.entry.value.isWord && h.entry.text == value &&
		(opts.Given == nil || !opts.Given(value)) && !beforePassword().Match(words.Last(text[max(h.start-64, 0):h.start], 2))
}

func (k *marks) addHit(text []byte, h hit) {
	label := h.entry.value.label
	if h.entry.kind == exactly {
		if h.end > k.exact.end {
			k.exact = h.extent
		}
		k.pending = append(k.pending, mark{align(text, h.extent), label, h.end - h.start})
		return
	}
	if k.exact.start <= h.start && h.end <= k.exact.end { // a piece that two values share
		return
	}
	e := extent{-1, h.reachRight(text)}
	h.weight = len(h.entry.bytes())
	for _, earlier := range slices.Backward(k.recent[max(len(k.recent)-64, 0):]) {
		if h.bridges(text, earlier) {
			e.start, h.weight = min(earlier.end-1, h.start), h.weight+earlier.weight
			break
		}
	}
	if e.start < 0 {
		e.start = h.reachLeft(text)
	}
	if h.entry.kind == asHex {
		e = widenInDump(text, e)
	}
	k.recent = append(k.recent, h)
	k.add(text, mark{e, label, h.weight})
}

func (k *marks) add(text []byte, m mark) {
	withinStrings(text, align(text, m.extent), func(e extent) { k.pending = append(k.pending, mark{e, m.label, m.weight}) })
}

// next takes the first marks that overlap one another, if they start before limit.
func (k *marks) next(limit int) (merged mark, ok bool) {
	if len(k.pending) == 0 || k.pending[0].start >= limit {
		return mark{}, false
	}
	merged = k.pending[0]
	n := 1
	for ; n < len(k.pending) && k.pending[n].start < merged.end; n++ {
		if m := k.pending[n]; m.weight > merged.weight {
			merged.label, merged.weight = m.label, m.weight
		}
		merged.end = max(merged.end, k.pending[n].end)
	}
	if n == len(k.pending) {
		k.pending = k.pending[:0]
	} else {
		k.pending = k.pending[n:]
	}
	return merged, true
}

// isInMarker reports whether e lies in a marker that m could have written, so that
// masking twice changes nothing. Any other label could be a secret in disguise.
func (m *Masker) isInMarker(text []byte, e extent) bool {
	from := max(e.start-maxReach, 0)
	if bytes.IndexByte(text[from:e.start+1], '[') < 0 { // much faster than the search backwards
		return false
	}
	open := bytes.LastIndexByte(text[from:e.start+1], '[')
	if !hasAt(text, from+open, markerStart) {
		return false
	}
	start := from + open + len(markerStart)
	label, _, closed := bytes.Cut(text[start:min(len(text), start+maxReach)], []byte("]"))
	return closed && e.end <= start+len(label)+1 && (m.labels[string(label)] != nil || m.patterns.Has(string(label)) || m.deferred.Load().has(string(label)))
}
