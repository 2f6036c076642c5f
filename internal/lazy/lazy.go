// Package lazy keeps work out of a program's start, which the hook pays for at each of an agent's calls.
package lazy

import (
	"regexp"
	"sync"
	"testing"
)

// Regexp compiles a pattern on first use. A test compiles it at once, and so finds a mistake in any.
func Regexp(pattern string) func() *regexp.Regexp {
	return once(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func once(compile func() *regexp.Regexp) func() *regexp.Regexp {
	compiled := sync.OnceValue(compile)
	if testing.Testing() {
		compiled()
	}
	return compiled
}
