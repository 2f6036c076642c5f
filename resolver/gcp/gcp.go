// Package gcp serves short-lived access tokens for Google Cloud.
//
// gcp://NAME leads to the token NAME in [Config.Tokens]: one of the key's own
// service account, or of another that it impersonates. Its field is token. A token
// is reused for 30 seconds, and cannot be revoked.
//
// That resolver signs in with the key in its [Config] alone, never with
// application default credentials or a metadata address.
//
// With [Config.Engine], [Open] serves Secret Manager instead.
package gcp

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/internal/cloud"
)

// A Resolver is one service account's key and the tokens that it gets. It is safe
// for concurrent use.
type Resolver struct {
	account *account
	project string
	tokens  cloud.Tokens

	mu     sync.Mutex
	folder string // for gcloud, once a token has been resolved
}

var _ interface {
	resolver.Resolver
	resolver.Lister
	resolver.Checker
} = (*Resolver)(nil)

// New checks c. It does no I/O.
func New(c Config) (*Resolver, error) {
	if cloud.Trim(c.Engine) != "" {
		return nil, cloud.ErrEngine
	}
	if err := cloud.Unused("", map[string]bool{"location": c.Location != "", "endpoint": c.Endpoint != "", "machine_identity": c.MachineIdentity}); err != nil {
		return nil, err
	}
	account, err := newAccount(c)
	if err != nil {
		return nil, err
	}
	g := &Resolver{account: account, project: cloud.Trim(c.Project), tokens: cloud.Tokens{}}
	if len(c.Tokens) == 0 {
		return nil, errNoTokens
	}
	for _, name := range slices.Sorted(maps.Keys(c.Tokens)) {
		t, err := c.Tokens[name].normal()
		if err == nil {
			err = g.tokens.Add(name, func(ctx context.Context) (resolver.Credential, error) { return account.credential(ctx, t) })
		}
		if err != nil {
			return nil, fmt.Errorf("token %q: %w", name, err)
		}
	}
	return g, nil
}

// Resolve implements [resolver.Resolver].
func (g *Resolver) Resolve(ctx context.Context, r ref.Ref) (resolver.Credential, error) {
	c, err := g.tokens.Get(ctx, r.Path())
	if err != nil {
		return resolver.Credential{}, err
	}
	folder, err := g.gcloudFolder()
	if err != nil {
		return resolver.Credential{}, fmt.Errorf("%w: cannot make a folder for gcloud: %w", resolver.ErrUnavailable, err)
	}
	c.Env = map[string]string{"CLOUDSDK_AUTH_ACCESS_TOKEN": "token", "GOOGLE_OAUTH_ACCESS_TOKEN": "token"}
	c.Settings = map[string]string{
		"CLOUDSDK_*": "", "GOOGLE_*": "", "GCLOUD_*": "", "GCE_METADATA_*": "",
		"CLOUDSDK_CONFIG": folder,
		// gcloud then has no properties, and one command cannot leave any for the next.
		"CLOUDSDK_ACTIVE_CONFIG_NAME":      "NONE",
		"CLOUDSDK_CORE_CHECK_GCE_METADATA": "false",
		// Its log would keep what Tongs masks.
		"CLOUDSDK_CORE_DISABLE_FILE_LOGGING": "true",
		// Google's libraries read no token from a variable. With this they fail, where
		// they would go on to the person's own sign-in, and then to a metadata address.
		"GOOGLE_APPLICATION_CREDENTIALS": os.DevNull,
		"BOTO_CONFIG":                    os.DevNull,
		"CLOUDSDK_CORE_PROJECT":          g.project,
		"GOOGLE_CLOUD_PROJECT":           g.project,
	}
	return c, nil
}

// gcloudFolder stands in for the folder that holds the person's own sign-ins.
// gcloud must be able to write to it, so the null device will not do.
func (g *Resolver) gcloudFolder() (_ string, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if _, err = os.Stat(g.folder); err != nil { // not made yet, or swept away
		g.folder, err = os.MkdirTemp("", "tongs-gcloud-")
	}
	return g.folder, err
}

// List implements [resolver.Lister]. It names the configured tokens.
func (g *Resolver) List(ctx context.Context, p ref.Pattern) ([]ref.Ref, error) {
	return g.tokens.List(ctx, p)
}

// Check implements [resolver.Checker]. It signs in with the key, and drops the token.
func (g *Resolver) Check(ctx context.Context) (resolver.Health, error) {
	if _, err := g.account.signIn(ctx, []string{scopeOf("read-only")}); err != nil {
		return resolver.Health{}, err
	}
	return resolver.Health{Detail: "signed in to " + g.account.tokenURL.Host}, nil
}

// Close removes the folder that gcloud was given.
func (g *Resolver) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return os.RemoveAll(g.folder)
}
