package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/plugin/internal/wire"
)

const (
	pingTimeout     = 5 * time.Second
	revisionTimeout = 2 * time.Second
	// noUpgrade is what Resolve needs.
	noUpgrade = wire.Upgrade_UPGRADE_UNSPECIFIED
)

type reply interface{ GetFailure() *wire.Failure }

// call makes one call, once: a Resolve that is repeated may lease twice.
func call[R reply](ctx context.Context, c *Client, needs wire.Upgrade, verb string, send func(context.Context, *process) (R, error)) (none R, _ error) {
	p, err := c.responsive(ctx)
	if err != nil {
		return none, err
	}
	if needs != noUpgrade && !p.has(needs) {
		return none, fmt.Errorf("%w: plugin %s cannot %s", errors.ErrUnsupported, c.cfg.Name, verb)
	}
	limited, cancel := context.WithTimeout(ctx, c.cfg.Timeout)
	defer cancel()
	r, err := send(limited, p)
	switch {
	case err == nil && r.GetFailure() == nil:
		return r, nil
	case expired(ctx) != nil:
		return none, expired(ctx)
	case expired(limited) != nil:
		return none, c.timedOut(ctx, p)
	case err == nil:
		return none, c.remote(r.GetFailure())
	case c.life.Err() != nil:
		return none, c.unavailable(errClosed)
	}
	return none, c.unavailable(c.broken(p, err))
}

// responsive returns a process that has just answered a ping. Only so can a plugin
// that died before a call be told from one that died of it.
func (c *Client) responsive(ctx context.Context) (*process, error) {
	for range 2 {
		p, err := c.running(ctx)
		if err != nil {
			return nil, err
		}
		if c.keep(ctx, p) {
			return p, expired(ctx)
		}
	}
	return nil, c.unavailable(errors.New("it does not answer, even after a restart"))
}

// keep pings p, and kills it if that fails for any reason but ctx.
func (c *Client) keep(ctx context.Context, p *process) bool {
	err := p.ping(ctx, c.pingTimeout)
	if err == nil || expired(ctx) != nil {
		return true
	}
	if status.Code(err) == codes.DeadlineExceeded {
		p.logBuffer.say("does not answer a ping")
	}
	c.discard(p)
	return false
}

// discard ends a process that cannot be reached.
func (c *Client) discard(p *process) {
	if c.life.Err() == nil { // or else it is closing, and must be left to finish
		p.kill()
	}
	<-p.exited
}

// timedOut spares a plugin whose back end is merely slow, as its sign-in may be
// one that cannot be repeated.
func (c *Client) timedOut(ctx context.Context, p *process) error {
	advice := "its back end may be slow or out of reach"
	if !c.keep(ctx, p) {
		advice = "it had hung, and the next call starts it again"
	}
	return c.unavailable(fmt.Errorf("no answer within %s (%w); %s", c.cfg.Timeout, context.DeadlineExceeded, advice))
}

// broken explains a failure of gRPC itself.
func (c *Client) broken(p *process, err error) error {
	if status.Code(err) != codes.Unavailable {
		return fmt.Errorf("it does not follow the protocol: %s", c.filter.mask(status.Convert(err).Message()))
	}
	if c.keep(c.life, p) {
		return errors.New("the connection to it broke during the call")
	}
	return fmt.Errorf("it ended during the call (%s); try again", p.cmd.ProcessState)
}

func (c *Client) remote(f *wire.Failure) error {
	if f == nil {
		return nil
	}
	return &remoteError{text: c.text(f.GetText()), kinds: f.GetKinds()}
}

// text makes a plugin's words fit to be passed on.
func (c *Client) text(said []byte) string {
	return strings.ToValidUTF8(c.filter.mask(string(said)), "\uFFFD")
}

func (c *Client) unavailable(cause error) error {
	return fmt.Errorf("plugin %s is %w: %w", c.cfg.Name, resolver.ErrUnavailable, cause)
}

// expired is ctx.Err by the clock. The plugin has the same deadline, and its timer
// may fire first.
func expired(ctx context.Context) error {
	if deadline, ok := ctx.Deadline(); ok && ctx.Err() == nil && !time.Now().Before(deadline) {
		return context.DeadlineExceeded
	}
	return ctx.Err()
}
