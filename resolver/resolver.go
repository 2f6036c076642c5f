// Package resolver defines how Tongs fetches a secret.
//
// A back end implements [Resolver], which has one method. It may also implement
// [Lister], [Storer], [Checker], [Leaser], [Revisioner] and [Declarer], which callers
// find by type assertion. [Wrap] keeps them; where the back end lacks one, it fails
// with [errors.ErrUnsupported]. A [Mux] routes each reference to the back end for its scheme.
package resolver

import (
	"context"
	"errors"
	"time"

	"github.com/tongs/tongs/ref"
)

// The kinds of failure. A back end wraps one of them in an error that says what
// a person can do about it. An error never holds a value.
var (
	// ErrNotFound means that there is no such secret, field or resolver.
	ErrNotFound = errors.New("not found")
	// ErrDenied means that the back end refuses access.
	ErrDenied = errors.New("denied")
	// ErrUnavailable means that the back end cannot be reached, opened or read.
	ErrUnavailable = errors.New("unavailable")
)

// A Resolver fetches credentials. It must be safe for concurrent use.
type Resolver interface {
	// Resolve returns the credential that r is part of. If r names a field, the
	// credential still has all of its fields: the caller picks, and may serve
	// references to the other fields from the same answer.
	//
	// A resolver is mounted under a name of the user's choice, so it must not
	// depend on r's scheme.
	Resolve(ctx context.Context, r ref.Ref) (Credential, error)
}

// A Lister can name its secrets.
type Lister interface {
	// List returns the references that match p, sorted, under p's scheme.
	List(ctx context.Context, p ref.Pattern) ([]ref.Ref, error)
}

// A Storer can be written to.
type Storer interface {
	// Store creates or replaces the secret at r.
	Store(ctx context.Context, r ref.Ref, s Secret) error
	// Delete removes the secret at r, or fails with [ErrNotFound].
	Delete(ctx context.Context, r ref.Ref) error
}

// A Checker can tell whether it works, without fetching a secret.
type Checker interface {
	Check(ctx context.Context) (Health, error)
}

// Health describes a working back end.
type Health struct {
	// Detail is a short line for a person, such as "3 secrets".
	Detail string
	// Expires, unless zero, is when the back end's own sign-in ends.
	Expires time.Time
}

// A Leaser makes credentials that last only for a while. In both methods, r is
// the reference that was resolved.
type Leaser interface {
	// Renew asks for more time, and returns when the credential now ends. Near
	// the back end's maximum, that is no later than before.
	Renew(ctx context.Context, r ref.Ref, l Lease) (time.Time, error)
	// Revoke ends the credential. One that has ended already is no error.
	Revoke(ctx context.Context, r ref.Ref, l Lease) error
}

// A Revisioner can cheaply tell that a secret may have changed. Caches ask on
// every use, so it must not touch the network.
type Revisioner interface {
	// Revision returns a token that differs after r has changed. The token must
	// give nothing of the value away.
	Revision(ctx context.Context, r ref.Ref) string
}

// A Declarer signs in with secrets from this process's environment.
type Declarer interface {
	// SecretVariables names those variables, or patterns such as OP_*, so that commands do not inherit them.
	SecretVariables() []string
}
