package scanner

import (
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/tongs/tongs/mask/detect"
)

// A search is the state of one file's scan. Offsets are the current window's.
type search struct {
	*Tree
	file    file
	summary Summary
	at      cursor
	// covered is the end of the last match.
	covered      int
	fingerprints fingerprints
}

// search passes the findings of each window of r to emit, until that returns false.
func (t *Tree) search(ctx context.Context, f file, r io.Reader, emit func([]Finding) bool) (Summary, error) {
	w := openWindow(r)
	defer w.close()
	if bytes.IndexByte(w.text, 0) >= 0 {
		if looksLikeUTF16(w.text) {
			const cause = "it looks like UTF-16 without a byte order mark; save it as UTF-8"
			return Summary{Skipped: Skipped{UTF16: 1}, Unread: []Unread{{f.shown, cause}}}, nil
		}
		return Summary{Skipped: Skipped{Binary: 1}}, nil
	}
	s := search{Tree: t, file: f, at: cursor{line: 1, column: 1}}
	for ctx.Err() == nil {
		w.load()
		s.summary.Bytes += int64(w.to - w.from)
		if found := s.findings(w); len(found) > 0 && !emit(found) {
			break
		}
		if w.ended {
			if w.err == nil {
				s.summary.Files++
			}
			return s.summary, w.err
		}
		s.at.advance(w.text, w.to)
		dropped := w.slide()
		s.at.offset -= dropped
		s.covered = max(s.covered-dropped, 0)
	}
	return s.summary, ctx.Err()
}

func (s *search) findings(w *window) (found []Finding) {
	var allows allowComments
	plain := s.opts.Detector.FindInFile(detect.File{Path: s.file.path, Head: w.head}, w.text)
	for _, m := range s.opts.Rules.addTo(plain, s.file.stable, w.text) {
		if m.Start < w.from || m.Start >= w.to || m.End <= s.covered || m.Rule.Severity < s.opts.MinSeverity {
			continue
		}
		listed := s.opts.Rules.allowsBuiltIn(s.file.stable, w.text, m)
		if !listed { // or it would take another rule's finding with it
			s.covered = m.End
		}
		value := bytes.TrimRight(w.text[m.Start:m.End], "\r\n")
		name, prefix := s.publicName(m.Name), publicPrefix(m.Rule, value)
		// Taken first, so that allowing one secret does not renumber its equals.
		fingerprint := s.fingerprints.next(s.file.stable, m.Rule.ID, name, prefix, value)
		switch {
		case listed || allows.at(w.text, m.Start) || allows.at(w.text, m.Start+len(value)):
			s.summary.Allowed++
		case s.baseline[fingerprint]:
			s.summary.Baselined++
		default:
			s.at.advance(w.text, m.Start)
			end := s.at
			end.advance(w.text, m.Start+len(value))
			found = append(found, Finding{
				Path: s.file.shown, Line: s.at.line, Column: s.at.column, EndLine: end.line, EndColumn: end.column,
				Rule: m.Rule.ID, Category: m.Rule.Category, Severity: m.Rule.Severity,
				Preview: preview(name, prefix), Fingerprint: fingerprint,
			})
		}
	}
	return found
}

// allowComments remembers the last line, as a long one may hold many secrets.
type allowComments struct {
	from, next int
	allowed    bool
}

// at reports whether the line of an offset allows its secrets.
func (a *allowComments) at(text []byte, offset int) bool {
	if offset < a.from || offset >= a.next {
		from, to := lineAround(text, offset, offset)
		a.from, a.next = from, to+1
		a.allowed = bytes.Contains(text[from:to], []byte("tongs:allow")) || bytes.Contains(text[from:to], []byte("gitleaks:allow"))
	}
	return a.allowed
}

// hidden stands for a value of any length.
const hidden = "********"

func preview(name, prefix string) string {
	if name == "" {
		return prefix + hidden
	}
	return strings.ToValidUTF8(name, "?") + "=" + prefix + hidden
}

// publicName returns a secret's key, unless that may be a secret too.
func (t *Tree) publicName(name string) string {
	const longest = 80
	if name == "" || len(name) > longest || unguessable(name, surprisesOfSecret) || len(t.opts.Detector.Find([]byte(name))) > 0 {
		return ""
	}
	return name
}

// publicPrefix returns the keyword with which a vendor starts its tokens. The
// keywords of a looser rule may start a person's password, and are not shown.
func publicPrefix(rule *detect.Rule, value []byte) string {
	const leastRest = 12
	if rule.Anywhere || rule.AnyCase || rule.Category == detect.Generic {
		return ""
	}
	for _, keyword := range rule.Keywords {
		if len(value) >= len(keyword)+leastRest && bytes.HasPrefix(value, []byte(keyword)) {
			return keyword
		}
	}
	return ""
}
