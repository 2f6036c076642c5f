package words

import (
	"regexp"
	"strings"
	"sync"
)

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
