package runner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/internal/advice"
	"github.com/tongs/tongs/mask"
)

// ErrRefused is the kind of every error for a request that the configuration or the
// gate does not allow. Nothing was run or sent.
var ErrRefused = errors.New("refused")

// A Refusal is an error whose field Advice names a command of the tongs binary, and whose
// field Reason holds the rest. Find it with [errors.As], or replace its advice in all
// errors with [Config.Advise].
type Refusal = advice.Refusal

func refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrRefused, fmt.Errorf(format, args...))
}

// A refusedError is an [ErrRefused] that speaks for itself.
type refusedError struct{ error }

func (e refusedError) Unwrap() []error { return []error{e.error, ErrRefused} }

// unknown refuses a name that is not among the configured ones.
func unknown[T any](kind, name string, known map[string]T) error {
	names := cmp.Or(strings.Join(slices.Sorted(maps.Keys(known)), ", "), "none")
	return advice.Add(refuse("%s %q is not set up (there are: %s)", kind, name, names), "a person can add it with `tongs %s add`", kind)
}

// MaskError returns err as it may be shown, with the host's advice.
func (c *Call) MaskError(err error) error {
	if err == nil {
		return nil
	}
	text := fmt.Sprint(err) // fmt survives an Error method that panics
	if v := reflect.ValueOf(err); v.Kind() == reflect.Pointer && v.IsNil() {
		err = errors.New(text) // and so would Unwrap
	}
	masked := &maskedError{is: func(target error) bool { return errors.Is(err, target) }}
	if stop, ok := errors.AsType[*gate.Stop](err); ok {
		masked.stop = new(*stop)
		masked.stop.Rule, masked.stop.Reason = c.Mask(stop.Rule, mask.Options{}), c.Mask(stop.Reason, mask.Options{})
	}
	if timeout, ok := errors.AsType[timeouter](err); ok {
		masked.timeout = timeout.Timeout()
	}
	if r, ok := errors.AsType[*Refusal](err); ok {
		masked.refusal = &Refusal{Reason: c.MaskError(r.Reason), Advice: c.Mask(r.Advice, mask.Options{})}
		if _, advised := errors.AsType[*maskedError](err); !advised && c.runner.advise != nil {
			masked.refusal.Advice = c.Mask(c.runner.advise(*masked.refusal), mask.Options{})
			text = strings.Replace(text, r.Error(), masked.refusal.Error(), 1)
		}
	}
	masked.text = c.Mask(text, mask.Options{})
	return masked
}

type timeouter interface {
	error
	Timeout() bool
}

// A maskedError keeps the kind of its cause, for errors.Is, but not its text. It
// has no Unwrap, and holds the cause in a closure, which reflection cannot open.
type maskedError struct {
	text    string
	is      func(error) bool
	timeout bool
	// These hold only masked text.
	refusal *Refusal
	stop    *gate.Stop
}

func (e *maskedError) Error() string        { return e.text }
func (e *maskedError) Is(target error) bool { return e.is(target) }

// Timeout is what net/http's callers ask before they try again.
func (e *maskedError) Timeout() bool { return e.timeout }

func (e *maskedError) As(target any) bool {
	switch target := target.(type) {
	case **Refusal:
		*target = e.refusal
		return e.refusal != nil
	case **gate.Stop:
		*target = e.stop
		return e.stop != nil
	}
	return false
}
