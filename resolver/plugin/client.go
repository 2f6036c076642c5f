package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/plugin/internal/wire"
)

// A call asks for the running process, and the first one starts an attempt (supervise.go) that all
// callers share. The attempt resolves the secrets in the plugin's settings (expand.go), launches the
// program and configures it (process.go), and then waits for it to end. After a failure, the next
// call starts another attempt, with a back-off. A plugin may quote a secret anywhere, so its errors
// and its output pass an errorFilter, and its output waits in a logBuffer until the values that it
// may hold are known.

// A Client is a resolver that a plugin serves. It starts the plugin on first use,
// and again after a crash. Where the plugin lacks an optional method, the error
// wraps [errors.ErrUnsupported]; where it cannot be run or reached,
// [resolver.ErrUnavailable]. A Client is safe for concurrent use.
type Client struct {
	cfg    Config
	filter *errorFilter
	// pingTimeout is how long a ping may take.
	pingTimeout time.Duration
	serial      atomic.Uint64

	life        context.Context
	end         context.CancelFunc
	supervisors sync.WaitGroup

	mu      sync.Mutex
	attempt *attempt

	logging sync.Mutex
}

// New checks cfg and starts nothing. The sanitizer learns the secrets in the
// plugin's settings and environment at once, and those that they refer to before
// each start.
func New(sanitizer mask.Sanitizer, cfg Config) (*Client, error) {
	if sanitizer == nil || cfg.Name == "" {
		return nil, errors.New("a plugin needs a sanitizer and a name")
	}
	if err := cfg.validate(); err != nil {
		return nil, fmt.Errorf("plugin %s: %w", cfg.Name, err)
	}
	cfg.Args, cfg.Inherit, cfg.Settings = slices.Clone(cfg.Args), slices.Clone(cfg.Inherit), slices.Clone(cfg.Settings)
	cfg.Timeout = cmp.Or(cfg.Timeout, defaultTimeout)
	c := &Client{cfg: cfg, filter: &errorFilter{host: sanitizer, private: mask.New()}, pingTimeout: pingTimeout}
	if err := c.preload(); err != nil {
		return nil, fmt.Errorf("plugin %s: %w", cfg.Name, err)
	}
	c.life, c.end = context.WithCancel(context.Background())
	return c, nil
}

// Start starts the plugin if it is not running, and so tells whether it accepts
// its settings. Every other method does the same when it needs to.
func (c *Client) Start(ctx context.Context) error {
	_, err := c.running(ctx)
	return err
}

// Close ends the plugin and waits until it is gone. Revoke its leases first.
func (c *Client) Close() error {
	c.mu.Lock()
	c.end()
	c.mu.Unlock()
	c.supervisors.Wait()
	return nil
}

// Resolve implements [resolver.Resolver].
func (c *Client) Resolve(ctx context.Context, r ref.Ref) (resolver.Credential, error) {
	reply, err := call(ctx, c, noUpgrade, "resolve secrets", func(ctx context.Context, p *process) (*wire.ResolveReply, error) {
		release := p.logBuffer.hold()
		reply, err := p.rpc.Resolve(ctx, &wire.RefRequest{Ref: r.String()})
		for name, value := range reply.GetFields() {
			c.filter.learnPrivately(r.WithoutField().String()+"#"+name, string(value))
		}
		release(err == nil && (reply.GetFailure() == nil || expired(ctx) == nil))
		return reply, err
	})
	if err != nil {
		return resolver.Credential{}, err
	}
	return fromCredential(reply)
}

// List implements [resolver.Lister].
func (c *Client) List(ctx context.Context, pattern ref.Pattern) ([]ref.Ref, error) {
	reply, err := call(ctx, c, wire.Upgrade_UPGRADE_LISTER, "list secrets", func(ctx context.Context, p *process) (*wire.ListReply, error) {
		return p.rpc.List(ctx, &wire.ListRequest{Pattern: pattern.String()})
	})
	var refs []ref.Ref
	for _, text := range reply.GetRefs() {
		r, err := ref.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("plugin %s listed an %w", c.cfg.Name, err)
		}
		if pattern.Match(r) { // the pattern may be someone's scope
			refs = append(refs, r)
		}
	}
	return refs, err
}

