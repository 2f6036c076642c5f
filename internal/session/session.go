// Package session lets the parts below the runner ask whose call they serve.
package session

import (
	"context"
	"crypto/rand"
	"strings"
)

// Key is that of the one value that Tongs puts in a context. Package runner sets it.
type Key struct{}

// process holds the calls that belong to no client.
var process = NewID()

// NewID returns a short random id, for a session or a call.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

// Of returns the session of ctx, and whom it was authenticated as, if anyone.
func Of(ctx context.Context) (id, client string) {
	if caller, ok := ctx.Value(Key{}).(interface{ Identity() (id, client string) }); ok {
		id, client = caller.Identity()
	}
	if id == "" {
		id = process
	}
	return id, client
}
