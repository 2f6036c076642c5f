package runner

import (
	"context"
	"errors"
	"fmt"

	"github.com/tongs/tongs/internal/words"
	"github.com/tongs/tongs/lease"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
)

// acquire is the only place where a call gets a secret. It checks the scope, takes the
// credential, has the sanitizer learn it and notes the use. pick maps each key of the
// result to the field that it is to hold.
func (c *Call) acquire(ctx context.Context, r ref.Ref, pick func(resolver.Credential) map[string]string) (map[string]string, error) {
	hold, err := c.hold(ctx, r)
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
		// A login's user name such as postgres is no secret, and hiding it would spoil all output.
		if values[key] = secret.Reveal(); key != "username" || field != "username" || !words.Ordinary(values[key]) {
			if err := c.Learn(label, secret); err != nil {
				return nil, err
			}
			if c.runner.memory != nil && !isTemporary(credential) {
				c.runner.memory.Remember(ctx, label, secret)
			}
		}
	}
	c.NoteUse(r)
	return values, nil
}

// isTemporary reports whether a credential was made on request, as a cloud's session is. An
// end alone does not tell: a stored secret may end with its vault's sign-in.
func isTemporary(c resolver.Credential) bool {
	return c.Lease.ID != "" || !c.Expires.IsZero() && len(c.Env) > 0
}

// hold takes the fields of a temporary credential from one and the same, even if that is
// replaced between two of them.
func (c *Call) hold(ctx context.Context, r ref.Ref) (lease.Hold, error) {
	if !c.scope.Allows(r) {
		return nil, refuse("%s is out of scope", r)
	}
	if r.Scheme() == "found" {
		if secret, ok := c.found.Secret(r); ok {
			return foundHold{secret.Value}, nil
		}
	}
	if hold, ok := c.leased[r.WithoutField()]; ok {
		return hold, nil
	}
	hold, err := c.runner.leases.Acquire(ctx, r)
	if err != nil {
		return nil, err
	}
	c.holds = append(c.holds, hold)
	if isTemporary(hold.Credential()) {
		c.leased[r.WithoutField()] = hold
	}
	return hold, nil
}

// Learn hides a secret that was obtained with another, such as an access token.
// After an error it must not be used.
func (c *Call) Learn(label string, s resolver.Secret) error {
	// A sanitizer that serves several clients may name to each only what it has used.
	if tracker, ok := c.runner.sanitizer.(interface{ Use(label string) }); ok {
		tracker.Use(label)
	}
	c.mu.Lock()
	c.given = append(c.given, s.Reveal())
	c.mu.Unlock()
	return c.learn(c.runner.sanitizer, label, s.Reveal())
}

func (c *Call) learn(s mask.Sanitizer, label, value string) error {
	if len(value) > resolver.MaxSecretSize {
		return fmt.Errorf("%s is larger than %d bytes", label, resolver.MaxSecretSize)
	}
	err := s.Learn(label, value)
	switch {
	case errors.Is(err, mask.ErrTooShort):
		c.warn(label + " is " + mask.ErrTooShort.Error())
	case err != nil:
		return fmt.Errorf("%s cannot be masked, so it is not used: %w", label, err)
	}
	return nil
}

// Expand fills in the placeholders of t.
func (c *Call) Expand(ctx context.Context, t ref.Template) (resolver.Secret, error) {
	value, err := c.expand(ctx, t)
	return resolver.NewSecret(value), err
}

func (c *Call) expand(ctx context.Context, t ref.Template) (string, error) {
	return t.Expand(func(r ref.Ref) (string, error) { return c.value(ctx, r) })
}

func (c *Call) value(ctx context.Context, r ref.Ref) (string, error) {
	values, err := c.acquire(ctx, r, func(resolver.Credential) map[string]string {
		return map[string]string{"": r.Field()}
	})
	return values[""], err
}

// freshValue is value past any cache.
func (c *Call) freshValue(ctx context.Context, r ref.Ref) (string, error) {
	hold, err := c.hold(ctx, r)
	if err != nil {
		return "", err
	}
	hold.Reject()
	return c.value(ctx, r)
}

// Fields returns those of the named fields that the credential at r has. A
// username that reads as words is not masked.
func (c *Call) Fields(ctx context.Context, r ref.Ref, names ...string) (map[string]resolver.Secret, error) {
	if r.Field() != "" { // a scope that names one field must not open the others
		return nil, refuse("%s names one field, where a whole credential is needed", r)
	}
	values, err := c.acquire(ctx, r, func(credential resolver.Credential) map[string]string {
		present := map[string]string{}
		for _, name := range names {
			if _, ok := credential.Fields[name]; ok {
				present[name] = name
			}
		}
		return present
	})
	fields := make(map[string]resolver.Secret, len(values))
	for name, value := range values {
		fields[name] = resolver.NewSecret(value)
	}
	return fields, err
}

// Reject says that the credentials taken so far were turned down.
func (c *Call) Reject() {
	for _, hold := range c.holds {
		hold.Reject()
	}
}

// Keep takes over the holds on the credentials taken so far, for something that
// outlasts the call, such as a pool of connections. The caller must release them.
func (c *Call) Keep() []lease.Hold {
	holds := c.holds
	c.holds = nil
	clear(c.leased)
	return holds
}
