// Package azure serves short-lived access tokens of an Azure service principal.
//
// azure://NAME#token leads to a token for the resource NAME in [Config.Resources].
// A token is reused for 30 seconds, and cannot be revoked.
//
// Azure's libraries read no token from a variable. So azure://NAME, without a
// field, is leased: it is a managed-identity endpoint on loopback that serves that
// one token until the lease is revoked. Its fields are token and identity_header.
//
// That resolver signs in with the secret in its [Config] alone, never with one from
// a variable, a profile or a metadata address.
//
// With [Config.Engine], [Open] serves Key Vault instead.
package azure

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/internal/cloud"
)

// A Resolver is one service principal and the resources that it gets tokens for.
// It is safe for concurrent use.
type Resolver struct {
	principal    *principal
	subscription string
	resources    map[string]string
	tokens       cloud.Tokens

	mu        sync.Mutex
	endpoints map[string]*endpoint // by lease ID; nil once closed
}

var _ interface {
	resolver.Resolver
	resolver.Lister
	resolver.Checker
	resolver.Leaser
} = (*Resolver)(nil)

// New checks c. It does no I/O.
func New(c Config) (*Resolver, error) {
	if cloud.Trim(c.Engine) != "" {
		return nil, cloud.ErrEngine
	}
	if err := cloud.Unused("", map[string]bool{"vault": c.Vault != "", "endpoint": c.Endpoint != "", "machine_identity": c.MachineIdentity}); err != nil {
		return nil, err
	}
	p, err := newPrincipal(c)
	if err != nil {
		return nil, err
	}
	if len(c.Resources) == 0 {
		return nil, errors.New(`there is no resource: add resources.NAME = "https://management.azure.com"`)
	}
	z := &Resolver{
		principal: p, subscription: cloud.Trim(c.SubscriptionID),
		resources: map[string]string{}, tokens: cloud.Tokens{}, endpoints: map[string]*endpoint{},
	}
	for _, name := range slices.Sorted(maps.Keys(c.Resources)) {
		resource, err := parseResource(c.Resources[name])
		if err == nil {
			err = z.tokens.Add(name, func(ctx context.Context) (resolver.Credential, error) { return p.signIn(ctx, resource) })
		}
		if err != nil {
			return nil, fmt.Errorf("resource %q: %w", name, err)
		}
		z.resources[name] = resource
	}
	return z, nil
}

// Resolve implements [resolver.Resolver].
func (z *Resolver) Resolve(ctx context.Context, r ref.Ref) (resolver.Credential, error) {
	c, err := z.tokens.Get(ctx, r.Path())
	if err != nil || r.Field() != "" {
		return c, err
	}
	z.mu.Lock()
	defer z.mu.Unlock()
	if z.endpoints == nil {
		return resolver.Credential{}, fmt.Errorf("%w: the resolver is closed", resolver.ErrUnavailable)
	}
	e, err := startEndpoint(z.resources[r.Path()], c.Fields["token"], c.Expires)
	if err != nil {
		return resolver.Credential{}, fmt.Errorf("%w: cannot start a managed-identity endpoint: %w", resolver.ErrUnavailable, err)
	}
	id := rand.Text()
	z.endpoints[id] = e
	return resolver.Credential{
		Fields: map[string]resolver.Secret{"token": e.token, "identity_header": e.header},
		// A host masks the fields that it sets, and the command will come to hold the token.
		Env: map[string]string{"IDENTITY_HEADER": "identity_header", "AZURE_ACCESS_TOKEN": "token"},
		Settings: map[string]string{
			"AZURE_*": "", "ARM_*": "", "IDENTITY_*": "", "MSI_*": "", "IMDS_ENDPOINT": "",
			"IDENTITY_ENDPOINT": e.url,
			// DefaultAzureCredential then never turns to the person's own sign-in.
			"AZURE_TOKEN_CREDENTIALS": "prod",
			"AZURE_CONFIG_DIR":        e.folder,
			"AZD_CONFIG_DIR":          e.folder,
			"AZURE_SUBSCRIPTION_ID":   z.subscription,
		},
		Expires: c.Expires,
		Lease:   resolver.Lease{ID: id},
	}, nil
}

// Renew implements [resolver.Leaser]. It always fails: a later token would be one
// that the host does not know to mask.
func (*Resolver) Renew(context.Context, ref.Ref, resolver.Lease) (time.Time, error) {
	return time.Time{}, fmt.Errorf("%w: an endpoint ends with its token", errors.ErrUnsupported)
}

// Revoke implements [resolver.Leaser]. It stops the endpoint. The token stays valid.
func (z *Resolver) Revoke(_ context.Context, _ ref.Ref, l resolver.Lease) error {
	z.mu.Lock()
	defer z.mu.Unlock()
	if e, ok := z.endpoints[l.ID]; ok {
		if err := e.stop(); err != nil {
			return err
		}
		delete(z.endpoints, l.ID)
	}
	return nil
}

// List implements [resolver.Lister]. It names the configured resources.
func (z *Resolver) List(ctx context.Context, p ref.Pattern) ([]ref.Ref, error) {
	return z.tokens.List(ctx, p)
}

// Check implements [resolver.Checker]. It signs in for the first resource, and drops the token.
func (z *Resolver) Check(ctx context.Context) (resolver.Health, error) {
	if _, err := z.principal.signIn(ctx, z.resources[z.tokens.Names()[0]]); err != nil {
		return resolver.Health{}, err
	}
	return resolver.Health{Detail: "signed in to " + z.principal.authority.Host}, nil
}

// Close stops every endpoint.
func (z *Resolver) Close() (err error) {
	z.mu.Lock()
	defer z.mu.Unlock()
	for _, e := range z.endpoints {
		err = errors.Join(err, e.stop())
	}
	z.endpoints = nil
	return err
}
