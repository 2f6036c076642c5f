package host

import (
	"io"
	"sync"

	"github.com/tongs/tongs/mask"
)

// A discreet sanitizer hides all that the process knows, but names in a marker only
// the secrets that one client's calls have used. Any other is [hidden:secret].
type discreet struct {
	all  *mask.Masker
	used sync.Map // of labels
}

func (d *discreet) Learn(label, value string) error { return d.all.Learn(label, value) }

func (d *discreet) Writer(w io.Writer, opts mask.Options) mask.Stream {
	opts.Rename = d.name
	return d.all.Writer(w, opts)
}

func (d *discreet) Trace(text string, opts mask.Options) (string, mask.Report, []mask.Run) {
	opts.Rename = d.name
	return d.all.Trace(text, opts)
}

func (d *discreet) name(label string) string {
	if _, used := d.used.Load(label); used {
		return label
	}
	return "secret"
}

// using is the same sanitizer for the client's runner, which learns a secret only to use it.
type using struct{ *discreet }

func (u using) Learn(label, value string) error {
	u.used.Store(label, nil)
	return u.all.Learn(label, value)
}
