//go:build !amd64 || purego

package detect

func (s *sieve) siftGroups(words []uint64, text []byte) { s.siftBytes(words, text) }
