package agent

import (
	"bytes"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/tongs/tongs/mask"
)

// speech turns the pieces of a reply into masked [Text] events, word by word. A
// piece may end inside a key, but a word does not.
type speech struct {
	emit   func(Event)
	stream mask.Stream // to masked, so it never fails
	word   strings.Builder
	masked bytes.Buffer
	shown  int
}

func newSpeech(sanitizer mask.Sanitizer, emit func(Event)) *speech {
	s := &speech{emit: emit}
	s.stream = sanitizer.Writer(&s.masked, mask.Options{KnownOnly: true})
	return s
}

func (s *speech) hear(piece string) {
	// Some scripts have no spaces, and no key is written in them.
	words := strings.TrimRightFunc(piece, func(c rune) bool { return c > ' ' && c < utf8.RuneSelf })
	if words != "" {
		s.word.WriteString(words)
		s.flush()
	}
	s.word.WriteString(piece[len(words):])
}

func (s *speech) flush() {
	_, _ = io.WriteString(s.stream, s.word.String())
	_ = s.stream.Flush()
	s.word.Reset()
	if fresh := s.masked.Bytes()[s.shown:]; len(fresh) > 0 {
		s.shown += len(fresh)
		s.emit(Text{string(fresh)})
	}
}

// end returns all that was said.
func (s *speech) end() string {
	s.flush()
	_ = s.stream.Close()
	return s.masked.String()
}
