package console

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/tongs/tongs/cmd/internal/agent"
)

const (
	ctrlC = 0x03
	// maxLine is where the editor stops taking characters, in silence.
	maxLine = 4096
	// maxInline is the longest paste that is put into the line itself.
	maxInline = 500
	// quiet is the pause after which a key is taken for an answer to what is on the screen.
	quiet = 500 * time.Millisecond
)

var (
	errCancelled = errors.New("cancelled")
	errLongLine  = fmt.Errorf("nothing was sent, as the line reached the limit of %d characters; paste a long text, or name a file", maxLine)
)

// keyboard is what is typed, in the pieces in which it comes. It closes with the input.
type keyboard <-chan []byte

func listen(in io.Reader) keyboard {
	keys := make(chan []byte)
	go func() { // a read cannot be cancelled, so this ends with the process
		defer close(keys)
		for {
			chunk := make([]byte, 4096)
			n, err := in.Read(chunk)
			if err != nil {
				return
			}
			keys <- chunk[:n]
		}
	}()
	return keys
}

// next waits for a piece, or returns nil at a time-out.
func (k keyboard) next(ctx context.Context, timeout <-chan time.Time) ([]byte, error) {
	select {
	case chunk, open := <-k:
		if !open {
			return nil, io.EOF
		}
		return chunk, nil
	case <-timeout:
		return nil, nil
	case <-ctx.Done():
		return nil, io.EOF
	}
}

// settle drops what is typed until there is a pause.
func (k keyboard) settle(ctx context.Context) error {
	for {
		chunk, err := k.next(ctx, time.After(quiet))
		if bytes.IndexByte(chunk, ctrlC) >= 0 {
			return errCancelled
		}
		if chunk == nil {
			return err
		}
	}
}

// A line is what the person has entered.
type line struct {
	text string
	// shown has a stand-in for each long paste, as the screen had.
	shown string
}

// readLine edits one line. Each has an editor of its own, so that nothing that was
// typed for one is left over for the next.
func (k keyboard) readLine(ctx context.Context, screen *os.File, prompt string, history term.History) (line, error) {
	feed := &feed{ctx: ctx, keys: k, Writer: screen}
	editor := term.NewTerminal(feed, prompt)
	if history != nil {
		editor.History = history
	}
	feed.resize = func() {
		width, height := size(screen)
		_ = editor.SetSize(width+1, height) // a screen that has gone ends the input too
	}
	feed.resize()
	shown, err := editor.ReadLine()
	if err != nil {
		fmt.Fprint(screen, "\r\n")
		return line{}, err
	}
	if utf8.RuneCountInString(shown) >= maxLine {
		return line{}, errLongLine
	}
	return line{strings.NewReplacer(feed.pastes...).Replace(shown), shown}, nil
}

// A feed stands between the keyboard and the editor, which would take Ctrl-C for the
// end of the input, end the line at a paste's first break, and cut a long one.
type feed struct {
	io.Writer
	ctx    context.Context
	keys   keyboard
	resize func()

	raw, ready []byte
	pastes     []string // in pairs: what stands in the line, and the text
}

func (f *feed) Read(p []byte) (int, error) {
	for len(f.ready) == 0 {
		if err := f.more(); err != nil {
			return 0, err
		}
	}
	n := copy(p, f.ready)
	f.ready = f.ready[n:]
	return n, nil
}

func (f *feed) more() error {
	chunk, err := f.keys.next(f.ctx, nil)
	if err != nil {
		return err
	}
	f.resize()
	f.raw = append(f.raw, chunk...)
	for start := []byte(ansi.BracketedPasteStart); ; {
		typed, rest, pasting := bytes.Cut(f.raw, start)
		if bytes.IndexByte(typed, ctrlC) >= 0 {
			return errCancelled
		}
		if !pasting {
			// The start of a paste may itself be cut in two.
			cut := bytes.LastIndexByte(typed, ansi.ESC)
			if cut < 0 || !bytes.HasPrefix(start, typed[cut:]) {
				cut = len(typed)
			}
			f.ready, f.raw = append(f.ready, typed[:cut]...), typed[cut:]
			return nil
		}
		f.ready = append(f.ready, typed...)
		var pasted []byte
		if pasted, f.raw, err = f.restOfPaste(rest); err != nil {
			return err
		}
		f.ready = append(f.ready, f.standIn(string(pasted))...)
	}
}

// restOfPaste reads to a paste's end, also of one that is too long to keep.
func (f *feed) restOfPaste(text []byte) (pasted, rest []byte, _ error) {
	end := []byte(ansi.BracketedPasteEnd)
	for from, tooLong := 0, false; ; {
		if at := bytes.Index(text[from:], end); at >= 0 {
			if tooLong {
				return nil, nil, agent.ErrLongPrompt
			}
			return text[:from+at], text[from+at+len(end):], nil
		}
		if from = max(len(text)-len(end), 0); from > agent.MaxPrompt {
			text, from, tooLong = text[from:], 0, true
		}
		chunk, err := f.keys.next(f.ctx, nil)
		if err != nil {
			return nil, nil, err
		}
		if bytes.Equal(chunk, []byte{ctrlC}) { // the end may have been lost
			return nil, nil, errCancelled
		}
		text = append(text, chunk...)
	}
}

// standIn returns what the line shows of a paste.
func (f *feed) standIn(text string) string {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if len(text) <= maxInline && !strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) || c == utf8.RuneError }) {
		return text
	}
	name := fmt.Sprintf("[paste %d: %d bytes]", len(f.pastes)/2+1, len(text))
	f.pastes = append(f.pastes, name, text)
	return name
}

// history is kept in memory alone. It leaves out a line with a paste, whose text is gone.
type history []string

func (h *history) Add(line string) {
	if strings.TrimSpace(line) != "" && !strings.Contains(line, "[paste ") {
		*h = append(*h, line)
	}
}
func (h *history) Len() int           { return len(*h) }
func (h *history) At(back int) string { return (*h)[len(*h)-1-back] }
