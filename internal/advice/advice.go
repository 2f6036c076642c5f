// Package advice keeps what a person can do about an error apart from its cause, as
// the advice names commands of the tongs binary, which a host's users may not have.
package advice

import (
	"fmt"
	"strings"
)

// A Refusal is an error with advice.
type Refusal struct {
	// Reason says what stands in the way.
	Reason error
	// Advice says what a person can do about it.
	Advice string
}

// Add returns reason with advice.
func Add(reason error, format string, args ...any) error {
	return &Refusal{reason, fmt.Sprintf(format, args...)}
}

func (r *Refusal) Error() string {
	switch reason := r.Reason.Error(); {
	case r.Advice == "":
		return reason
	case strings.HasSuffix(reason, "."):
		return reason + " " + r.Advice
	default:
		return reason + "; " + r.Advice
	}
}

func (r *Refusal) Unwrap() error { return r.Reason }
