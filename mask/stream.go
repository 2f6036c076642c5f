package mask

import (
	"errors"
	"io"
	"maps"
	"strings"
	"sync"

	"github.com/tongs/tongs/mask/detect"
)

// A stream buffers its input, scans it for marks, which are the ranges to hide, and writes the
// text with a marker in the place of each. It holds back the end of the buffer, where a secret
// may have begun whose rest has not come yet.
//
// It is scanned in blocks at fixed offsets, each with a fixed amount of text
// around it. So neither the output nor what is held back depends on how writes
// are split, or on how much of a secret the text agrees with.

const (
	blockSize = 4 << 10
	lookahead = detect.MaxMatch
	// lookback is how far before its block a mark can start.
	lookback = 2 * maxReach
	// maxBuffer bounds a stream's memory.
	maxBuffer = 128 << 10
)

var errClosed = errors.New("write to a closed mask stream")

type stream struct {
	masker *Masker
	opts   Options
	w      io.Writer
	err    error
	hidden Report
	trace  *trace // nil unless it is asked for

	buffers *buffers // nil while it is short
	text    []byte
	scanned int // where the next block starts
	marks   marks

	out     []byte // rendered, and not yet written
	emitted int    // text[:emitted] is rendered
	hiding  bool   // what was rendered last is a marker
}

func (s *stream) Write(p []byte) (int, error)       { return write(s, p) }
func (s *stream) WriteString(p string) (int, error) { return write(s, p) }

func write[T chars](s *stream, p T) (n int, _ error) {
	for n < len(p) && s.err == nil {
		if len(s.text) >= maxBuffer {
			s.compact()
		}
		take := min(len(p)-n, maxBuffer-len(s.text))
		if len(s.text)+take > max(cap(s.text), 2*blockSize) && s.buffers == nil {
			s.borrow()
		}
		s.text = append(s.text, p[n:n+take]...)
		n += take
		for s.scanned+blockSize+lookahead <= len(s.text) {
			s.scanned = s.step(&s.marks, s.scanned)
		}
		s.send()
	}
	return n, s.err
}

// buffers are those of a long stream. Making them anew would cost a reply as much as scanning it.
type buffers struct{ text, out [maxBuffer]byte }

var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

func (s *stream) borrow() {
	s.buffers = spareBuffers.Get().(*buffers)
	s.text, s.out = append(s.buffers.text[:0], s.text...), append(s.buffers.out[:0], s.out...)
}

// step scans one block, renders all that no later one can change, and returns its end.
func (s *stream) step(k *marks, start int) int {
	end := min(start+blockSize, len(s.text))
	k.scan(s.masker, s.opts, s.text[:min(end+lookahead, len(s.text))], extent{start, end})
	s.render(k, end-lookback)
	return end
}

// render turns the text up to limit, and any mark that starts there, into output.
func (s *stream) render(k *marks, limit int) {
	for m, ok := k.next(limit); ok; m, ok = k.next(limit) {
		if m.end <= s.emitted {
			continue
		}
		if m.start >= s.emitted || !s.hiding {
			s.show(m.start)
			if s.opts.Rename != nil && m.isLearned() {
				m.label = s.opts.Rename(m.label)
			}
			s.out = append(append(append(s.out, markerStart...), m.label...), ']')
			if s.hidden == nil {
				s.hidden = Report{}
			}
			s.hidden[m.label]++
		}
		if s.opts.KeepLines {
			s.out = appendLineBreaks(s.out, s.text[s.emitted:m.end])
		}
		s.emitted, s.hiding = m.end, true
	}
	s.show(limit)
}

func appendLineBreaks(out, hidden []byte) []byte {
	for i, c := range hidden {
		if c == '\n' || c == '\r' && hasAt(hidden, i+1, "\n") {
			out = append(out, c)
		}
	}
	return out
}

func (s *stream) show(upTo int) {
	if upTo > s.emitted {
		if s.trace != nil {
			s.trace.keep(s.emitted, len(s.out), upTo-s.emitted)
		}
		s.out = append(s.out, s.text[s.emitted:upTo]...)
		s.emitted, s.hiding = upTo, false
	}
}

func (s *stream) send() {
	if len(s.out) > 0 && s.err == nil {
		_, s.err = s.w.Write(s.out)
	}
	s.out = s.out[:0]
}

// compact drops the text that nothing can look back at any more.
func (s *stream) compact() {
	n := s.scanned - 2*lookback
	s.text = s.text[:copy(s.text, s.text[n:])]
	s.scanned -= n
	s.emitted -= n
	s.marks.shift(n)
	if s.trace != nil {
		s.trace.dropped += n
	}
}

// Flush scans the rest as if it were the end, but on a copy of the marks. It is
// scanned again when more has come, so that the remainder of a secret is hidden.
func (s *stream) Flush() error {
	if s.emitted < len(s.text) && s.err == nil {
		k := s.marks.clone()
		for at := s.scanned; at < len(s.text); {
			at = s.step(&k, at)
		}
		s.render(&k, len(s.text))
		s.send()
	}
	return s.err
}

func (s *stream) Close() error {
	if errors.Is(s.err, errClosed) {
		return nil
	}
	err := s.Flush()
	if s.buffers != nil {
		spareBuffers.Put(s.buffers)
	}
	s.err, s.text, s.out, s.buffers = errClosed, nil, nil, nil
	return err
}

func (s *stream) Hidden() Report { return maps.Clone(s.hidden) }

// A Run is a stretch of text that masking left as it was.
type Run struct {
	// In and Out are where it starts in the input and in the output.
	In, Out, Len int
}

// A Tracer is a [Sanitizer] that can tell which input each part of its output came
// from, which no comparison of the two can do for certain.
type Tracer interface {
	// Trace masks text as [String] does, and returns in order what it left alone.
	Trace(text string, opts Options) (masked string, hidden Report, kept []Run)
}

// Trace implements [Tracer].
func (m *Masker) Trace(text string, opts Options) (string, Report, []Run) {
	var out strings.Builder
	out.Grow(len(text))
	s := &stream{masker: m, w: &out, opts: opts, trace: &trace{out: &out}}
	_, _ = s.WriteString(text) // a Builder cannot fail
	_ = s.Close()
	return out.String(), s.Hidden(), s.trace.kept
}

type trace struct {
	out     *strings.Builder
	dropped int // from the start of the stream's buffer
	kept    []Run
}

// keep notes that n bytes of the stream's buffer, from at, follow its unsent output.
func (t *trace) keep(at, unsent, n int) {
	run := Run{In: t.dropped + at, Out: t.out.Len() + unsent, Len: n}
	if last := len(t.kept) - 1; last >= 0 && t.kept[last].Out+t.kept[last].Len == run.Out {
		t.kept[last].Len += n
		return
	}
	t.kept = append(t.kept, run)
}
