package mask_test

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/tongs/tongs/internal/test/testsecret"
)

func inJSON(s string) string {
	text, _ := json.Marshal(s)
	return string(text)
}

func eachByte(format string) func(string) string {
	return func(s string) (out string) {
		for i := range len(s) {
			out += fmt.Sprintf(format, s[i])
		}
		return out
	}
}

func wrap(s string, width int, between string) string {
	var lines []string
	for line := range slices.Chunk([]rune(s), width) {
		lines = append(lines, string(line))
	}
	return strings.Join(lines, between)
}

func b64(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

func b32(s string) string { return base32.StdEncoding.EncodeToString([]byte(s)) }

// inWords dumps s as hexdump does on a little-endian machine.
func inWords(offset, word, s string) (out string) {
	for i, line := range slices.Collect(slices.Chunk([]byte(s + "\x00")[:(len(s)+1)&^1], 16)) {
		out += fmt.Sprintf(offset, 16*i)
		for pair := range slices.Chunk(line, 2) {
			out += fmt.Sprintf(word, pair[1], pair[0])
		}
		out += "\n"
	}
	return out + fmt.Sprintf(offset, len(s))
}

var spellers = map[string]func(string) string{
	"base32":           b32,
	"base32 at 1":      func(s string) string { return b32("u" + s + "\n") },
	"base32 at 2":      func(s string) string { return strings.ToLower(b32("u:" + s)) },
	"base32 at 3":      func(s string) string { return wrap(b32("pw="+s), 76, "\n") },
	"base32 at 4":      func(s string) string { return b32("key=" + s) },
	"hexdump":          func(s string) string { return inWords("%07x", " %02x%02x", s) },
	"hexdump -x":       func(s string) string { return inWords("%07x", "    %02x%02x", "pw="+s) },
	"od -x":            func(s string) string { return inWords("%07o", " %02x%02x", "the password is"+s+"\n") },
	"raw":              func(s string) string { return s },
	"shell":            func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" },
	"backslashes":      regexp.QuoteMeta,
	"JSON":             inJSON,
	"JSON three deep":  func(s string) string { return inJSON(inJSON(inJSON(s))) },
	"ASCII only":       strconv.QuoteToASCII,
	"query":            url.QueryEscape,
	"path":             url.PathEscape,
	"query twice":      func(s string) string { return url.QueryEscape(url.QueryEscape(s)) },
	"HTML":             html.EscapeString,
	"HTML twice":       func(s string) string { return html.EscapeString(html.EscapeString(s)) },
	"all percent":      eachByte("%%%02X"),
	"all octal":        eachByte(`\%03o`),
	"all hex escapes":  eachByte(`\x%02x`),
	"all entities":     eachByte("&#%d;"),
	"hex with colons":  eachByte("%02X:"),
	"Go bytes":         func(s string) string { return fmt.Sprintf("%#v", []byte(s)) },
	"decimal bytes":    func(s string) string { return fmt.Sprintf("%d", []byte(s)) },
	"hex":              func(s string) string { return hex.EncodeToString([]byte(s)) },
	"dump":             func(s string) string { return hex.Dump([]byte("name=" + s)) },
	"upper case":       strings.ToUpper,
	"base64":           b64,
	"base64 at 1":      func(s string) string { return b64("u" + s + "\n") },
	"base64 at 2":      func(s string) string { return b64("u:" + s) },
	"base64 for URLs":  func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) },
	"base64 wrapped":   func(s string) string { return wrap(b64(s), 20, "\r\n ") },
	"base64 in a URL":  func(s string) string { return url.QueryEscape(b64("id:" + s)) },
	"base64 in JSON":   func(s string) string { return inJSON(wrap(b64(s), 24, "\n")) },
	"wrapped in a box": func(s string) string { return wrap(s, 7, " │\n│ ") },
	"coloured":         func(s string) string { return wrap(s, 5, "\x1b[01;31m\x1b[K") },
	"coloured in JSON": func(s string) string { return inJSON(wrap(s, 6, "\x1b[0m")) },
	"coloured by tput": func(s string) string { return wrap(s, 5, "\x1b(B\x1b[m") },
	"HTML in JSON":     func(s string) string { return inJSON(html.EscapeString(s)) },
	"JSON in a URL":    func(s string) string { return url.QueryEscape(strconv.QuoteToASCII(s)) },
	"Perl":             eachByte(`\x{%x}`),
	"indented dump":    func(s string) string { return strings.ReplaceAll("\n"+hex.Dump([]byte("pw="+s)), "\n", "\r\n    ") },
	"narrow dump": func(s string) (out string) {
		for i, line := range slices.Collect(slices.Chunk([]byte("pw="+s), 8)) {
			out += fmt.Sprintf("%08x: %-16x  %s\n", 8*i, line, line)
		}
		return out
	},
	"UTF-16": func(s string) (out string) {
		for _, unit := range utf16.Encode([]rune(s)) {
			out += string([]byte{byte(unit >> 8), byte(unit)})
		}
		return out
	},
}

