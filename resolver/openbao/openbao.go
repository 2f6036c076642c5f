// Package openbao serves secrets from OpenBao or Vault.
//
// vault://team/github/TOKEN and vault://team/github#TOKEN both lead to the field
// TOKEN of the KV version 2 secret team/github, and vault://team/github to all its
// fields. A path that matches [Config.Dynamic] is read as it stands, and its
// credential is leased.
//
// The resolver signs in on first use, keeps its token only in memory, and renews
// it while it can. No credential that it returns outlasts that token. It reads no
// environment variable, and no file that its [Config] does not name.
package openbao

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/openbao/openbao/api/v2"

	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
)

// revokeTimeout is within the time that a plugin has to end.
const revokeTimeout = 1500 * time.Millisecond

// A Resolver is one sign-in to one server. It is safe for concurrent use.
type Resolver struct {
	session *session
	kvMount string
	dynamic ref.Scope
	// versioned is set once the server has said that kvMount has version 2.
	versioned atomic.Bool

	instance string // tells its revisions from those of a resolver that it replaces
	writes   atomic.Uint64

	mu     sync.Mutex
	owners map[string]*token // by lease ID
}

var _ interface {
	resolver.Resolver
	resolver.Lister
	resolver.Storer
	resolver.Checker
	resolver.Leaser
	resolver.Revisioner
} = (*Resolver)(nil)

// New checks c. It does no I/O.
func New(c Config) (*Resolver, error) {
	c, err := c.normal()
	if err != nil {
		return nil, err
	}
	dynamic, err := parseDynamic(c.Dynamic)
	if err != nil {
		return nil, err
	}
	server, err := newServer(c)
	if err != nil {
		return nil, err
	}
	method, err := newMethod(c)
	if err != nil {
		return nil, err
	}
	return &Resolver{
		session: newSession(server, method), kvMount: c.KVMount, dynamic: dynamic,
		instance: rand.Text(), owners: map[string]*token{},
	}, nil
}

// SignIn returns a client that has signed in as a [Resolver] would, for a short
// task such as setting an engine up. Nothing renews its token.
func SignIn(ctx context.Context, c Config) (*api.Client, error) {
	b, err := New(c)
	if err != nil {
		return nil, err
	}
	defer b.session.close()
	token, err := b.session.method.obtain(ctx, b.session.server)
	if err != nil {
		return nil, err
	}
	return b.session.server.client(token)
}

// Close stops renewing the token and forgets it. It revokes the token of its own AppRole
// login, unless that would end a lease which may still be in use.
func (b *Resolver) Close() error {
	b.session.mu.Lock()
	t := b.session.current
	b.session.mu.Unlock()
	b.mu.Lock()
	inUse := slices.Contains(slices.Collect(maps.Values(b.owners)), t)
	b.mu.Unlock()
	b.session.close()
	if _, isOwn := b.session.method.(*appRole); isOwn && t != nil && !inUse {
		ctx, cancel := context.WithTimeout(context.Background(), revokeTimeout)
		defer cancel()
		_ = t.client.Auth().Token().RevokeSelfWithContext(ctx, "") // or else it expires, as a batch token must
		b.session.server.close()
	}
	return nil
}

// Resolve implements [resolver.Resolver]. A field that is not a string is given
// as its JSON text.
func (b *Resolver) Resolve(ctx context.Context, r ref.Ref) (resolver.Credential, error) {
	if b.isDynamic(r) {
		return b.lease(ctx, r.Path())
	}
	return b.readKV(ctx, r)
}

// Check implements [resolver.Checker]. It signs in if need be, and asks the server
// whether the token still stands.
func (b *Resolver) Check(ctx context.Context) (resolver.Health, error) {
	_, t, err := b.session.do(ctx, need{"read", lookupSelf}, func(c *api.Logical) (*api.Secret, error) {
		return c.ReadWithContext(ctx, lookupSelf)
	})
	if err != nil {
		return resolver.Health{}, err
	}
	return resolver.Health{
		Detail:  fmt.Sprintf("signed in to %s by %s", b.session.server.url.Host, b.session.method.name()),
		Expires: t.end(),
	}, nil
}

// Revision implements [resolver.Revisioner]. It changes when the token ends or is
// replaced, and for a KV reference when this resolver writes. It cannot tell what
// others change on the server.
func (b *Resolver) Revision(_ context.Context, r ref.Ref) string {
	var writes uint64
	if !b.isDynamic(r) {
		writes = b.writes.Load()
	}
	return fmt.Sprintf("%s.%d.%d", b.instance, b.session.tokensEnded(), writes)
}
