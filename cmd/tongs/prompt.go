package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/internal/screen"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
)

// pasteGap is the silence after Enter that tells a typed line from a paste that goes on.
const pasteGap = 100 * time.Millisecond

const (
	ctrlC     = 0x03
	ctrlD     = 0x04
	ctrlU     = 0x15
	backspace = 0x7f
)

var errInterrupted = exit{code: 130}

// keyboard is the one reader of the terminal. A read cannot be cancelled, so one that a prompt
// has left waiting serves the next. None starts unasked, or it would take a command's input.
var keyboard terminalReader

type terminalReader struct{ pending chan []byte }

// keys returns the channel of the next read, which gives nothing at the end of input.
// Once it has, call taken.
func (r *terminalReader) keys() <-chan []byte {
	if r.pending == nil {
		read := make(chan []byte, 1)
		go func() {
			chunk := make([]byte, 4096)
			n, _ := os.Stdin.Read(chunk) // any error ends the input
			read <- chunk[:n]
		}()
		r.pending = read
	}
	return r.pending
}

func (r *terminalReader) taken() { r.pending = nil }

// canAsk reports whether a person can see a question and answer it.
func canAsk() bool { return isTerminal(os.Stdin) && isTerminal(os.Stderr) }

// ask returns the line that a person types, which is empty at the end of input.
func ask(question string) string {
	fmt.Fprint(os.Stderr, question, " ")
	var line []byte
	for {
		chunk := <-keyboard.keys()
		if keyboard.taken(); len(chunk) == 0 {
			fmt.Fprintln(os.Stderr)
			return ""
		}
		if line = append(line, chunk...); bytes.ContainsAny(chunk, "\r\n") {
			return strings.TrimSpace(string(line))
		}
	}
}

// confirm takes anything but a yes for a no.
func confirm(question string) bool {
	answer := strings.ToLower(ask(question + " [y/N]"))
	return answer == "y" || answer == "yes"
}

// promptSecret reads one line without echo. It edits the line itself, because a
// terminal silently cuts one at 1 or 4 KiB, and leaves the further lines of a
// pasted key for the shell to run and remember.
func promptSecret(ctx context.Context, prompt string) (resolver.Secret, error) {
	ctx, stop := untilSignal(ctx)
	defer stop()
	fd := int(os.Stdin.Fd())
	state, err := term.MakeRaw(fd)
	if err != nil {
		return resolver.Secret{}, err
	}
	defer fmt.Fprintln(os.Stderr)
	defer term.Restore(fd, state) //nolint:errcheck // fails only if the terminal has gone
	fmt.Fprintf(os.Stderr, "%s (hidden): ", prompt)

	var line hiddenLine
	var silence <-chan time.Time
	for {
		select {
		case chunk := <-keyboard.keys():
			if keyboard.taken(); len(chunk) == 0 || bytes.IndexByte(chunk, ctrlC) >= 0 {
				return resolver.Secret{}, errInterrupted
			}
			if line.edit(chunk); line.entered {
				silence = time.After(pasteGap)
			}
		case <-silence:
			return line.secret()
		case <-ctx.Done():
			return resolver.Secret{}, errInterrupted
		}
	}
}

// A hiddenLine is what has been typed at a prompt.
type hiddenLine struct {
	text          []byte
	entered, more bool
}

func (l *hiddenLine) edit(keys []byte) {
	for _, key := range keys {
		switch {
		case key == '\r' || key == '\n' || key == ctrlD:
			l.entered = true
		case l.entered:
			l.more = true
		case key == backspace || key == '\b':
			_, size := utf8.DecodeLastRune(l.text)
			l.text = l.text[:len(l.text)-size]
		case key == ctrlU:
			l.text = nil
		default:
			l.text = append(l.text, key)
		}
	}
}

func (l *hiddenLine) secret() (resolver.Secret, error) {
	switch {
	case l.more:
		return resolver.Secret{}, errors.New("nothing was stored, as the prompt takes one line; give several on standard input, with < FILE")
	case bytes.ContainsFunc(l.text, func(c rune) bool { return c < ' ' && c != '\t' }):
		return resolver.Secret{}, errors.New("nothing was stored, as an arrow or a control key was pressed; try again")
	}
	return resolver.NewSecret(string(l.text)), nil
}

// A consent is a question that only a person at a terminal can answer.
type consent struct {
	// These are for the audit log.
	tool, target string
	refs         []ref.Ref
	// lines are shown before the question, in place of refs.
	lines []string
	// reason says why it takes a person, and declined what a no means.
	reason, question, declined string
	// onScreen needs standard output to be the terminal too.
	onScreen bool
}

// withConsent runs act once the person has agreed and the audit log has recorded that.
func (c cli) withConsent(q consent, act func() error) error {
	log, err := c.Log()
	if err != nil {
		return err
	}
	event := audit.Event{Session: rand.Text(), Call: rand.Text(), Tool: q.tool, Target: q.target}
	for _, r := range q.refs {
		event.Refs = append(event.Refs, r.String())
	}
	record := func(outcome audit.Outcome, cause error) error {
		if event.Time, event.Outcome = time.Now(), outcome; cause != nil {
			event.Detail = cause.Error()
		}
		return cmp.Or(cause, log.Record(event))
	}
	if !canAsk() || q.onScreen && !isTerminal(os.Stdout) {
		return record(audit.Refused, fmt.Errorf("%s, so only a person can run it, in their own terminal", q.reason))
	}
	if q.lines == nil {
		q.lines = event.Refs
	}
	for _, line := range q.lines {
		fmt.Fprintln(os.Stderr, " ", screen.Line(line))
	}
	if !confirm(screen.Line(q.question)) {
		return record(audit.Refused, errors.New(q.declined))
	}
	if err := record(audit.Started, nil); err != nil {
		return fmt.Errorf("%s, as it could not be audited: %w", q.declined, err)
	}
	if err := act(); err != nil {
		return record(audit.Failed, err)
	}
	return record(audit.OK, nil)
}
