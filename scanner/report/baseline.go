package report

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/tongs/tongs/internal/ignorerules"
	"github.com/tongs/tongs/internal/textfile"
	"github.com/tongs/tongs/internal/versioned"
	"github.com/tongs/tongs/scanner"
)

const (
	baselineVersion = 1
	maxBaseline     = 64 << 20
)

// A baselineEntry has a path and a rule for its reviewer. It has no line, so
// that the file changes only when the findings do.
type baselineEntry struct {
	Path        string `json:"path"`
	Rule        string `json:"rule"`
	Fingerprint string `json:"fingerprint"`
}

type baseline struct{ entries list }

// NewBaseline returns a writer of the file that [ReadBaseline] reads.
func NewBaseline(w io.Writer) Writer {
	return &baseline{list{out: bufio.NewWriter(w), opening: fmt.Sprintf(`{"version":%d,"findings":[`, baselineVersion)}}
}

func (b *baseline) Add(f scanner.Finding) bool {
	return b.entries.add(encode(baselineEntry{f.Path, f.Rule, f.Fingerprint}))
}

func (b *baseline) Close(scanner.Summary, []ignorerules.Rules) error { return b.entries.end("]}") }

// ReadBaseline returns a baseline's fingerprints.
func ReadBaseline(r io.Reader) (fingerprints []string, err error) {
	text, err := io.ReadAll(io.LimitReader(textfile.NewReader(r), maxBaseline+1))
	if err != nil {
		return nil, err
	}
	var file struct {
		Version  int             `json:"version"`
		Findings []baselineEntry `json:"findings"`
	}
	if len(text) > maxBaseline {
		return nil, fmt.Errorf("a baseline holds at most %d MiB", maxBaseline>>20)
	}
	err = json.Unmarshal(text, &file)
	if err := versioned.Newer("it", file.Version, baselineVersion); err != nil {
		return nil, err
	}
	if err != nil || file.Version < 1 {
		return nil, errors.New("it is not a baseline; make one with --write-baseline")
	}
	for _, entry := range file.Findings {
		fingerprints = append(fingerprints, entry.Fingerprint)
	}
	return fingerprints, nil
}