// twin changes every letter and digit, and keeps its class.
func twin(s string) string {
	return strings.Map(func(c rune) rune {
		for _, class := range []string{"0123456789", "abcdef", "ghijklmnopqrstuvwxyz", "ABCDEF", "GHIJKLMNOPQRSTUVWXYZ"} {
			if i := strings.IndexRune(class, c); i >= 0 {
				return rune(class[(i+3)%len(class)])
			}
		}
		return c
	}, s)
}

// assertHidden checks that the output is the same for a secret and its twin, so
// that it tells nothing of either, and that the text around it is still there.
func assertHidden(t *testing.T, secret string, spell func(string) string) {
	t.Helper()
	var outputs [2]string
	for i, value := range []string{secret, twin(secret)} {
		outputs[i] = masked(knowing(t, value), "before NAME=\n"+spell(value)+"\n\nafter")
	}
	if outputs[0] != outputs[1] || !strings.HasPrefix(outputs[0], "before NAME=\n") || !strings.HasSuffix(outputs[0], "\nafter") {
		t.Errorf("of\n%q\nthere is left\n%q, and of its twin\n%q", spell(secret), outputs[0], outputs[1])
	}
}

func TestEverySpellingIsHidden(t *testing.T) {
	for name, spell := range spellers {
		t.Run(name, func(t *testing.T) {
			for _, secret := range []string{token, hexKey, strings.TrimSuffix(awkward, "#?") + "z", token[:13]} {
				assertHidden(t, secret, spell)
			}
		})
	}
}

func TestACutValueIsHidden(t *testing.T) {
	m := knowing(t, token)
	for n := 11; n <= len(token); n++ {
		for _, cut := range []string{token[:n], token[len(token)-n:]} {
			if got := masked(m, "key="+cut+"... next"); got != "key="+hidden+"... next" {
				t.Errorf("%d characters: %s", n, got)
			}
		}
	}
	for start := range len(token) - 22 {
		if got := masked(m, "a "+token[start:start+22]+" b"); got != "a "+hidden+" b" {
			t.Errorf("from %d: %s", start, got)
		}
	}
}