// Store implements [resolver.Storer].
func (c *Client) Store(ctx context.Context, r ref.Ref, s resolver.Secret) error {
	if len(s.Reveal()) > resolver.MaxSecretSize {
		return errTooLarge
	}
	_, err := call(ctx, c, wire.Upgrade_UPGRADE_STORER, "store secrets", func(ctx context.Context, p *process) (*wire.Reply, error) {
		c.filter.learnPrivately(r.String(), s.Reveal())
		return p.rpc.Store(ctx, &wire.StoreRequest{Ref: r.String(), Value: []byte(s.Reveal())})
	})
	return err
}

// Delete implements [resolver.Storer].
func (c *Client) Delete(ctx context.Context, r ref.Ref) error {
	_, err := call(ctx, c, wire.Upgrade_UPGRADE_STORER, "delete secrets", func(ctx context.Context, p *process) (*wire.Reply, error) {
		return p.rpc.Delete(ctx, &wire.RefRequest{Ref: r.String()})
	})
	return err
}

// Check implements [resolver.Checker]. It starts the plugin, so even
// [errors.ErrUnsupported] tells that it runs.
func (c *Client) Check(ctx context.Context) (resolver.Health, error) {
	reply, err := call(ctx, c, wire.Upgrade_UPGRADE_CHECKER, "check its back end", func(ctx context.Context, p *process) (*wire.CheckReply, error) {
		return p.rpc.Check(ctx, &wire.CheckRequest{})
	})
	if err != nil {
		return resolver.Health{}, err
	}
	return resolver.Health{Detail: c.text(reply.GetDetail()), Expires: fromTimestamp(reply.GetExpires())}, nil
}

// Renew implements [resolver.Leaser].
func (c *Client) Renew(ctx context.Context, r ref.Ref, l resolver.Lease) (time.Time, error) {
	reply, err := call(ctx, c, wire.Upgrade_UPGRADE_LEASER, "renew leases", func(ctx context.Context, p *process) (*wire.RenewReply, error) {
		return p.rpc.Renew(ctx, &wire.LeaseRequest{Ref: r.String(), Lease: toLease(l)})
	})
	return fromTimestamp(reply.GetExpires()), err
}

// Revoke implements [resolver.Leaser].
func (c *Client) Revoke(ctx context.Context, r ref.Ref, l resolver.Lease) error {
	_, err := call(ctx, c, wire.Upgrade_UPGRADE_LEASER, "revoke leases", func(ctx context.Context, p *process) (*wire.Reply, error) {
		return p.rpc.Revoke(ctx, &wire.LeaseRequest{Ref: r.String(), Lease: toLease(l)})
	})
	return err
}

// Revision implements [resolver.Revisioner]. It waits for the plugin to start, if
// need be. It changes with the plugin's own revision and after a restart, and
// never repeats while the plugin cannot tell.
func (c *Client) Revision(ctx context.Context, r ref.Ref) string {
	for range 2 {
		p, err := c.running(ctx)
		if err != nil {
			break
		}
		if !p.has(wire.Upgrade_UPGRADE_REVISIONER) {
			return fmt.Sprintf("%d:", p.generation)
		}
		ctx, cancel := context.WithTimeout(ctx, revisionTimeout)
		reply, err := p.rpc.Revision(ctx, &wire.RefRequest{Ref: r.String()})
		cancel()
		if err == nil && reply.GetFailure() == nil {
			return fmt.Sprintf("%d:%s", p.generation, reply.GetRevision())
		}
		if err == nil || status.Code(err) == codes.DeadlineExceeded || c.keep(ctx, p) {
			break
		}
	}
	return fmt.Sprintf("%d?", c.serial.Add(1))
}

func (c *Client) log(line string) {
	if c.cfg.Log == nil {
		return
	}
	c.logging.Lock()
	defer c.logging.Unlock()
	_, _ = io.WriteString(c.cfg.Log, line)
}
