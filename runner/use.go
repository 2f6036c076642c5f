package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tongs/tongs/internal/call"
	"github.com/tongs/tongs/internal/words"
	"github.com/tongs/tongs/lease"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
)

// A use is one call's access to credentials.
type use struct {
	*call.Span
	runner   *Runner
	scope    ref.Scope // empty, and so closed, before the call has started and after it has ended
	holds    []lease.Hold
	leased   map[ref.Ref]lease.Hold
	warnings []string
	// output masks what a command prints.
	output mask.Sanitizer
}

// begin opens a call. Every path out of it must pass through end.
func (r *Runner) begin(ctx context.Context, tool string) (context.Context, *use) {
	ctx, span := r.recorder.Begin(ctx, tool)
	return ctx, &use{Span: span, runner: r, output: r.sanitizer, leased: map[ref.Ref]lease.Hold{}}
}

// start records the call, and only then opens its scope.
func (u *use) start(scope ref.Scope) error {
	if err := u.Start(); err != nil {
		return err
	}
	u.scope = scope
	return nil
}

// end closes the scope, releases the credentials, records the outcome and returns err masked.
func (u *use) end(err error) error {
	u.scope = nil
	for _, hold := range u.holds {
		hold.Release()
	}
	return u.End(err)
}

// acquire is the only place in this package where a secret becomes a string. It
// checks the scope, takes the credential, teaches the sanitizer and notes the use.
// pick maps each key of the result to the field that it is to hold.
func (u *use) acquire(ctx context.Context, r ref.Ref, pick func(resolver.Credential) map[string]string) (map[string]string, error) {
	if !u.scope.Allows(r) {
		return nil, refuse("%s is out of scope", r)
	}
	hold, err := u.hold(ctx, r)
	if err != nil {
		return nil, err
	}
	credential, values := hold.Credential(), map[string]string{}
	for key, field := range pick(credential) {
		label := r.String()
		if r.Field() == "" && field != "" && len(credential.Fields) > 1 {
			label += "#" + field
		}
		secret, err := credential.Field(field)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", label, err)
		}
		value := secret.Reveal()
		// A login's user name such as postgres is no secret, and hiding it would spoil all output.
		if key != "username" || field != "username" || !words.Ordinary(value) {
			if err := u.learn(u.runner.sanitizer, label, value); err != nil {
				return nil, err
			}
		}
		values[key] = value
	}
	u.Use(r)
	return values, nil
}

// hold takes the fields of one leased credential from one lease, even if that is
// replaced between two of them.
func (u *use) hold(ctx context.Context, r ref.Ref) (lease.Hold, error) {
	if hold, ok := u.leased[r.WithoutField()]; ok {
		return hold, nil
	}
	hold, err := u.runner.leases.Acquire(ctx, r)
	if err != nil {
		return nil, err
	}
	u.holds = append(u.holds, hold)
	if hold.Credential().Lease.ID != "" {
		u.leased[r.WithoutField()] = hold
	}
	return hold, nil
}

func (u *use) learn(s mask.Sanitizer, label, value string) error {
	if len(value) > resolver.MaxSecretSize {
		return fmt.Errorf("%s is larger than %d bytes", label, resolver.MaxSecretSize)
	}
	err := s.Learn(label, value)
	switch {
	case errors.Is(err, mask.ErrTooShort):
		u.warn(label + " is " + mask.ErrTooShort.Error())
	case err != nil:
		return fmt.Errorf("%s cannot be masked, so it is not used: %w", label, err)
	}
	return nil
}

// warn tells both the caller and the audit log.
func (u *use) warn(warning string) {
	if !slices.Contains(u.warnings, warning) {
		u.warnings = append(u.warnings, warning)
		u.Note(warning)
	}
}

// expand fills in the placeholders of t.
func (u *use) expand(ctx context.Context, t ref.Template) (string, error) {
	return t.Expand(func(r ref.Ref) (string, error) { return u.value(ctx, r) })
}

func (u *use) value(ctx context.Context, r ref.Ref) (string, error) {
	values, err := u.acquire(ctx, r, func(resolver.Credential) map[string]string {
		return map[string]string{"": r.Field()}
	})
	return values[""], err
}

// freshValue is value past any cache.
func (u *use) freshValue(ctx context.Context, r ref.Ref) (string, error) {
	if !u.scope.Allows(r) {
		return "", refuse("%s is out of scope", r)
	}
	hold, err := u.hold(ctx, r)
	if err != nil {
		return "", err
	}
	hold.Reject()
	return u.value(ctx, r)
}
