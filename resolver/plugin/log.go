package plugin

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tongs/tongs/internal/screen"
)

const (
	maxLine = 64 << 10
	maxHeld = 1 << 20
	// muteFor is how long after an unanswered Resolve the plugin may still be printing its value.
	muteFor = time.Second

	tooLong    = "(a line of more than 64 KiB is left out)"
	tooMuch    = "(some output is left out: too much came during one request)"
	unanswered = "(some output is left out: it came with a request that got no answer, and may hold its secret)"
)

// A logBuffer carries one process's output to the log. A plugin may print a value
// before the host has learned it, so a line waits for the Resolves that were in
// flight when it came.
type logBuffer struct {
	name   string
	filter *errorFilter
	out    func(line string)

	mu         sync.Mutex
	tickets    uint64   // given out so far
	inFlight   []uint64 // in ascending order
	held       []entry
	heldSize   int
	mutedUntil time.Time
	lastGap    string // so that a gap is not announced over and over
}

type entry struct {
	lines string
	// ticket is that of the last Resolve to begin before the lines came.
	ticket uint64
}

// hold begins a Resolve. Call release once its values are known, or never will be.
func (j *logBuffer) hold() (release func(answered bool)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.tickets++
	ticket := j.tickets
	j.inFlight = append(j.inFlight, ticket)
	return func(answered bool) {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.inFlight = slices.DeleteFunc(j.inFlight, func(t uint64) bool { return t == ticket })
		if !answered {
			j.mutedUntil = time.Now().Add(muteFor)
			if len(j.take(j.heldBefore(ticket), len(j.held))) > 0 {
				j.gap(unanswered)
			}
		}
		j.flush()
	}
}

// add takes lines of which the first was begun at the given time.
func (j *logBuffer) add(lines string, begun time.Time) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case begun.Before(j.mutedUntil):
		j.gap(unanswered)
	case j.heldSize+len(lines) > maxHeld:
		j.gap(tooMuch)
	default:
		j.held = append(j.held, entry{lines, j.tickets})
		j.heldSize += len(lines)
		j.flush()
	}
}

// flush writes the lines that wait for nothing. They are masked together, as a
// secret may span them.
func (j *logBuffer) flush() {
	n := len(j.held)
	if len(j.inFlight) > 0 {
		n = j.heldBefore(j.inFlight[0])
	}
	if n == 0 {
		return
	}
	j.lastGap = ""
	for line := range strings.Lines(j.filter.mask(j.take(0, n))) {
		if line = strings.TrimSpace(line); line != "" {
			j.say(line)
		}
	}
}

// heldBefore counts the entries that came before a Resolve began.
func (j *logBuffer) heldBefore(ticket uint64) int {
	if i := slices.IndexFunc(j.held, func(e entry) bool { return e.ticket >= ticket }); i >= 0 {
		return i
	}
	return len(j.held)
}

func (j *logBuffer) take(from, to int) string {
	var text strings.Builder
	for _, e := range j.held[from:to] {
		text.WriteString(e.lines)
	}
	j.held = slices.Delete(j.held, from, to)
	j.heldSize -= text.Len()
	return text.String()
}

func (j *logBuffer) gap(why string) {
	if why != j.lastGap {
		j.lastGap = why
		j.say(why)
	}
}

// say logs a line that holds no secret.
func (j *logBuffer) say(line string) {
	j.out(screen.Line(fmt.Sprintf("plugin %s: %s", j.name, line)) + "\n")
}

// source returns a writer for one stream of output.
func (j *logBuffer) source() io.WriteCloser { return &lineWriter{logBuffer: j} }

// A lineWriter passes on whole lines only: to cut one could cut a secret.
type lineWriter struct {
	logBuffer *logBuffer

	mu       sync.Mutex
	partial  []byte
	begun    time.Time // when partial was
	skipping bool
}

func (w *lineWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.partial) == 0 {
		w.begun = time.Now()
	}
	var whole []byte
	for piece := range bytes.Lines(p) {
		if !w.skipping {
			w.partial = append(w.partial, piece...)
		}
		if len(w.partial) > maxLine {
			w.partial, w.skipping = []byte(tooLong+"\n"), true
		}
		if piece[len(piece)-1] == '\n' {
			whole = append(whole, w.partial...)
			w.partial, w.skipping = nil, false
		}
	}
	if len(whole) > 0 {
		w.logBuffer.add(string(whole), w.begun)
		w.begun = time.Now()
	}
	return len(p), nil
}

// Close ends an unfinished line.
func (w *lineWriter) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.partial) > 0 {
		w.logBuffer.add(string(w.partial)+"\n", w.begun)
		w.partial = nil
	}
	return nil
}
