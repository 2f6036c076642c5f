// Package testsecret makes up secrets at run time, so that none stands in the
// repository for a scanner to flag.
package testsecret

import (
	"hash/fnv"
	"math/rand/v2"
)

// Alphabets for [From].
const (
	Alnum = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	Hex   = "0123456789abcdef"
)

// New returns 40 letters and digits that depend only on seed.
func New(seed string) string { return From(seed, Alnum, 40) }

// From returns n characters of alphabet that depend only on seed.
func From(seed, alphabet string, n int) string {
	h := fnv.New64a()
	h.Write([]byte(seed))
	random := rand.New(rand.NewPCG(h.Sum64(), 0))
	out := make([]byte, n)
	for i := range out {
		out[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(out)
}