func TestAMultiLineKeyIsHidden(t *testing.T) {
	lines := strings.Split(pemKey, "\n")
	body, m := lines[1:len(lines)-2], knowing(t, pemKey)
	for _, separator := range []string{"\r\n", " ", "\n    ", `\n`, "\",\n  \"", "\n+", "\n  17\t", "\napp-1 | 2026-01-02T03:04:05.678Z INFO "} {
		got := masked(m, strings.Join(lines, separator))
		for _, line := range body {
			for i := range len(line) - 4 {
				if strings.Contains(got, line[i:i+5]) {
					t.Fatalf("with %q, %s shows in %s", separator, line[i:i+5], got)
				}
			}
		}
	}
	for text, want := range map[string]string{pemKey: hidden + "\n", "see " + body[2] + " here": "see " + hidden + " here", lines[0]: lines[0]} {
		if got := masked(m, text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestThePartsOfAValueAreHiddenAlone(t *testing.T) {
	weak := "Winter" + "19!/x"
	for value, parts := range map[string][]string{
		"postgres://app:" + url.QueryEscape(weak) + "@db.internal:5432/app?sslmode=require": {weak, url.QueryEscape(weak)},
		"https://hooks.example.com/services/" + token:                                       {token},
		"app:" + weak[:9] + "@tcp(db:3306)/app":                                             {weak[:9]},
		"Server=db.internal;User Id=app;Password=" + weak + ";":                             {weak},
		"Server=db.internal;Pwd=Summer&" + weak[:8] + ";":                                   {"Summer&" + weak[:8]},
		`{"db_password_prod":"` + weak[:8] + `x","auth":"oauth2"}`:                          {weak[:8] + "x"},
		"admin:" + token[:8]: {token[:8]},
		"Bearer " + token:    {token},
		`{"type":"service_account","host":"db.internal","password":"` + weak + `","x":{"ids":["` + hexKey + `"]},"private_key":` + inJSON(pemKey) + `}`: {
			weak, hexKey, strings.TrimSpace(pemKey)[28:300],
		},
	} {
		m := knowing(t, value)
		for _, text := range append(parts, value) {
			if got := masked(m, "a: "+text+", b"); got != "a: "+hidden+", b" {
				t.Errorf("%s: got %s", text, got)
			}
		}
		ordinary := `oauth2 admin postgres://app@db.internal:5432/app?sslmode=require {"type":"service_account","password":null,"private_key":""} Bearer https://hooks.example.com/services/`
		if got := masked(m, ordinary); got != ordinary {
			t.Errorf("%s spoils ordinary text: %s", value, got)
		}
	}
}

func TestWeakValuesAreHiddenWhole(t *testing.T) {
	for _, weak := range []string{"hunter" + "2", "Summer" + "2024!", "p@s$/w0", "correct horse battery staple", "пароль-от-базы", "letmein!!", "20240229", `kT&v<R"m!Zp#`} {
		m := knowing(t, weak)
		for _, name := range []string{"raw", "JSON", "ASCII only", "query", "path", "HTML", "hex", "base32", "base64", "base64 at 1", "base64 at 2", "HTML in JSON"} {
			if got := masked(m, "a "+spellers[name](weak)+" b"); !strings.Contains(got, hidden) || len(got) > len(hidden)+9 {
				t.Errorf("%s as %s: %s", weak, name, got)
			}
		}
	}
}

func TestOrdinaryTextIsNotSpoiled(t *testing.T) {
	for value, text := range map[string]string{
		"correct horse battery staple": "The correct horse had a battery staple, and the horse battery is correct.",
		"CorrectHorseBatteryStaple":    "correctHorse and BatteryStaple HorseBattery",
		"password!":                    "Enter your password: pass word!",
		"Summer" + "2024!":             "In summer 2024 it rained.",
		"sk-ant-api03-" + token:        "Keys start with sk-ant-api03-abcdefghijk.",
		"production" + hexKey:          "production3 is the production host",
		"1234567890123456" + token:     "id 1234567890123456",
	} {
		if got := masked(knowing(t, value), text); got != text {
			t.Errorf("%s: %s", value, got)
		}
	}
}

func TestValuesThatMeetLeaveNoTail(t *testing.T) {
	other := testsecret.New("other")
	for _, c := range []struct {
		values     []string
		text, want string
	}{
		{[]string{token + "\r\n"}, token + " x", hidden + " x"},
		{[]string{token}, "pre" + token + "post", "pre" + hidden + "post"},
		{[]string{token}, token + token, hidden + hidden},
		{[]string{token + other, token}, token + other + " " + token, hidden + " [hidden:s1]"},
		{[]string{token, token[:30] + "-.-" + other}, token + "-x", hidden + "-x"},
		{[]string{token, token[40:] + other[:20]}, token + other[:20] + ".", hidden + "."},
		{[]string{"t" + token}, `DOMAIN\t` + token, "DOMAIN" + hidden},
		{[]string{strings.Repeat("xQ7-pL2_", 50)}, "<" + strings.Repeat("xQ7-pL2_", 120) + ">", "<" + hidden + ">"},
	} {
		if got := masked(knowing(t, c.values...), c.text); got != c.want {
			t.Errorf("%s: got %s, want %s", c.text, got, c.want)
		}
	}
}

func TestAPieceDoesNotReachOverAnEmptyLine(t *testing.T) {
	for n := 11; n < len(token); n++ {
		next := token[n:n+1] + "fter"
		if got := masked(knowing(t, token), token[:n]+"\n\n"+next); got != hidden+"\n\n"+next {
			t.Errorf("%d characters: %q", n, got)
		}
	}
}

// Whoever knows how a secret starts may learn the last character of one piece,
// and must then be stuck.
func TestTheMaskConfirmsNoGuess(t *testing.T) {
	for _, secret := range []string{token, hexKey, "ghp_" + token[:36]} {
		m := knowing(t, secret)
		for _, name := range []string{"raw", "hex", "base64", "base64 at 1", "base64 at 2", "base32", "base32 at 4", "all percent", "decimal bytes"} {
			run := 0
			for known := 1; known < len(secret); known++ {
				telling := false
				for window := max(known-24, 0); window < known; window++ {
					shape := func(next string) string {
						out := masked(m, spellers[name](secret[window:known]+next)+" .")
						return fmt.Sprint(strings.Count(out, hidden), strings.HasSuffix(out, hidden+" ."), strings.HasPrefix(out, hidden))
					}
					telling = telling || shape(secret[known:known+1]) != shape(twin(secret[known:known+1]))
				}
				if run++; !telling {
					run = 0
				}
				if run > 2 {
					t.Fatalf("%s: %d characters up to %d can be guessed one by one", name, run, known)
				}
			}
		}
	}
}

func TestAValueInsideEncodedJSONOrUTF16IsHidden(t *testing.T) {
	secret := token[:5] + `"é<` + token[5:12]
	wide := strings.TrimPrefix(spellers["UTF-16"]("$p = "+secret+";"), "\x00")
	for _, text := range []string{inJSON(secret), strconv.QuoteToASCII(secret), wide} {
		if got := masked(knowing(t, secret), b64(text)); !strings.Contains(got, hidden) {
			t.Errorf("%q: %s", text, got)
		}
	}
}

// A second value that holds the same token must not add places at which a guess is confirmed.
func TestATokenIsCutAlikeInEveryValue(t *testing.T) {
	secret := "sk-live-" + token
	alone := knowing(t, secret)
	for _, other := range []string{
		"https://api.example.com/v1?id=77x&key=" + secret, "x7 " + secret + " q9",
		`{"password":"` + secret + `","auth":"` + b64("me:"+secret) + `"}`,
	} {
		both := knowing(t, secret, other)
		for _, spell := range []func(string) string{strings.Clone, b64} {
			for start := range len(secret) {
				for end := start; end < min(start+24, len(secret)); end++ {
					if text := spell(secret[start:end]); (masked(alone, text) == text) != (masked(both, text) == text) {
						t.Fatalf("with %s, %s is told apart", other, text)
					}
				}
			}
		}
	}
}

func TestAValueInALongDumpOfWordsIsHiddenWhereverItLies(t *testing.T) {
	for _, secret := range []string{token, "hunter" + "2"} {
		m, twins := knowing(t, secret), knowing(t, twin(secret))
		for at := 1300; at < 1400; at++ { // around the end of the first block
			dump := func(s string) string {
				return inWords("%07x", " %02x%02x", strings.Repeat(".", at)+s+strings.Repeat(".", 40))
			}
			if got := masked(m, dump(secret)); got != masked(twins, dump(twin(secret))) || !strings.HasPrefix(got, "0000000 2e2e") || !strings.Contains(got, "0 "+hidden) {
				t.Fatalf("at %d, there is left %s", at, got[len(got)-400:])
			}
		}
	}
}

func TestTheShortestDumpOfWordsIsHidden(t *testing.T) {
	const secret = "qx7" + "Lp2"
	for _, n := range []int{0, 1, 2040, 2044, 2047, 2048, 2049} {
		before := strings.Repeat("x\n", n)
		if got := masked(knowing(t, secret), before+inWords("%07o", " %02x%02x", secret)); got != before+"0000000 "+hidden+"\n0000006" {
			t.Errorf("after %d lines: %q", n, got[len(before):])
		}
	}
}
