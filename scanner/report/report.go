// Package report writes a scan's findings as they come, as text, JSON or
// SARIF, and reads and writes baselines.
package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/tongs/tongs/internal/ignorerules"
	"github.com/tongs/tongs/internal/screen"
	"github.com/tongs/tongs/scanner"
)

// A Result is a scan in JSON, from the command and from the tool.
type Result struct {
	// Findings must not be nil, which would be written as null. See [NewResult].
	Findings []scanner.Finding `json:"findings"`
	scanner.Summary
	// Truncated tells that there are more findings than these.
	Truncated   bool                `json:"truncated,omitempty"`
	IgnoreRules []ignorerules.Rules `json:"ignore_rules,omitempty"`
}

// NewResult returns a result whose findings are a list even when there are none.
func NewResult(findings []scanner.Finding, summary scanner.Summary) Result {
	return Result{Findings: append([]scanner.Finding{}, findings...), Summary: summary}
}

// A Writer writes one report. It keeps no findings.
type Writer interface {
	// Add writes a finding, and reports whether the output still takes more.
	Add(scanner.Finding) bool
	// Close ends the report, and returns the first error in writing it.
	Close(scanner.Summary, []ignorerules.Rules) error
}

// New returns a writer of text, json or sarif. SARIF names the version of Tongs.
func New(w io.Writer, format, version string) (Writer, error) {
	out := bufio.NewWriter(w)
	switch strings.ToLower(format) {
	case "text":
		return &text{out: out}, nil
	case "json":
		return &jsonReport{list{out: out, opening: `{"findings":[`}}, nil
	case "sarif":
		return newSARIF(out, version), nil
	}
	return nil, errors.New("a format is text, json or sarif")
}

type jsonReport struct{ findings list }

func (j *jsonReport) Add(f scanner.Finding) bool { return j.findings.add(encode(f)) }

func (j *jsonReport) Close(summary scanner.Summary, rules []ignorerules.Rules) error {
	result := NewResult(nil, summary)
	result.IgnoreRules = rules
	return j.findings.end(strings.TrimPrefix(encode(result), j.findings.opening))
}

// A list writes a JSON document that starts with a long array, one element to a line.
type list struct {
	out *bufio.Writer
	// opening is the document up to the first element.
	opening string
	length  int
}

func (l *list) add(element string) bool {
	before := ","
	if l.length++; l.length == 1 {
		before = l.opening
	}
	_, err := l.out.WriteString(before + "\n" + element)
	return err == nil
}

// end writes the document from the array's closing bracket on.
func (l *list) end(rest string) error {
	before := "\n"
	if l.length == 0 {
		before = l.opening
	}
	_, _ = l.out.WriteString(before + rest + "\n") // Flush repeats an error
	return l.out.Flush()
}

// encode returns one of this package's values, which all encode, as JSON that is safe on a terminal.
func encode[T any](value T) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return screen.JSON(strings.TrimSuffix(out.String(), "\n"))
}
