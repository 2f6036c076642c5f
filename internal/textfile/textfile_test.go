package textfile_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"

	"github.com/tongs/tongs/internal/textfile"
)

func utf16WithBOM(order binary.AppendByteOrder, text string) []byte {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		out = order.AppendUint16(out, unit)
	}
	return out
}

// read returns the text of file, whether it arrives at once or byte by byte.
func read(file []byte) (string, error) {
	whole, err := io.ReadAll(textfile.NewReader(bytes.NewReader(file)))
	slow, slowErr := io.ReadAll(textfile.NewReader(iotest.OneByteReader(bytes.NewReader(file))))
	if !bytes.Equal(whole, slow) {
		return "", errors.New("the text depends on how reads are split")
	}
	return string(whole), errors.Join(err, slowErr)
}

func TestEveryEncodingGivesTheSameText(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		text := "a" + rapid.String().Draw(t, "text") + "é🔑\r\n"
		for _, file := range [][]byte{
			[]byte(text), []byte("\uFEFF" + text),
			utf16WithBOM(binary.LittleEndian, text), utf16WithBOM(binary.BigEndian, text),
		} {
			if got, err := read(file); err != nil || got != text {
				t.Fatalf("%q reads as %q, %v", file, got, err)
			}
		}
	})
}

func TestShortAndUnmarkedFiles(t *testing.T) {
	for file, want := range map[string]string{
		"": "", "a": "a", "\uFEFF": "", "\xff\xfe": "", "\xfe\xff": "",
		"\xff": "\xff", "\xef\xbb": "\xef\xbb", "caf\xe9": "caf\xe9", "a\x00b\x00": "a\x00b\x00", "a\uFEFF": "a\uFEFF",
	} {
		if got, err := read([]byte(file)); err != nil || got != want {
			t.Errorf("%q reads as %q, %v", file, got, err)
		}
	}
}

func TestReadErrorIsPassedOn(t *testing.T) {
	if _, err := io.ReadAll(textfile.NewReader(iotest.ErrReader(io.ErrClosedPipe))); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
