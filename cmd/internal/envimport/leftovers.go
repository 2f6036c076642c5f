package envimport

import (
	"maps"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/dotenv"
	"github.com/tongs/tongs/mask/detect"
)

var toLF = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace

// noteLeftovers warns of secrets that a rewrite would leave, as in a comment.
func (p *Plan) noteLeftovers(fp *FilePlan) {
	var rest strings.Builder
	at := 0
	for _, s := range fp.Secrets {
		rest.WriteString(fp.doc.Text[at:s.start] + "{{local://moved}}" + strings.Repeat("\n", dotenv.Breaks(fp.doc.Text[s.start:s.end])))
		at = s.end
	}
	text, suspect := toLF(rest.String()+fp.doc.Text[at:]), map[int]bool{}
	line, at := 1, 0
	for _, m := range p.judge.Detector.FindInFile(detect.File{Path: ".env", Wary: true}, []byte(text)) {
		line, at = line+strings.Count(text[at:m.Start], "\n"), m.Start
		if p.judge.Spares(text[m.Start:m.End]) == "" {
			suspect[line] = true
		}
	}
	for i, content := range strings.Split(text, "\n") {
		if content != "" && p.holdsSecret(content) {
			suspect[i+1] = true
		}
	}
	fp.Leftovers = slices.Sorted(maps.Keys(suspect))
	for _, line := range fp.Leftovers {
		fp.warn(line, "what looks like a secret stays in the file; if it is one, delete it, or name its variable with --secret")
	}
	// What a loader skips may be the rest of a key that lacks its quotes.
	previous := -1
	for _, bad := range fp.dialects[0].BadLines(fp.doc) {
		if !suspect[bad.Line] && bad.Line != previous+1 && !fp.isName(bad.Line) {
			fp.warn(bad.Line, "%s finds no variable here, so the line stays; if it is part of a secret, put the whole value in quotes", fp.dialects[0].Name)
		}
		previous = bad.Line
	}
}

// isName reports whether a line holds just a variable's name.
func (fp *FilePlan) isName(line int) bool {
	entries := dotenv.Own.Entries(fp.doc)
	i, found := slices.BinarySearchFunc(entries, line, func(e dotenv.Entry, line int) int { return e.Line - line })
	return found && entries[i].Bare
}

func (fp *FilePlan) noteRepeats() {
	seen := map[string]int{}
	for _, e := range fp.entries() {
		if line, twice := seen[e.Name]; twice && strings.Trim(e.Body, "=") != "" {
			fp.warn(e.Line, "%s is also set on line %d; programs get the last value", e.Name, line)
		}
		seen[e.Name] = e.Line
	}
}
