// Package jsonmap replaces the texts in JSON, and leaves its structure and spelling.
package jsonmap

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Func returns what takes the place of a key, a string or a number. The path holds the
// keys of the members that the text stands in, from the outermost.
type Func func(path []string, text string) string

// Texts applies replace to each text in data. A number that changes becomes a string.
func Texts(data []byte, replace Func) ([]byte, error) {
	if !json.Valid(data) {
		return nil, errors.New("it is not JSON")
	}
	out := make([]byte, 0, len(data))
	var path []string
	for len(data) > 0 {
		token := data[:tokenLen(data)]
		data = data[len(token):]
		switch c := token[0]; {
		case c == '{':
			path = append(path, "")
		case c == '}':
			path = path[:len(path)-1]
		case c == '"' || isNumberByte(c):
			text, within := string(token), path
			if c == '"' {
				text, _ = Unquote(text) // it is valid
			}
			if bytes.HasPrefix(bytes.TrimLeft(data, " \t\r\n"), []byte(":")) {
				path[len(path)-1], within = text, path[:len(path)-1]
			}
			if replaced := replace(within, text); replaced != text {
				token = Quote(replaced)
			}
		}
		out = append(out, token...)
	}
	return out, nil
}

// Value applies replace to the JSON form of value. If that changes nothing, it
// returns value itself, and else a new one of the same type.
func Value[T any](value T, replace Func) (none T, _ error) {
	before, err := Encode(value)
	if err != nil {
		return none, err
	}
	after, err := Texts(before, replace)
	if err != nil || bytes.Equal(before, after) {
		return value, err
	}
	fresh := reflect.New(reflect.TypeOf(value)) // T may be an interface
	if json.Unmarshal(after, fresh.Interface()) != nil {
		return none, errors.New("the result holds a secret in a place where no marker can stand")
	}
	return fresh.Elem().Interface().(T), nil
}

// Encode leaves <, > and & as they are, for the model that reads the result.
func Encode[T any](value T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes()), err
}

// Quote returns text as a JSON string.
func Quote(text string) []byte { return AppendQuoted(nil, text) }

// AppendQuoted appends what [Encode] makes of text, which would copy a long one several times.
func AppendQuoted(out []byte, text string) []byte {
	out = append(slices.Grow(out, len(text)+len(text)/4+2), '"')
	for {
		n := 0
		for n < len(text) && isPlain[text[n]] {
			n++
		}
		if out, text = append(out, text[:n]...), text[n:]; text == "" {
			return append(out, '"')
		}
		c, size := utf8.DecodeRuneInString(text)
		switch {
		case c == '"' || c == '\\':
			out = append(out, '\\', byte(c))
		case c < ' ' && escapeLetters[c] != 0:
			out = append(out, '\\', escapeLetters[c])
		case c < ' ' || c == '\u2028' || c == '\u2029' || size == 1:
			out = fmt.Appendf(out, `\u%04x`, c)
		default:
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
}

var escapeLetters = [' ']byte{'\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

var isPlain = func() (plain [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		plain[c] = c != '"' && c != '\\'
	}
	return plain
}()

// StringLen measures the string that text starts with, with its quotes. One that is left open takes all.
func StringLen(text string) int {
	for n := 1; ; {
		i := strings.IndexByte(text[n:], '"')
		if i < 0 {
			return len(text)
		}
		n += i + 1
		backslashes := 0
		for text[n-2-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return n
		}
	}
}

// Unquote returns what a JSON string stands for. Most have only the shortest escapes, which are read faster here.
func Unquote(quoted string) (text string, ok bool) {
	if len(quoted) < 2 || quoted[0] != '"' || quoted[len(quoted)-1] != '"' || strings.IndexByte(quoted, '\n') >= 0 {
		return "", false
	}
	var out strings.Builder
	out.Grow(len(quoted))
	for rest := quoted[1 : len(quoted)-1]; ; rest = rest[1:] {
		plain, escaped, more := strings.Cut(rest, `\`)
		if out.WriteString(plain); !more {
			return out.String(), true
		}
		if rest = escaped; rest == "" || shortEscapes[rest[0]] == 0 {
			var decoded string
			err := json.Unmarshal([]byte(quoted), &decoded)
			return decoded, err == nil
		}
		out.WriteByte(shortEscapes[rest[0]])
	}
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'n': '\n', 'r': '\r', 't': '\t'}

// tokenLen measures the string or number that valid JSON starts with, or else is 1.
func tokenLen(data []byte) int {
	n := 1
	if data[0] == '"' {
		for ; data[n] != '"'; n++ {
			if data[n] == '\\' {
				n++
			}
		}
		return n + 1
	}
	for isNumberByte(data[0]) && n < len(data) && (isNumberByte(data[n]) || strings.IndexByte(".eE+", data[n]) >= 0) {
		n++
	}
	return n
}

func isNumberByte(c byte) bool { return c == '-' || '0' <= c && c <= '9' }
