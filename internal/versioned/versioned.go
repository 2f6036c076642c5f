// Package versioned checks the format number of what Tongs stores, and words the refusals.
// Formats count from 1. A later one may give its other fields other types, so its number
// is looked at before any error from decoding.
package versioned

import (
	"errors"
	"fmt"

	"github.com/tongs/tongs/internal/advice"
)

// ErrUnreadable matches the error for a record that is damaged or has a later format.
var ErrUnreadable = errors.New("a record cannot be read")

type unreadable struct{ error }

func (unreadable) Is(target error) bool { return target == ErrUnreadable }

// Newer fails if the named record has a format past the latest that this release knows.
func Newer[N int | uint64](name string, format, latest N) error {
	if format > latest {
		return unreadable{fmt.Errorf("%s has format %d, and needs a newer Tongs", name, format)}
	}
	return nil
}

// Check is [Newer], and also fails if the record has no format or is not intact. The
// remedy tells a person what to do then.
func Check(name string, format, latest int, intact bool, remedy string) error {
	if format < 1 || format <= latest && !intact {
		return advice.Add(unreadable{fmt.Errorf("%s is damaged", name)}, "%s", remedy)
	}
	return Newer(name, format, latest)
}
