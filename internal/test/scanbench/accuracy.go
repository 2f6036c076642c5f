package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/test/filecorpus"
)

type recall struct{ found, total int }

func (r recall) String() string {
	return fmt.Sprintf("%d of %d (%.0f%%)", r.found, r.total, 100*float64(r.found)/float64(r.total))
}

// A place is one line of a sample.
type place struct {
	path string
	line int
	text string
}

type score struct {
	vendor, other       recall
	misses, falseAlarms []place
}

// judge goes by lines, as scanners disagree on where a secret starts and ends.
// A line that several rules flag in vain is one false alarm.
func judge(files []filecorpus.File, findings []finding) (score, error) {
	byPath := map[string][]finding{}
	for _, f := range findings {
		byPath[f.Path] = append(byPath[f.Path], f)
	}
	var s score
	for _, file := range files {
		s.add(file, byPath[file.Path])
		delete(byPath, file.Path)
	}
	for path := range byPath {
		return score{}, fmt.Errorf("a finding names %q, which is not in the set", path)
	}
	return s, nil
}

func (s *score) add(file filecorpus.File, findings []finding) {
	lines := strings.Split(file.Text, "\n")
	at := func(line int) place {
		if line < 1 || line > len(lines) { // a rule on the file's name gives line 0
			return place{path: file.Path, line: line}
		}
		return place{file.Path, line, strings.TrimSpace(lines[line-1])}
	}
	for _, secret := range file.Secrets {
		kind := &s.other
		if secret.Vendor {
			kind = &s.vendor
		}
		kind.total++
		if slices.ContainsFunc(findings, func(f finding) bool { return f.touches(secret) }) {
			kind.found++
		} else {
			s.misses = append(s.misses, at(secret.Line))
		}
	}
	for _, f := range findings {
		if !slices.ContainsFunc(file.Secrets, f.touches) && !slices.Contains(s.falseAlarms, at(f.Line)) {
			s.falseAlarms = append(s.falseAlarms, at(f.Line))
		}
	}
}

func (f finding) touches(s filecorpus.Secret) bool {
	return f.Line <= s.EndLine && s.Line <= f.EndLine
}

func printAccuracy(ctx context.Context, w io.Writer, programs []program, dir string, files []filecorpus.File, verbose bool) error {
	fmt.Fprintf(w, "\n%d held-out files, model-written and model-labelled:\n\n", len(files))
	fmt.Fprintln(w, "| Scanner | Vendor tokens and private keys | Passwords and other keys | All | False alarms |")
	fmt.Fprintln(w, "|---|--:|--:|--:|--:|")
	var own score
	for _, p := range programs {
		if p.parse == nil {
			continue
		}
		r, err := p.run(ctx, dir, ".")
		if err != nil {
			return err
		}
		s, err := judge(files, r.findings)
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		all := recall{s.vendor.found + s.other.found, s.vendor.total + s.other.total}
		fmt.Fprintf(w, "| %s | %v | %v | %v | %d |\n", p.name, s.vendor, s.other, all, len(s.falseAlarms))
		if p.name == tongs.name {
			own = s
		}
	}
	if verbose {
		printPlaces(w, "Missed by tongs", own.misses)
		printPlaces(w, "False alarms of tongs", own.falseAlarms)
	}
	return nil
}

func printPlaces(w io.Writer, title string, places []place) {
	if len(places) > 0 {
		fmt.Fprintf(w, "\n%s:\n\n", title)
	}
	for _, p := range places {
		fmt.Fprintf(w, "    %s:%d: %.120s\n", p.path, p.line, p.text)
	}
}
