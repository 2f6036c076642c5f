package project

import (
	"fmt"
	"slices"

	"github.com/tongs/tongs/internal/dotenv"
	"github.com/tongs/tongs/ref"
)

// A Use is a placeholder in a file.
type Use struct {
	Ref   ref.Ref
	Entry dotenv.Entry
	// Text is the placeholder as it is written, and Start its offset in the file's text.
	Text  string
	Start int
}

// IsWhole reports whether the placeholder is all of its entry's value.
func (u Use) IsWhole() bool { return u.Text == u.Entry.Body }

// Uses returns the placeholders in the entries that any of dialects finds in f, in order.
func Uses(f *dotenv.File, dialects ...*dotenv.Dialect) (uses []Use) {
	for _, d := range dialects {
		for _, e := range d.Entries(f) {
			for _, at := range dotenv.Placeholder().FindAllStringIndex(e.Body, -1) {
				text := e.Body[at[0]:at[1]]
				if t, _ := ref.ParseTemplate(text); len(t.Refs()) > 0 { // CheckPlaceholders reports a broken one
					uses = append(uses, Use{t.Refs()[0], e, text, e.Start + at[0]})
				}
			}
		}
	}
	slices.SortStableFunc(uses, func(a, b Use) int { return a.Start - b.Start })
	return slices.CompactFunc(uses, func(a, b Use) bool { return a.Start == b.Start })
}

// CheckPlaceholders refuses a broken one in e, so that a slip is not passed on as text.
func CheckPlaceholders(e dotenv.Entry) error {
	if _, err := ref.ParseTemplate(e.Body); err != nil {
		return fmt.Errorf("line %d: %w", e.Line, err)
	}
	return nil
}
