package team

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/tongs/tongs/mcpserver/host/token"
	"github.com/tongs/tongs/resolver"
)

// Bad tokens share one budget, as behind a balancer all come from one address.
const (
	failuresPerSecond = 2
	failureBurst      = 20
)

// A doorman checks tokens against the store. Once the budget for bad ones is spent,
// it first consults a list that it reads once a second, so that a flood neither
// reaches the store nor locks out a client.
type doorman struct {
	tokens   token.Registry
	warn     func(error)
	failures *rate.Limiter
	outages  rate.Sometimes

	mu     sync.Mutex
	list   []token.Record
	listed time.Time
}

func newDoorman(tokens token.Registry, warn func(error)) *doorman {
	return &doorman{
		tokens: tokens, warn: warn,
		failures: rate.NewLimiter(failuresPerSecond, failureBurst), outages: rate.Sometimes{Interval: time.Second},
	}
}

func (d *doorman) admit(ctx context.Context, presented resolver.Secret, from string) (token.Client, error) {
	if d.failures.Tokens() < 1 && !d.isListed(ctx, presented) {
		return token.Client{}, errGuessing
	}
	client, err := d.verify(ctx, presented)
	if errors.Is(err, errToken) {
		if !d.failures.Allow() {
			return token.Client{}, errGuessing
		}
		d.warn(fmt.Errorf("refused a request from %s without a good token", from))
	}
	return client, err
}

func (d *doorman) verify(ctx context.Context, presented resolver.Secret) (token.Client, error) {
	client, err := d.tokens.Verify(ctx, presented)
	switch {
	case err == nil:
		return client, nil
	case errors.Is(err, token.ErrInvalid):
		return token.Client{}, errToken
	case ctx.Err() == nil:
		d.outages.Do(func() { d.warn(fmt.Errorf("refusing requests, as tokens cannot be checked: %w", err)) })
	}
	return token.Client{}, errUnavailable
}

func (d *doorman) isListed(ctx context.Context, presented resolver.Secret) bool {
	d.mu.Lock()
	if time.Since(d.listed) >= time.Second {
		// Not under ctx, or whoever hung up could empty the list. What cannot be read is refused either way.
		d.list, _ = d.tokens.List(context.WithoutCancel(ctx))
		d.listed = time.Now()
	}
	list := d.list
	d.mu.Unlock()
	return slices.ContainsFunc(list, func(r token.Record) bool { return r.Accepts(presented) })
}

// watch returns once a token is no longer known to be good, or ctx has ended.
func (d *doorman) watch(ctx context.Context, presented resolver.Secret) error {
	for tick := time.Tick(recheck); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick:
		}
		if _, err := d.verify(ctx, presented); err != nil {
			return err
		}
	}
}
