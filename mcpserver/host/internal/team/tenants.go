package team

import (
	"context"
	"crypto/sha256"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/tongs/tongs/mcpserver/host/token"
	"github.com/tongs/tongs/resolver"
)

const (
	// maxTenants bounds the tenants that are kept open. The longest idle makes room.
	maxTenants = 256
	// maxIdle is how long a tenant, with its connections and their leases, outlasts its last request.
	maxIdle = 10 * time.Minute
)

// A slot is all that is kept of a client between requests: its tenant and its limits.
type slot struct {
	tenant   Tenant
	requests *rate.Limiter
	open     int
	left     time.Time
}

type tokenHash [sha256.Size]byte

// tenants opens a tenant at a client's first request, and closes it once it is idle.
type tenants struct {
	open          func(token.Client) Tenant
	rate          int
	maxConcurrent int

	mu      sync.Mutex
	byToken map[tokenHash]*slot
	closed  bool
	busy    sync.WaitGroup // requests, and tenants that are closing
}

// take counts a request against its client's limits, and has verify check its token.
// Call leave when the request has ended.
//
// For a token that has a slot, the limits come first. Or a client that ignored them
// would load the store, on which every other client's calls wait.
func (s *tenants) take(presented resolver.Secret, verify func() (token.Client, error)) (_ Tenant, leave func(), _ error) {
	key := tokenHash(sha256.Sum256([]byte(presented.Reveal())))
	own, err := s.enter(key, nil)
	if err != nil {
		return nil, nil, err
	}
	client, err := verify()
	switch {
	case err != nil && own != nil:
		s.leave(own, false)
	case err == nil && own == nil:
		own, err = s.enter(key, &client)
	}
	if err != nil {
		return nil, nil, err
	}
	return own.tenant, func() { s.leave(own, true) }, nil
}

// enter makes a slot only for a verified client. Without either, it returns nil.
func (s *tenants) enter(key tokenHash, verified *token.Client) (*slot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	own := s.byToken[key]
	switch {
	case own == nil && verified == nil:
		return nil, nil
	case s.closed, own == nil && !s.makeRoom():
		return nil, errUnavailable
	case own == nil:
		own = &slot{tenant: s.open(*verified), requests: rate.NewLimiter(rate.Limit(s.rate), 2*s.rate)}
		s.byToken[key] = own
	}
	switch {
	case own.open >= s.maxConcurrent:
		return nil, errConcurrent
	case !own.requests.Allow():
		return nil, errRate
	}
	own.open++
	s.busy.Add(1)
	return own, nil
}

// leave lets only a request that was served keep the tenant open.
func (s *tenants) leave(own *slot, served bool) {
	defer s.busy.Done()
	s.mu.Lock()
	defer s.mu.Unlock()
	if own.open--; served {
		own.left = time.Now()
	}
}

func (s *tenants) makeRoom() bool {
	if len(s.byToken) < maxTenants {
		return true
	}
	var (
		oldest *slot
		at     tokenHash
	)
	for key, other := range s.byToken {
		if other.open == 0 && (oldest == nil || other.left.Before(oldest.left)) {
			oldest, at = other, key
		}
	}
	if oldest != nil {
		s.evict(at)
	}
	return oldest != nil
}

func (s *tenants) evict(key tokenHash) {
	s.busy.Go(s.byToken[key].tenant.Close)
	delete(s.byToken, key)
}

func (s *tenants) evictIdle(idle time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, other := range s.byToken {
		if other.open == 0 && time.Since(other.left) >= idle {
			s.evict(key)
		}
	}
}

// expire closes idle tenants until ctx ends.
func (s *tenants) expire(ctx context.Context) {
	for tick := time.Tick(time.Minute); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			s.evictIdle(maxIdle)
		}
	}
}

// close waits for every request, and closes every tenant.
func (s *tenants) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.busy.Wait()
	s.evictIdle(0)
	s.busy.Wait()
}
