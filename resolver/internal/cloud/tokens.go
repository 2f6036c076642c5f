// Package cloud holds what the resolvers for AWS, Google Cloud, Azure and Kubernetes
// share: reusing a token or a sign-in, keeping it to one address and out of errors, and
// the meaning of a reference into a secret manager.
package cloud

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
)

// A Fetch asks a cloud for a new credential, which has an expiry.
type Fetch func(context.Context) (resolver.Credential, error)

// Tokens are the credentials that a resolver was configured with, by name. Once
// they have been added, it is safe for concurrent use.
type Tokens map[string]Fetch

type token struct {
	fetch Fetch
	// limit is the longest that a credential is reused.
	limit time.Duration
	// turn is a lock on the rest, and one that a caller can give up waiting for.
	turn chan struct{}

	credential resolver.Credential
	renewAt    time.Time
	staleAt    time.Time
	err        error
	failedAt   time.Time
}

// With "tongs-" before it, a name must fit the 64 characters of a session name at AWS.
var validName = regexp.MustCompile(`^\w[\w.-]{0,57}$`)

// burst is how long a credential that is handed out is reused. A resolver never hears that an
// API has refused one, so the caching is left to the lease manager, which may.
const burst = 30 * time.Second

// Add makes name lead to what fetch returns.
func (ts Tokens) Add(name string, fetch Fetch) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("the name must be at most 58 letters, digits and %q, and start with a letter or digit", "_.-")
	}
	ts[name] = reuse(fetch, burst)
	return nil
}

// Names returns the names, sorted.
func (ts Tokens) Names() []string { return slices.Sorted(maps.Keys(ts)) }

// List does the work of a [resolver.Lister].
func (ts Tokens) List(ctx context.Context, p ref.Pattern) ([]ref.Ref, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return matching(p, ts.Names()), nil
}

// Get returns the named credential.
func (ts Tokens) Get(ctx context.Context, name string) (resolver.Credential, error) {
	if err := ctx.Err(); err != nil {
		return resolver.Credential{}, err
	}
	get, ok := ts[name]
	if !ok {
		return resolver.Credential{}, fmt.Errorf("%w: this resolver is configured with %s", resolver.ErrNotFound, strings.Join(ts.Names(), ", "))
	}
	return get(ctx)
}

// Reuse serves a resolver's own sign-in for three quarters of its life.
func Reuse(fetch Fetch) Fetch { return reuse(fetch, math.MaxInt64) }

func reuse(fetch Fetch, limit time.Duration) Fetch {
	return (&token{fetch: fetch, limit: limit, turn: make(chan struct{}, 1)}).get
}

func (t *token) get(ctx context.Context) (resolver.Credential, error) {
	asked := time.Now()
	select {
	case <-ctx.Done():
		return resolver.Credential{}, ctx.Err()
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	}
	switch {
	case time.Now().Before(t.renewAt):
		return t.credential, nil
	case t.failedAt.After(asked): // while this caller waited
		return t.fallBack()
	}
	return t.renew(ctx)
}

func (t *token) renew(ctx context.Context) (resolver.Credential, error) {
	c, err := t.fetch(ctx)
	if err == nil {
		err = usable(c)
	}
	if err != nil {
		if ctx.Err() != nil { // which is no failure for those who still wait
			return resolver.Credential{}, ctx.Err()
		}
		t.err, t.failedAt = err, time.Now()
		return t.fallBack()
	}
	// Round drops the monotonic clock, which stands still while a laptop sleeps.
	c.Expires = c.Expires.Round(0)
	now, useful := time.Now().Round(0), time.Until(c.Expires)/4*3
	t.credential, t.renewAt, t.staleAt = c, now.Add(min(useful, t.limit)), now.Add(useful)
	return c, nil
}

// fallBack bridges an outage with the last credential, while that leaves a command time to finish.
func (t *token) fallBack() (resolver.Credential, error) {
	if errors.Is(t.err, resolver.ErrUnavailable) && time.Now().Before(t.staleAt) {
		return t.credential, nil
	}
	return resolver.Credential{}, t.err
}

func usable(c resolver.Credential) error {
	for _, name := range slices.Sorted(maps.Keys(c.Fields)) {
		if c.Fields[name].Reveal() == "" {
			return fmt.Errorf("%w: the answer has no %s; check the endpoint", resolver.ErrUnavailable, name)
		}
	}
	switch {
	case c.Expires.IsZero():
		return fmt.Errorf("%w: the answer has no expiry; check the endpoint", resolver.ErrUnavailable)
	case !c.Expires.After(time.Now()):
		return fmt.Errorf("%w: the credential had expired when it arrived; check this machine's clock", resolver.ErrUnavailable)
	}
	return nil
}
