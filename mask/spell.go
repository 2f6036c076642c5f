package mask

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A spelling is one way to write a part of a value, with the pieces of the part
// at their places in it. Escapes, wrapping and letter case need none of their
// own: matching sees through those.
type spelling struct {
	value  *value
	text   string
	pieces []extent
	kind   kind
}

type kind uint8

const (
	asText    kind = iota
	asWord         // text so weak that spaces and punctuation must not be ignored
	asHex          // may stand in a dump
	asBase64       // or base32; may be followed by padding
	asDecimal      // as Go and Python print bytes
	exactly        // byte for byte, and all of it
)

// maxNested bounds the values that are looked for under two encodings, which takes nine spellings.
const maxNested = 512

// encodings returns s in hex, decimal, base32 and base64, the last also of its base64 and of its usual
// forms in JSON and in UTF-16. Every piece keeps the bytes that it had.
func encodings(v *value, s string, pieces []extent) []*spelling {
	plain := &spelling{v, s, pieces, asText}
	once := plain.inBase64()
	all := append(slices.Clip(once), plain.inHex(),
		plain.respell(asDecimal, func(out []byte, char string) []byte {
			for i := range len(char) {
				out = append(strconv.AppendUint(out, uint64(char[i]), 10), ' ')
			}
			return out
		}))
	if len(s) > lookahead { // rare, and dear for a large value
		return all
	}
	all = append(all, plain.inBase32()...)
	for _, encoded := range once {
		if len(s) <= maxNested { // as a login in a Kubernetes Secret's .dockerconfigjson
			all = append(all, encoded.inBase64()...)
		}
	}
	forms := []string{s}
	for _, escape := range []func(string) string{inUTF16, inJSON, inASCII} {
		if text := escape(s); !slices.Contains(forms, text) {
			forms = append(forms, text)
			form := plain.respell(asText, func(out []byte, char string) []byte { return append(out, escape(char)...) })
			for i, p := range form.pieces {
				if form.text[p.start:p.end] == s[pieces[i].start:pieces[i].end] {
					form.pieces[i].start = p.end // the plain base64 has this one
				}
			}
			all = append(all, form.inBase64()...)
		}
	}
	return all
}

func (s *spelling) inHex() *spelling {
	return s.respell(asHex, func(out []byte, char string) []byte { return hex.AppendEncode(out, []byte(char)) })
}

// respell writes each character of s anew.
func (s *spelling) respell(k kind, write func(out []byte, char string) []byte) *spelling {
	text := make([]byte, 0, 2*len(s.text))
	offsets := make([]int32, len(s.text)+1)
	for i := 0; i < len(s.text); {
		_, size := utf8.DecodeRuneInString(s.text[i:])
		text = write(text, s.text[i:i+size])
		for ; size > 0; size-- {
			i++
			offsets[i] = int32(len(text))
		}
	}
	return s.moved(k, strings.TrimSuffix(string(text), " "), func(p extent) extent {
		return extent{int(offsets[p.start]), int(offsets[p.end])}
	})
}

var rawBase32 = base32.StdEncoding.WithPadding(base32.NoPadding)

func (s *spelling) inBase64() []*spelling { return s.inBase(base64.RawStdEncoding.AppendEncode, 6, 3) }
func (s *spelling) inBase32() []*spelling { return s.inBase(rawBase32.AppendEncode, 5, 5) }

// inBase encodes s, with so many bits to a character, at each offset at which it can start in a group of bytes.
func (s *spelling) inBase(encode func(out, plain []byte) []byte, bits, group int) []*spelling {
	all, padded := make([]*spelling, group), append(make([]byte, group, group+len(s.text)), s.text...)
	text := make([]byte, 0, len(padded)*8/bits+1)
	for lead := range all {
		skip := lead * 8 / bits
		all[lead] = s.moved(asBase64, string(encode(text, padded[group-lead:])[skip:]), func(p extent) extent {
			// Only the characters that depend on no byte outside the piece.
			return extent{((lead+p.start)*8+bits-1)/bits - skip, (lead+p.end)*8/bits - skip}
		})
	}
	return all
}

func (s *spelling) moved(k kind, text string, place func(extent) extent) *spelling {
	pieces := make([]extent, len(s.pieces))
	for i, p := range s.pieces {
		p = place(p)
		pieces[i] = extent{min(p.start, len(text)), min(max(p.start, p.end), len(text))}
	}
	return &spelling{s.value, text, pieces, k}
}
