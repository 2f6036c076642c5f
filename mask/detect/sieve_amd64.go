//go:build !purego

package detect

import "golang.org/x/sys/cpu"

// siftVectors reads n groups and their overhang, and writes n words.
//
//go:noescape
func siftVectors(s *sieve, words *uint64, n int, text *byte)

func (s *sieve) siftGroups(words []uint64, text []byte) {
	if !cpu.X86.HasAVX2 || len(words) == 0 {
		s.siftBytes(words, text)
		return
	}
	siftVectors(s, &words[0], len(words), &text[:len(words)*group+overhang][0])
}
