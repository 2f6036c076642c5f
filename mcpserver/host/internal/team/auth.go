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

// An authenticator checks tokens against the store. Once the budget for bad ones is spent,
// it first consults a list that it reads once a second, so that a flood neither
// reaches the store nor locks out a client.
type authenticator struct {
	tokens   token.Registry
	warn     func(error)
	failures *rate.Limiter
	outages  rate.Sometimes

	mu     sync.Mutex
	list   []token.Record
	listed time.Time
}

func newAuthenticator(tokens token.Registry, warn func(error)) *authenticator {
	return &authenticator{
		tokens: tokens, warn: warn,
		failures: rate.NewLimiter(failuresPerSecond, failureBurst), outages: rate.Sometimes{Interval: time.Second},
	}
}

func (a *authenticator) admit(ctx context.Context, presented resolver.Secret, from string) (token.Client, error) {
	if a.failures.Tokens() < 1 && !a.isListed(ctx, presented) {
		return token.Client{}, errGuessing
	}
	client, err := a.verify(ctx, presented)
	if errors.Is(err, errToken) {
		if !a.failures.Allow() {
			return token.Client{}, errGuessing
		}
		a.warn(fmt.Errorf("refused a request from %s without a good token", from))
	}
	return client, err
}

func (a *authenticator) verify(ctx context.Context, presented resolver.Secret) (token.Client, error) {
	client, err := a.tokens.Verify(ctx, presented)
	switch {
	case err == nil:
		return client, nil
	case errors.Is(err, token.ErrInvalid):
		return token.Client{}, errToken
	case ctx.Err() == nil:
		a.outages.Do(func() { a.warn(fmt.Errorf("refusing requests, as tokens cannot be checked: %w", err)) })
	}
	return token.Client{}, errUnavailable
}

func (a *authenticator) isListed(ctx context.Context, presented resolver.Secret) bool {
	a.mu.Lock()
	if time.Since(a.listed) >= time.Second {
		// Not under ctx, or whoever hung up could empty the list. What cannot be read is refused either way.
		a.list, _ = a.tokens.List(context.WithoutCancel(ctx))
		a.listed = time.Now()
	}
	list := a.list
	a.mu.Unlock()
	return slices.ContainsFunc(list, func(r token.Record) bool { return r.Accepts(presented) })
}

// watch returns once a token is no longer known to be good, or ctx has ended.
func (a *authenticator) watch(ctx context.Context, presented resolver.Secret) error {
	for tick := time.Tick(recheck); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick:
		}
		if _, err := a.verify(ctx, presented); err != nil {
			return err
		}
	}
}
