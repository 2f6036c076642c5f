package mask

import (
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tongs/tongs/internal/words"
)

// escapers write a text as common programs do. Most values need none of them, as
// their letters and digits give them away through any escaping.
var escapers = []func(string) string{
	inJSON, inASCII, html.EscapeString, url.QueryEscape, url.PathEscape,
	percentBut(""),
	percentBut("/"),                // Python's quote
	percentBut("!'()*"),            // JavaScript's encodeURIComponent
	percentBut("!'()*;,/?:@&=+$#"), // and encodeURI
	func(s string) string { return strings.NewReplacer("%2A", "*", "~", "%7E").Replace(url.QueryEscape(s)) }, // a browser's form
	strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace,
	strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace,
	strings.NewReplacer(`"`, `""`).Replace,
	strings.NewReplacer(`'`, `''`).Replace,
	strings.NewReplacer(`'`, `'\''`).Replace,
	strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace,
	strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&#x27;").Replace,
	eachForeign(func(char string) string { return fmt.Sprintf("&#%d;", []rune(char)[0]) }),
	eachForeign(func(char string) string { return strings.ReplaceAll(fmt.Sprintf(" % x", char), " ", `\x`) }),
	eachForeign(func(char string) (octal string) {
		for i := range len(char) {
			octal += fmt.Sprintf(`\%o`, char[i])
		}
		return octal
	}),
	func(s string) (shell string) {
		for _, c := range s {
			if c < utf8.RuneSelf && !words.IsAlnum(byte(c)) && !strings.ContainsRune("%+-./:=@_", c) {
				shell += `\`
			}
			shell += string(c)
		}
		return shell
	},
}

// percentBut makes an escaper for URLs that also leaves the characters in safe.
func percentBut(safe string) func(string) string {
	pairs := []string{"+", "%20"}
	for _, c := range safe {
		pairs = append(pairs, fmt.Sprintf("%%%02X", c), string(c))
	}
	restore := strings.NewReplacer(pairs...)
	return func(s string) string { return restore.Replace(url.QueryEscape(s)) }
}

// escapings returns s as each escaper writes it, and as that stands in JSON.
func escapings(s string) []string {
	all := []string{s, inUTF16(s)}
	for _, escape := range escapers {
		once := escape(s)
		all = append(all, once, inJSON(once), inASCII(once))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// inJSON escapes as Go does.
func inJSON(s string) string {
	quoted, _ := json.Marshal(s) // a string always encodes
	return string(quoted[1 : len(quoted)-1])
}

// inASCII escapes for JSON as Python does.
func inASCII(s string) string { return foreignInJSON(asciiInJSON.Replace(s)) }

var (
	asciiInJSON   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	foreignInJSON = eachForeign(func(char string) (escaped string) {
		for _, unit := range utf16.Encode([]rune(char)) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	})
)

func inUTF16(s string) string {
	wide := make([]byte, 0, 32) // on the stack, as most calls are for one character
	for _, c := range s {
		for _, unit := range utf16.AppendRune(make([]uint16, 0, 2), c) {
			wide = append(wide, byte(unit), byte(unit>>8))
		}
	}
	return string(wide)
}

// eachForeign makes an escaper of the characters past ASCII.
func eachForeign(escape func(char string) string) func(string) string {
	return func(s string) string {
		var out strings.Builder
		for _, c := range s {
			if c < utf8.RuneSelf {
				out.WriteRune(c)
			} else {
				out.WriteString(escape(string(c)))
			}
		}
		return out.String()
	}
}
