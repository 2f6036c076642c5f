package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/tongs/tongs/cmd/internal/agent"
	"github.com/tongs/tongs/internal/screen"
)

// The terminal's own colours, which suit its background.
var (
	faint   = lipgloss.NewStyle().Faint(true)
	strong  = lipgloss.NewStyle().Bold(true)
	permit  = strong.Foreground(lipgloss.Green)
	deny    = strong.Foreground(lipgloss.Red)
	warning = lipgloss.NewStyle().Foreground(lipgloss.Yellow)
	// Nothing that a model writes is ever reversed.
	banner = strong.Foreground(lipgloss.Yellow).Reverse(true)
)

// prose escapes what a terminal would obey, and leaves what text is written with.
func prose(text string) string {
	const joiners = "\u200c\u200d" // of emoji, and of several scripts
	var out strings.Builder
	for _, c := range text {
		switch {
		case c == '\r':
		case c == '\n' || c == '\t' || unicode.IsGraphic(c) || strings.ContainsRune(joiners, c):
			out.WriteRune(c)
		default:
			out.WriteString(screen.Line(string(c)))
		}
	}
	return out.String()
}

// fit makes one escaped line of at most width cells.
func fit(text string, width int) string {
	if most := 16 * max(width, 1); len(text) > most { // spares escaping a whole file
		text = strings.ToValidUTF8(text[:most], "") + "…"
	}
	return ansi.Truncate(screen.Line(text), width, "…")
}

// leading are the arguments that tell most about a call, in the order of reading.
var leading = []string{"service", "database", "method", "command", "args", "pattern", "url", "path", "query", "title"}

// summary is a call at a glance.
func summary(c agent.Call) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal(c.Arguments, &fields) != nil {
		return c.Tool + " " + string(c.Arguments)
	}
	parts := []string{c.Tool}
	for _, name := range leading {
		if raw, given := fields[name]; given {
			value := string(raw)
			_ = json.Unmarshal(raw, &value) // what is no string stays JSON
			parts = append(parts, value)
			delete(fields, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		parts = append(parts, name+"="+string(fields[name]))
	}
	return strings.Join(parts, " ")
}

// activity words the events that are not the model's text.
type activity struct {
	call    agent.Call
	verdict agent.Verdict
}

// lines returns what e adds to the screen. Each line starts with Tongs' own words.
func (a *activity) lines(e agent.Event, width int) []string {
	const indent = "       "
	detail := func(text string) (lines []string) {
		for line := range strings.Lines(ansi.Wrap(fit(text, 6*width), width-len(indent), "")) {
			lines = append(lines, indent+faint.Render(strings.TrimSuffix(line, "\n")))
		}
		return lines
	}
	switch e := e.(type) {
	case agent.Call:
		a.call, a.verdict = e, agent.Verdict{}
	case agent.Verdict:
		a.verdict = e
		word, rule := deny.Render("DENY")+"  ", " ("+fit(e.Rule, 24)+")"
		if e.Permit {
			word = permit.Render("PERMIT")
		}
		if e.Permit && e.Rule == "policy" {
			rule = ""
		}
		line := word + " " + fit(summary(a.call), width-len(indent)-len(rule)) + faint.Render(rule)
		if e.Permit && e.Reason != "" {
			return append([]string{line}, detail("the gate would have stopped it: "+e.Reason)...)
		}
		return []string{line}
	case agent.Result:
		if e.Failed && a.verdict.Rule == "refused" {
			return nil // the person knows, and the rest is for the model
		}
		if e.Failed && a.verdict.Request != "" {
			return append(detail(a.verdict.Reason), detail(fmt.Sprintf("To review it: tongs approve %s", a.verdict.Request))...)
		}
		if e.Failed {
			return detail(e.Content)
		}
	case agent.Notice:
		return remark(e.Message, width)
	case agent.End:
		if e.Reason != agent.Finished {
			return remark(cmp.Or(e.Message, string(e.Reason)), width)
		}
	}
	return nil
}

// remark words a message of Tongs' own, which may quote a server.
func remark(message string, width int) (lines []string) {
	for line := range strings.Lines(ansi.Wrap(screen.Line(message), width-2, "")) {
		lead := "  "
		if lines == nil {
			lead = "! "
		}
		lines = append(lines, warning.Render(lead+strings.TrimSuffix(line, "\n")))
	}
	return lines
}
