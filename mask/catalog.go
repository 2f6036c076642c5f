package mask

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"sync"
)

// Learning a value takes a tenth of a millisecond, which a short-lived process cannot pay for
// thousands. But nothing of a value is hidden unless one of its keys stands in the text. So a
// catalog lists each value's keys, and a value is learned only when a text has one of them.

const (
	// An item of a catalog is a key's hash, and then the value's place in the list.
	placeBits = 24
	// always is the hash under which a value stands that cannot be found by a key.
	always = 0
	// maxProbed is how much text is searched through a catalog, for each of its values. Past that, learning all is cheaper.
	maxProbed = 2 << 10
)

// A Labelled is a value, and the label to learn it under.
type Labelled struct{ Label, Value string }

func hashOf(key uint64) uint64 { return key * 0x9E3779B97F4A7C15 >> placeBits << placeBits }

// Catalog returns what [Masker.Defer] needs for these values, in this order. It is as secret
// as they are, and fits only this build of the program.
func Catalog(values []Labelled) []byte {
	var items []uint64
	for place, v := range values {
		text := trimmed(v.Value)
		if isTooWeak(text) {
			continue
		}
		x := newIndex()
		if x.add(newValue("", text)); len(x.short) > 0 {
			items = append(items, always|uint64(place))
		}
		for key := range x.entries {
			items = append(items, hashOf(key)|uint64(place))
		}
	}
	slices.Sort(items)
	data, _ := binary.Append(nil, binary.LittleEndian, items) // numbers always encode
	return append(data, checksum(values, data)...)
}

// checksum ties items to their values. With any others, the wrong ones would be learned.
func checksum(values []Labelled, items []byte) []byte {
	sum := crc32.ChecksumIEEE(items)
	var buffer []byte
	for _, v := range values {
		buffer = append(binary.AppendUvarint(buffer[:0], uint64(len(v.Value))), v.Value...)
		sum = crc32.Update(sum, crc32.IEEETable, buffer)
	}
	return binary.LittleEndian.AppendUint32(nil, sum)
}

// deferred holds the values that are hidden, but have not been needed yet.
type deferred struct {
	values []Labelled
	items  []uint64
	places func() map[string]int // by label, as a marker has it

	mu      sync.Mutex // taken before the masker's
	learned []bool
	probed  int
}

func newDeferred(values []Labelled, catalog []byte) (*deferred, error) {
	errOther := errors.New("the catalog is not that of these values")
	items := catalog[:max(len(catalog)-crc32.Size, 0)]
	if !bytes.Equal(catalog[len(items):], checksum(values, items)) {
		return nil, errOther
	}
	d := &deferred{values: slices.Clone(values), items: make([]uint64, len(items)/8), learned: make([]bool, len(values))}
	for i := range d.items {
		if d.items[i] = binary.LittleEndian.Uint64(items[8*i:]); placeOf(d.items[i]) >= len(values) {
			return nil, errOther
		}
	}
	d.places = sync.OnceValue(func() map[string]int {
		places := make(map[string]int, len(d.values))
		for place, v := range d.values {
			places[inMarker(v.Label)] = place
		}
		return places
	})
	return d, nil
}

// Defer hides values as [Masker.Learn] does, but learns each only when a text may hold it.
// Each has a label of its own. A catalog that is damaged, or that of other values, is an error.
func (m *Masker) Defer(values []Labelled, catalog []byte) error {
	d, err := newDeferred(values, catalog)
	if err != nil {
		return err
	}
	size := 0
	for _, v := range values {
		size += len(v.Value) + overhead
	}
	m.mu.Lock()
	fits := m.current+m.reserved+size <= maxCurrent
	if fits {
		m.reserved += size
	}
	m.mu.Unlock()
	if !fits {
		return errFull
	}
	for done := false; !done; {
		earlier := m.deferred.Load()
		if earlier != nil { // first, as a stream may scan at any time
			earlier.mu.Lock()
			earlier.learnAll(m)
			earlier.mu.Unlock()
		}
		d.learn(m, always)
		done = m.deferred.CompareAndSwap(earlier, d)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.revision++
	return nil
}

// has reports whether a value was deferred under label.
func (d *deferred) has(label string) bool {
	if d == nil {
		return false
	}
	_, ok := d.places()[label]
	return ok
}

// learnUnder comes before a newer value for label, which this one would else displace as the latest.
func (d *deferred) learnUnder(m *Masker, label string) {
	if d.has(label) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.learnAt(m, d.places()[label])
	}
}

func placeOf(item uint64) int { return int(item & (1<<placeBits - 1)) }

// prepare learns the values that may start in a block of text.
func (d *deferred) prepare(m *Masker, text []byte, block extent) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.probed += block.end - block.start; d.probed > maxProbed*len(d.values) {
		d.learnAll(m)
		m.deferred.CompareAndSwap(d, nil)
		return
	}
	probe := index{filter: filter{^uint64(0)}, probe: func(key uint64) { d.learn(m, hashOf(key)) }}
	probe.find(nil, text, block)
}

func (d *deferred) learn(m *Masker, hash uint64) {
	i, _ := slices.BinarySearch(d.items, hash)
	for ; i < len(d.items) && d.items[i]>>placeBits == hash>>placeBits; i++ {
		d.learnAt(m, placeOf(d.items[i]))
	}
}

func (d *deferred) learnAll(m *Masker) {
	for place := range d.values {
		d.learnAt(m, place)
	}
}

func (d *deferred) learnAt(m *Masker, place int) {
	if v := d.values[place]; !d.learned[place] {
		d.learned[place] = true
		_ = m.learn(inMarker(v.Label), v.Value, len(v.Value)+overhead) // its room is reserved, and a weak one is not hidden
	}
}
