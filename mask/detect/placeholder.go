package detect

import (
	"bytes"
	"regexp"
	"strings"
	"sync"

	"github.com/tongs/tongs/internal/words"
)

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
