package filesearch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"regexp"
	"strings"

	"github.com/tongs/tongs/firewall"
)

const (
	// maxLine is the most that is shown of a line, in bytes.
	maxLine = 400
	// matchSyntax is what JSON adds to a match.
	matchSyntax = len(`{"path":"","line":100000,"text":""},`)
)

// Matches are the lines that a search found.
type Matches struct {
	Matches   []Match `json:"matches"`
	Truncated bool    `json:"truncated"`
	// Blocked and Unreadable count what was not searched. A binary file is unreadable.
	Blocked    int `json:"blocked_files,omitempty"`
	Unreadable int `json:"unreadable_files,omitempty"`

	room int
}

// A Match is a line as it is served. An ellipsis marks where a long one was cut.
type Match struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

// ParseRegexp reads the pattern of a search.
func ParseRegexp(pattern string) (*regexp.Regexp, error) {
	if pattern == "" || len(pattern) > maxPattern {
		return nil, fmt.Errorf("a pattern has 1 to %d bytes", maxPattern)
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf(`%w; the syntax is RE2, in which \ makes a sign stand for itself`, err)
	}
	return re, nil
}

// Grep searches a file, or the files in a folder that git does not ignore, as the
// firewall serves them.
func (s Searcher) Grep(ctx context.Context, re *regexp.Regexp, name string) (Matches, error) {
	tree, root, info, err := s.open(name)
	if err != nil {
		return Matches{}, err
	}
	defer tree.Close() //nolint:errcheck // it was only read
	found := Matches{Matches: []Match{}, room: s.Room}
	if !info.IsDir() {
		text, err := s.served(ctx, name) // by the given name, which may be the one that is blocked
		found.search(ctx, re, root, text)
		return found, cmp.Or(err, ctx.Err())
	}
	w := walk{Searcher: s, tree: tree, visit: func(file string, e fs.DirEntry) bool {
		if !e.Type().IsRegular() {
			return true
		}
		switch text, err := s.served(ctx, file); {
		case errors.Is(err, firewall.ErrBlocked):
			found.Blocked++
		case err != nil:
			found.Unreadable++
		default:
			found.search(ctx, re, file, text)
		}
		return !found.Truncated
	}}
	err = w.run(ctx, root)
	found.Unreadable += w.unlisted
	return found, err
}

// served returns a whole file. A host's firewall may page it whatever size is asked for.
func (s Searcher) served(ctx context.Context, name string) (string, error) {
	var text strings.Builder
	for req := (firewall.Request{Path: name, Size: math.MaxInt32}); ; {
		page, err := s.Firewall.Read(ctx, req)
		if err != nil {
			return "", err
		}
		if text.WriteString(page.Content); !page.Truncated {
			return text.String(), nil
		}
		if page.NextOffset <= req.Offset && page.NextColumn <= req.Column {
			return "", fmt.Errorf("%q is served only in part", name)
		}
		req.Offset, req.Column = page.NextOffset, page.NextColumn
	}
}

func (m *Matches) search(ctx context.Context, re *regexp.Regexp, file, text string) {
	number := 0
	for line := range strings.Lines(text) {
		if number++; ctx.Err() != nil {
			return
		}
		line = strings.TrimRight(line, "\r\n")
		at := re.FindStringIndex(line)
		if at == nil {
			continue
		}
		line = around(line, at[0])
		if m.room -= len(file) + len(line) + matchSyntax; m.room < 0 {
			m.Truncated = true
			return
		}
		m.Matches = append(m.Matches, Match{file, number, line})
	}
}

// around copies the part of a line that is near an offset.
func around(line string, at int) string {
	from := max(0, min(at-maxLine/4, len(line)-maxLine))
	to := min(len(line), from+maxLine)
	part := strings.Clone(strings.ToValidUTF8(line[from:to], ""))
	if from > 0 {
		part = "…" + part
	}
	if to < len(line) {
		part += "…"
	}
	return part
}
