package mask

import (
	"strings"

	"github.com/tongs/tongs/internal/words"
)

// A secret is cut into pieces at offsets that are fixed when it is learned, and
// only a whole piece is ever matched. Someone who knows how a secret starts can
// therefore not test the next character: they would have to guess a whole piece.
const (
	// pieceBits is the least that a piece is worth, in tenths of a bit and with
	// letter case ignored: nine letters and digits, or twelve hex digits.
	pieceBits = 460
	// maxPiece bounds a piece, in bytes.
	maxPiece = 256
	// wall marks a byte that is no secret in itself, and that no piece includes.
	wall = -1
)

// An extent is the bytes from start up to end.
type extent struct{ start, end int }

// cut returns the pieces of s, which are none if it is too weak.
func cut(s string) (pieces []extent) {
	worth := appraise(s)
	// Larger pieces keep the index of a huge secret small.
	least := pieceBits * min(1+len(s)/(64<<10), 3)
	for start := 0; start < len(s); start++ {
		end, total := start, 0
		for ; end < len(s) && worth[end] != wall; end++ {
			total += int(worth[end])
		}
		// Even shares leave no small remainder to guess.
		for n, at := total/least, start; n > 0; n-- {
			for worth[at] == 0 {
				at++
			}
			piece, share := extent{start: at}, 0
			for share < total/n {
				share += int(worth[at])
				at++
			}
			piece.end = min(at, piece.start+maxPiece)
			pieces, total = append(pieces, piece), total-share
		}
		start = end
	}
	return pieces
}

// appraise says how hard each byte of s is to guess, in tenths of a bit.
// Punctuation counts for nothing, as matching ignores it.
func appraise(s string) []int8 {
	worth := make([]int8, len(s))
	fill := func(start, end int, with int8) {
		for i := start; i < end; i++ {
			worth[i] = with
		}
	}
	var token extent
	prefix := false
	for start, end := range words.Runs(s) {
		if start >= token.end {
			token, prefix = tokenAt(s, start), true
			wallOff(s, token, worth)
		}
		run := s[start:end]
		prefix = prefix && isVendorPrefix(s[token.start:token.end], extent{start - token.start, end - token.start})
		switch {
		case prefix || len(run) > 3 && words.Ordinary(run):
			fill(start, end, wall)
		case words.Ordinary(run): // between a password's punctuation, three letters often are one
			fill(start, end, 10)
		case strings.Trim(run, "0123456789") == "":
			fill(start, end, 33)
		case len(run) >= 4 && strings.Trim(run, "0123456789abcdefABCDEF") == "":
			fill(start, end, 40)
		default:
			fill(start, end, 52)
			for from, to := range words.All(run) {
				if to-from >= 7 { // shorter ones turn up by chance
					fill(start+from, start+to, wall)
				}
			}
		}
	}
	for i := 2; i < len(s); i++ {
		if step := s[i] - s[i-1]; step <= 1 && step == s[i-1]-s[i-2] && worth[i] != wall { // aaa, 123
			worth[i] = 0
		}
	}
	return worth
}

// tokenAt returns the letters, digits and joining marks that start at s[i].
func tokenAt(s string, i int) extent {
	end := i
	for end < len(s) && (words.IsAlnum(s[end]) || strings.IndexByte("-_.+/~\r\n", s[end]) >= 0) {
		end++
	}
	return extent{i, end}
}

// wallOff has a long token cut by itself, and so at the same offsets in every value
// that holds it. Two cuts of the same bytes would make for small steps to guess.
func wallOff(s string, token extent, worth []int8) {
	for _, edge := range []int{token.start - 1, token.end} {
		if token.end-token.start >= 20 && edge >= 0 && edge < len(s) {
			worth[edge] = wall
		}
	}
}

// isVendorPrefix reports whether a run near the start of a long token looks like
// the sk, ant or api03 that anyone knows.
func isVendorPrefix(s string, run extent) bool {
	text := s[run.start:run.end]
	return len(text) <= 6 && run.end <= 16 && len(s)-run.end > 20 && strings.IndexByte("-_.", s[run.end]) >= 0 &&
		(text == strings.ToLower(text) || text == strings.ToUpper(text))
}
