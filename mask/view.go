package mask

import (
	"html"
	"strings"
	"unicode/utf8"
)

// Pieces are matched on a text's view: its letters and digits, in lower case.
// That sees through quoting, wrapping, indentation and UTF-16. Escapes such as %22
// and \n add letters of their own, so around them a second view reads them as what
// they stand for. The plain view is always searched too: a wrong guess about an
// escape can never hide less.

// fold maps a letter or digit to lower case, and all else to 0. counts has 1 for the former.
var fold, counts = func() (fold [256]byte, counts [256]uint) {
	for _, c := range []byte("0123456789abcdefghijklmnopqrstuvwxyz") {
		upper := strings.ToUpper(string(c))[0]
		fold[c], fold[upper], counts[c], counts[upper] = c, c, 1, 1
	}
	return fold, counts
}()

// What an escape can stand for, beside an ASCII character.
const (
	invisible = 0    // a colour code, or the zero byte of UTF-16
	foreign   = 0x80 // anything past ASCII
	escape    = 0x1b
)

type chars interface{ string | []byte }

// A cursor walks the view of a text.
type cursor[T chars] struct {
	text     T
	at       int
	unescape bool
	// skipped counts the spaces and punctuation passed.
	skipped int
	// blank tells that an empty line was passed.
	blank bool
}

// next returns the next letter or digit and where it starts, or 0 at the end.
func (c *cursor[T]) next() (folded byte, start int) {
	for lines := 0; c.at < len(c.text); {
		start = c.at
		char := c.text[start]
		if c.at++; c.unescape && mayEscape[char] {
			char, c.at = unit(c.text, start)
		}
		if folded = fold[char]; folded != 0 {
			return folded, start
		}
		if char >= ' ' {
			c.skipped++
		} else if char == '\n' {
			lines++
			c.blank = c.blank || lines > 1
		}
	}
	return 0, c.at
}

var mayEscape = [256]bool{'\\': true, '%': true, '&': true, escape: true, '0': true, '\n': true, ' ': true}

func hasEscape(s string) bool {
	plain, unescaped := cursor[string]{text: s}, cursor[string]{text: s, unescape: true}
	for {
		a, _ := plain.next()
		if b, _ := unescaped.next(); a != b || a == 0 {
			return a != b
		}
	}
}

// unit reads the escape that starts at text[i], however it was escaped again, or
// else one byte. It returns what that stands for, and where it ends.
func unit[T chars](text T, i int) (char byte, end int) {
	const maxDepth = 6
	char, end = text[i], i+1
	if i+4 <= len(text) && text[i+1] == 'x' { // the commonest are read at once: \x5a, and a byte in a list, as in 0x5a, 0x71
		high, low := digitValues[text[i+2]], digitValues[text[i+3]]
		n := min(high<<4|low, foreign)
		if high|low < 16 && (char == '\\' && !mayEscape[n] || char == '0' && (i+4 == len(text) || fold[text[i+4]] == 0)) {
			return n, i + 4
		}
	}
	switch char {
	case '0':
		return char, end
	case '\n':
		return char, afterOffset(text, end)
	case ' ':
		if end = afterColumn(text, i); end > i+1 {
			return invisible, end
		}
	}
	for range maxDepth {
		next, after := introduced(char, text, end)
		if after == end {
			break
		}
		char, end = next, after
	}
	return char, end
}

// introduced reads the rest of an escape at text[i], after the character that opened it.
func introduced[T chars](opener byte, text T, i int) (char byte, end int) {
	switch opener {
	case '\\':
		return backslashed(text, i)
	case '%':
		if n := digitsAt(text, i, 2, 16); n >= 0 {
			return ascii(n), i + 2
		}
	case '&':
		return entity(text, i)
	case escape:
		return invisible, afterControl(text, i)
	}
	return opener, i
}

// afterControl returns the end of a terminal's control sequence, such as [1;31m or (B.
func afterControl[T chars](text T, i int) int {
	for j := i + 1; j < min(len(text), i+40); j++ {
		switch c := text[j]; {
		case text[i] == '(' || text[i] == ')' || text[i] == '[' && c >= '@':
			return j + 1
		case text[i] != '[' || c < '0':
			return i
		}
	}
	return i
}

func backslashed[T chars](text T, i int) (char byte, end int) {
	for end = i; end < len(text) && end < i+16 && text[end] == '\\'; {
		end++
	}
	if end == len(text) {
		return '\\', end
	}
	numeric := func(at, digits, base int) (byte, int) {
		for n := 1; n <= 6 && hasAt(text, at, "{"); n++ { // \x{e4}
			if code := digitsAt(text, at+1, n, base); code >= 0 && hasAt(text, at+1+n, "}") {
				return ascii(code), at + n + 2
			}
		}
		if code := digitsAt(text, at, digits, base); code >= 0 {
			return ascii(code), at + digits
		}
		return '\\', end
	}
	switch c := text[end]; c {
	case 'n', 'r', 't', 'b', 'f':
		return "\n\r\t\b\f"[strings.IndexByte("nrtbf", c)], end + 1
	case 'e', 'E':
		if afterControl(text, end+1) > end+1 {
			return escape, end + 1
		}
	case 'x':
		return numeric(end+1, 2, 16)
	case 'u':
		return numeric(end+1, 4, 16)
	case 'U':
		return numeric(end+1, 8, 16)
	case '0', '1', '2', '3':
		return numeric(end, 3, 8)
	default:
		if c >= ' ' && fold[c] == 0 && (end-i)%2 == 0 {
			return c, end + 1
		}
	}
	return '\\', end
}

func entity[T chars](text T, i int) (char byte, end int) {
	for end = i; end < min(len(text), i+10) && (fold[text[end]] != 0 || text[end] == '#'); {
		end++
	}
	if hasAt(text, end, ";") {
		// Only a whole entity counts: the decoder also takes &ampx; and &notes;.
		if meaning := html.UnescapeString("&" + string(text[i:end+1])); utf8.RuneCountInString(meaning) == 1 {
			return ascii(int(meaning[0])), end + 1
		}
	}
	return '&', i
}

func ascii(n int) byte { return byte(min(n, foreign)) }

func hasAt[T chars](text T, i int, want string) bool {
	return i >= 0 && i+len(want) <= len(text) && string(text[i:i+len(want)]) == want
}

var digitValues = func() (values [256]byte) {
	for c := range values {
		values[c] = byte(strings.IndexByte("0123456789abcdef", fold[c])) // 255 for any other
	}
	return values
}()

// digitsAt returns the number that count digits at text[i] make, up to 2^16, or -1.
func digitsAt[T chars](text T, i, count, base int) (n int) {
	if i < 0 || i+count > len(text) {
		return -1
	}
	for j := i; j < i+count; j++ {
		digit := int(digitValues[text[j]])
		if digit >= base {
			return -1
		}
		n = min(n*base+digit, 1<<16)
	}
	return n
}
