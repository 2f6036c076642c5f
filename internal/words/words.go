// Package words tells words and identifiers from random letters. It needs no
// dictionary: most pairs of letters hardly occur in a word.
package words

import (
	"iter"
	"regexp"
	"strings"
	"sync"
)

// follows lists the letters that commonly come after each letter. These 43 % of
// all pairs make up 98.5 % of those in a sample of English words.
var follows = [26]string{
	"bcdfgiklmnprstuvwy", "adeilorstuy", "acehiklorstuy", "adeilorstuy", "abcdefghilmnopqrstuvwxy",
	"aefilortuy", "aeghilnorsu", "aeiortu", "abcdefgklmnoprstvxz", "aeou", "eins", "adefilostuvy",
	"abeimopsu", "acdefgiklnostuvy", "abcdefgiklmnoprstuvw", "aehiloprstu", "u", "abcdefgiklmnoprstuvwy",
	"acefhiklmnopstuwy", "acehiloprstuwy", "abcdefgilmnoprst", "aeio", "aehinors", "aceipt", "inps", "aei",
}

// IsAlnum reports whether c is an ASCII letter or digit.
func IsAlnum(c byte) bool { return isDigit(c) || isLower(c|0x20) }

func isDigit(c byte) bool { return c-'0' < 10 }
func isLower(c byte) bool { return c-'a' < 26 }
func isUpper(c byte) bool { return c-'A' < 26 }

// Runs yields the bounds of each run of letters and digits in s.
func Runs(s string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for i := 0; i < len(s); i++ {
			start := i
			for i < len(s) && IsAlnum(s[i]) {
				i++
			}
			if i > start && !yield(start, i) {
				return
			}
		}
	}
}

// All yields the bounds of each word of three letters or more in s. Digits,
// punctuation and the humps of camelCase end a word.
func All(s string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start := 0; start < len(s); {
			end := segmentEnd(s, start)
			if isWord(s[start:end]) && !yield(start, end) {
				return
			}
			start = end
		}
	}
}

// segmentEnd returns the end of the lower, Capitalised or UPPER letters at s[i].
func segmentEnd(s string, i int) int {
	end := i + 1
	switch {
	case isUpper(s[i]) && end < len(s) && isUpper(s[end]):
		for end < len(s) && isUpper(s[end]) && (end+1 == len(s) || !isLower(s[end+1])) {
			end++
		}
	case isLower(s[i] | 0x20):
		for end < len(s) && isLower(s[end]) {
			end++
		}
	}
	return end
}

func isWord(letters string) bool {
	if len(letters) < 3 || !strings.ContainsAny(letters, "aeiouyAEIOUY") {
		return false
	}
	rare := 0
	for i := 1; i < len(letters); i++ {
		if strings.IndexByte(follows[letters[i-1]|0x20-'a'], letters[i]|0x20) < 0 {
			rare++
		}
	}
	return rare <= len(letters)/5
}

// Ordinary reports whether s reads as words: three quarters of its letters stand in
// some, and digits are not scattered between them.
func Ordinary(s string) bool {
	letters, inWords, words, numbers := 0, 0, 0, 0
	for i := range len(s) {
		switch {
		case isLower(s[i] | 0x20):
			letters++
		case isDigit(s[i]) && (i == 0 || !isDigit(s[i-1])):
			numbers++
		}
	}
	for start, end := range All(s) {
		inWords += end - start
		words++
	}
	return words > 0 && 4*inWords >= 3*letters && numbers <= words+1
}

// Rarity scores how seldom a few bytes occur in prose and code. Greater is rarer.
func Rarity(s string) (score int) {
	const byFrequency = " etaoinsr\"\n.lcd0/u:m1p-h_fg2b,=ywv" // in a mix of both
	for i := range len(s) {
		rank := strings.IndexByte(byFrequency, s[i])
		if rank < 0 {
			rank = len(byFrequency)
		}
		score += rank
		if i > 0 && isLower(s[i-1]) && isLower(s[i]) && strings.IndexByte(follows[s[i-1]-'a'], s[i]) < 0 {
			score += len(byFrequency)
		}
	}
	if strings.Trim(s, "abcdefghijklmnopqrstuvwxyz ") == "" { // may be a piece of any sentence
		score /= 2
	}
	return score
}

// IsPlaceholder reports whether s is what people write where a secret is yet to be filled in.
func IsPlaceholder(s string) bool { return placeholder().MatchString(s) }

var placeholder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)` + strings.Join([]string{
		`\A(?:your|insert|enter|replace|put|paste|add)[_ .-]?[a-z_ .-]*(?:key|token|secret|pass(?:word)?|here|me|this|value|id)\z`,
		`\A(?:my|some|the|a|db|user|new|old|example|sample|dummy|fake|test|mock|placeholder)?[_ .-]?(?:api|access|auth|client|secret|private)?[_ .-]?(?:key|token|secret|pass(?:word|wd)?|pwd|pw|value|string)\z`,
		`[_ .-]here\z|\Ayour[_ -]|change[_ -]?(?:me|this)\z|\Achange[_ -]?(?:me|this)[_ -]|placeholder|redacted|\A\.\.\.|\.\.\.\z|…`,
		`\A(?:x+|\*+|\.+|-+|_+|#+|•+|todo|tbd|fixme|none|null|nil|undefined|empty|unset|n/a|example|dummy|masked|hidden|filtered)\z`,
		`\A(?:(?:user|to[_ -]?be)[_ -]?(?:provided|supplied|defined|set|filled|replaced)|not[_ -]?(?:set|needed|used))\z`,
	}, "|"))
})
