package detect

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/tongs/tongs/internal/words"
)

const (
	// minKeyword is the length of a keyword's core.
	minKeyword = 3
	// maxOffset bounds how far into a keyword its core lies.
	maxOffset = 16
)

// A keywordSet finds many keywords in one pass. Each is filed under its core, the
// three bytes of it that are least likely in ordinary text.
type keywordSet struct {
	sieve sieve
	// keywordless lists the rules that are tried on every text.
	keywordless []int
	// byCore is indexed by a core's hash.
	byCore [1 << coreBits]*keyword
}

type keyword struct {
	text    []byte
	offset  int // of the core
	rule    int
	anyCase bool
	core    uint32
	next    *keyword // with the same hash
}

const coreBits = 12

func hashOf(core uint32) uint32 { return core * 0x9E3779B1 >> (32 - coreBits) }

func packed(core []byte) uint32 { return uint32(pair(core)) | uint32(core[2])<<16 }

func pair(b []byte) uint16 { return binary.LittleEndian.Uint16(b) }

func (s *keywordSet) add(text string, rule int, anyCase bool) {
	k := keyword{text: []byte(text), rule: rule, anyCase: anyCase}
	for offset := range min(len(text)-minKeyword, maxOffset) + 1 {
		if words.Rarity(text[offset:][:minKeyword]) > words.Rarity(text[k.offset:][:minKeyword]) {
			k.offset = offset
		}
	}
	cores := [][minKeyword]byte{[minKeyword]byte(k.text[k.offset:])}
	for i := range minKeyword {
		for _, core := range cores {
			if anyCase && core[i]|0x20-'a' < 26 {
				core[i] ^= 0x20
				cores = append(cores, core)
			}
		}
	}
	for _, core := range cores {
		filed := k
		filed.core = packed(core[:])
		first := &s.byCore[hashOf(filed.core)]
		s.sieve.add(core)
		filed.next, *first = *first, &filed
	}
}

func (k *keyword) startsAt(text []byte, at int) bool {
	if at+len(k.text) > len(text) || (text[at]^k.text[0])&^0x20 != 0 {
		return false
	}
	text = text[at : at+len(k.text)]
	return bytes.Equal(text, k.text) || k.anyCase && bytes.EqualFold(text, k.text)
}

type occurrence struct{ at, rule int }

// in appends, in order, the keywords that start in text[from:to] to an empty list.
func (s *keywordSet) in(found []occurrence, text []byte, from, to int) []occurrence {
	end := min(to+maxOffset, len(text)-minKeyword+1) // of where a core can start
	var groups [32]uint64
	for start := from; start < end; {
		for _, may := range s.sieve.sift(groups[:min(len(groups), (end-start+group-1)/group)], text[start:]) {
			for ; may != 0; may &= may - 1 {
				i := start + bits.TrailingZeros64(may)
				if i >= end {
					break
				}
				core := packed(text[i:])
				for k := s.byCore[hashOf(core)]; k != nil; k = k.next {
					if at := i - k.offset; k.core == core && at >= from && at < to && k.startsAt(text, at) {
						found = inserted(found, occurrence{at, k.rule})
					}
				}
			}
			start += group
		}
	}
	return slices.Compact(found)
}

// inserted keeps a list in order. The place is near its end, as a core lies near its keyword's start.
func inserted(list []occurrence, o occurrence) []occurrence {
	i := len(list)
	for i > 0 && cmp.Or(list[i-1].at-o.at, list[i-1].rule-o.rule) > 0 {
		i--
	}
	return slices.Insert(list, i, o)
}
