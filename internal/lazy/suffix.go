package lazy

import (
	"regexp"
	"regexp/syntax"
	"slices"
)

// Suffix returns a test of whether a short text ends in a match of pattern, which must not name a
// character past ASCII. It reads backwards, and so ends at once where a search for pattern\z
// would try every start.
func Suffix(pattern string) func(text []byte) bool {
	backwards := once(func() *regexp.Regexp {
		tree, err := syntax.Parse(pattern, syntax.Perl)
		if err != nil {
			panic(err)
		}
		reverse(tree)
		return regexp.MustCompile(`\A(?:` + tree.String() + `)`)
	})
	return func(text []byte) bool {
		reversed := slices.Clone(text)
		slices.Reverse(reversed)
		return backwards().Match(reversed)
	}
}

func reverse(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		slices.Reverse(re.Rune)
	case syntax.OpConcat:
		slices.Reverse(re.Sub)
	case syntax.OpBeginText:
		re.Op = syntax.OpEndText
	}
	for _, sub := range re.Sub {
		reverse(sub)
	}
}
