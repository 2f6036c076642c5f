package plugin

import (
	"errors"
	"strings"
	"sync/atomic"

	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mask/detect"
)

// An errorFilter masks a plugin's errors and its log.
type errorFilter struct {
	host mask.Sanitizer
	// private also knows the fields that the host never uses, and so never learns.
	// They stay out of the host's sanitizer, where a user name would spoil output.
	private *mask.Masker
	// overflowed tells that private had no room for a value.
	overflowed atomic.Bool
}

// learn has a value masked everywhere.
func (f *errorFilter) learn(label, value string) error {
	f.learnPrivately(label, value)
	if err := f.host.Learn(label, value); !errors.Is(err, mask.ErrTooShort) {
		return err
	}
	return nil
}

// learnIfSecret learns whatever in a setting or a variable looks like a secret.
func (f *errorFilter) learnIfSecret(plugin, name, value string) error {
	key := name[strings.LastIndexByte(name, '.')+1:]
	line := key + "=" + value
	for _, m := range detect.Default().FindInFile(detect.File{Path: ".env", Wary: true}, []byte(line)) {
		secret := line[m.Start:m.End]
		if m.Name != "" { // all of it, though in a file a space or # might end it
			secret = value
		}
		if err := f.learn(plugin+"."+name, secret); err != nil {
			return err
		}
	}
	return nil
}

// learnPrivately has a value masked in what the plugin says.
func (f *errorFilter) learnPrivately(label, value string) {
	if err := f.private.Learn(label, value); err != nil && !errors.Is(err, mask.ErrTooShort) {
		f.overflowed.Store(true)
	}
}

func (f *errorFilter) mask(text string) string {
	if f.overflowed.Load() {
		return "[hidden: the plugin has handled more secrets than can be masked]"
	}
	text, _ = mask.String(f.private, text, mask.Options{KnownOnly: true})
	text, _ = mask.String(f.host, text, mask.Options{})
	return text
}
