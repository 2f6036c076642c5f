package detect

import "encoding/binary"

// A sieve rules out most offsets of a text as the start of a keyword's core. It is where the
// detector spends its time, so one look-up serves two offsets: by the middle two of four bytes,
// its high half tells which bytes start a core that they end, and its low half which end one that
// they start. A byte is told only by its last four bits.
type sieve [1 << 16]uint32

// group is how many offsets share one word of results, and overhang how far past them sifting reads.
const group, overhang = 64, 2

func (s *sieve) add(core [minKeyword]byte) {
	s[pair(core[1:])] |= 1 << 31 >> (core[0] & 15)
	s[pair(core[:])] |= 1 << 15 >> (core[2] & 15)
}

// sift fills words with a bit for each offset of text at which a core may start. The text must reach into the last group.
func (s *sieve) sift(words []uint64, text []byte) []uint64 {
	whole := min(len(words), (len(text)-overhang)/group)
	s.siftGroups(words[:whole], text)
	for i := whole; i < len(words); i++ {
		var padded [group + overhang]byte
		copy(padded[:], text[i*group:])
		s.siftGroups(words[i:i+1], padded[:])
	}
	return words
}

// siftBytes is the portable form of siftGroups.
func (s *sieve) siftBytes(words []uint64, text []byte) {
	for i := range words {
		var word uint64
		for b, at := (*[group + overhang]byte)(text[i*group:]), 0; at < group; at += 2 {
			four := binary.LittleEndian.Uint32(b[at:])
			if entry := s[uint16(four>>8)]; entry<<(four&15)&(1<<31)|entry<<(four>>24&15)&(1<<15) != 0 {
				word |= uint64(entry<<(four&15)>>31|entry<<(four>>24&15)>>14&2) << at
			}
		}
		words[i] = word
	}
}
