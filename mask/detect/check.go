package detect

import (
	"bytes"

	"github.com/tongs/tongs/internal/words"
)

// isRandom rejects identifiers that happen to fit a format's alphabet.
// A short secret can read as words by chance, but then has digits strewn in.
func isRandom(secret []byte) bool {
	return !words.Ordinary(string(secret)) || strewnDigit().Match(secret)
}

var strewnDigit = lazy(`[A-Z].*[a-z]\d+[a-z]|[a-z]\d+[a-z].*[A-Z]|[a-z].*[A-Z]\d+[a-z]|(?:[A-Za-z]\d+[A-Za-z].*){2}`)

// isSample reports whether a secret is one of documentation's stand-ins.
func isSample(secret []byte) bool {
	if len(secret) > 256 { // keys hold runs of zeros, and any short text by chance
		return false
	}
	for _, sign := range []string{"EXAMPLE", "xxxxxxxx", "XXXXXXXX", "********", "0000000000000000"} {
		if bytes.Contains(secret, []byte(sign)) {
			return true
		}
	}
	return false
}
