package detect

import (
	"bytes"
	"regexp"
	"strings"
	"sync"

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

// Patterns are compiled on first use, to keep them out of every program's start.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// reference matches the ways in which shells, templates and tools stand in for a value.
var reference = lazy(strings.Join([]string{
	`\$\{[A-Za-z_{!#][\w .:/-]*(?:[}(\[|"']|:[-?=+])|\$\([A-Za-z][\w ./-]*[)$"'<|]|\A\$[{(][A-Za-z][\w ./:-]*\z|\$\(<|\{\{.*\}\}|\{% .*%\}|[#%]\{[\w.:@\[\]'"]+\}|%\(\w+\)s|<%[= ].*%>`,
	`\A(?:\[hidden(?::[^\]]+)?\]\s*)+\z`,
	`\A(?:\$?\{\{|\$[A-Z_]+(?:\\[nr]|\$[A-Z_]+\z))|\{\w+:\d+\}`,
	`\A(?:\$(?:env:)?[A-Z_][A-Z0-9_]*|\$[a-z_][a-zA-Z_]*|\$\{?\d\}?|%\w+%|%~?\d|%\+?[svdq]|@[\w.]+@|__\w+__|\{[\w.\[\]']*\}|<[\w .,:/'-]+>|\[[A-Za-z _-]+\])\z`,
	`\A(?:ENC[\[(]|\$ANSIBLE_VAULT|(?:op|vault|local|env|secretref|sm)://|arn:aws|ref\+\w+://)`,
}, "|"))

// isPlaceholder reports whether what stands in a secret's place is none.
func isPlaceholder(value []byte) bool {
	return isReference(value) || words.IsPlaceholder(string(value))
}

func isReference(value []byte) bool {
	return len(bytes.TrimSpace(value)) == 0 || reference().Match(value)
}
