package report

import (
	"bufio"
	"fmt"
	"net/url"
	"slices"

	"github.com/tongs/tongs/internal/ignorerules"
	"github.com/tongs/tongs/mask/detect"
	"github.com/tongs/tongs/scanner"
)

const sarifOpening = `{"$schema":"https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",` +
	`"version":"2.1.0","runs":[{"columnKind":"unicodeCodePoints","results":[`

// sarif writes the results first, and then the rules that they named.
type sarif struct {
	results list
	driver  sarifDriver
}

type (
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
		Help             sarifText `json:"help"`
		Properties       struct {
			Tags []string `json:"tags"`
			// GitHub ranks alerts by this.
			SecuritySeverity string `json:"security-severity"`
		} `json:"properties"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifResult struct {
		RuleID       string          `json:"ruleId"`
		RuleIndex    int             `json:"ruleIndex"`
		Level        string          `json:"level"`
		Message      sarifText       `json:"message"`
		Locations    []sarifLocation `json:"locations"`
		Fingerprints struct {
			Tongs string `json:"tongs/v1"`
		} `json:"partialFingerprints"`
		Properties struct {
			GitIgnored bool `json:"git_ignored"`
		} `json:"properties"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region sarifRegion `json:"region,omitzero"`
		} `json:"physicalLocation"`
	}
	sarifRegion struct {
		StartLine   int `json:"startLine"`
		StartColumn int `json:"startColumn"`
		EndLine     int `json:"endLine"`
		EndColumn   int `json:"endColumn"`
	}
	sarifInvocation struct {
		Successful    bool                `json:"executionSuccessful"`
		Notifications []sarifNotification `json:"toolExecutionNotifications,omitempty"`
		Summary       scanner.Summary     `json:"properties"`
	}
	sarifNotification struct {
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations"`
	}
)

var sarifSeverities = map[detect.Severity]struct{ level, score string }{
	detect.Low: {"note", "3.0"}, detect.Medium: {"warning", "5.5"}, detect.High: {"error", "8.0"}, detect.Critical: {"error", "9.5"},
}

func newSARIF(out *bufio.Writer, version string) *sarif {
	return &sarif{list{out: out, opening: sarifOpening}, sarifDriver{"tongs", version, []sarifRule{}}}
}

func (s *sarif) Add(f scanner.Finding) bool {
	result := sarifResult{
		RuleID: f.Rule, RuleIndex: s.rule(f), Level: sarifSeverities[f.Severity].level,
		// A message may hold links and placeholders, so no text from a file goes into it.
		Message:   sarifText{fmt.Sprintf("Found a secret of %s severity (%s).", f.Severity, f.Rule)},
		Locations: locate(f.Path, sarifRegion{f.Line, f.Column, f.EndLine, f.EndColumn}),
	}
	result.Fingerprints.Tongs, result.Properties.GitIgnored = f.Fingerprint, f.GitIgnored
	return s.results.add(encode(result))
}

// rule returns the index of a finding's rule, which it adds if it is new.
func (s *sarif) rule(f scanner.Finding) int {
	if i := slices.IndexFunc(s.driver.Rules, func(r sarifRule) bool { return r.ID == f.Rule }); i >= 0 {
		return i
	}
	rule := sarifRule{
		ID: f.Rule, ShortDescription: sarifText{"Secret in a file: " + f.Rule},
		Help: sarifText{"Replace the secret, and keep the new one out of the project. If it is harmless, write tongs:allow on its line."},
	}
	rule.Properties.Tags = slices.Compact([]string{"security", string(f.Category)})
	rule.Properties.SecuritySeverity = sarifSeverities[f.Severity].score
	s.driver.Rules = append(s.driver.Rules, rule)
	return len(s.driver.Rules) - 1
}

func locate(path string, region sarifRegion) []sarifLocation {
	var l sarifLocation
	l.Physical.Artifact.URI, l.Physical.Region = (&url.URL{Path: path}).String(), region
	return []sarifLocation{l}
}

// Close leaves out the ignore rules, for which SARIF has no place.
func (s *sarif) Close(summary scanner.Summary, _ []ignorerules.Rules) error {
	run := sarifInvocation{Successful: summary.Skipped.Unreadable == 0, Summary: summary}
	for _, u := range summary.Unread {
		run.Notifications = append(run.Notifications, sarifNotification{sarifText{"Not searched: " + u.Cause}, locate(u.Path, sarifRegion{})})
	}
	return s.results.end(`],"tool":{"driver":` + encode(s.driver) + `},"invocations":[` + encode(run) + `]}]}`)
}
