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
	// maxSeats bounds the clients whose desks are kept. The longest idle makes room.
	maxSeats = 256
	// maxIdle is how long a desk, with its connections and their leases, outlasts its last request.
	maxIdle = 10 * time.Minute
)

// A seat is all that is kept of a client between requests.
type seat struct {
	desk     Desk
	requests *rate.Limiter
	open     int
	left     time.Time
}

// A seatKey is the hash of a token.
type seatKey [sha256.Size]byte

type seats struct {
	open          func(token.Client) Desk
	rate          int
	maxConcurrent int

	mu      sync.Mutex
	byToken map[seatKey]*seat
	closed  bool
	busy    sync.WaitGroup // requests, and desks that are closing
}

// take counts a request against its client's limits, and has verify check its token.
// Call leave when the request has ended.
//
// For a token that has a seat, the limits come first. Or a client that ignored them
// would load the store, on which every other client's calls wait.
func (s *seats) take(presented resolver.Secret, verify func() (token.Client, error)) (_ Desk, leave func(), _ error) {
	key := seatKey(sha256.Sum256([]byte(presented.Reveal())))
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
	return own.desk, func() { s.leave(own, true) }, nil
}

// enter makes a seat only for a verified client. Without either, it returns nil.
func (s *seats) enter(key seatKey, verified *token.Client) (*seat, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	own := s.byToken[key]
	switch {
	case own == nil && verified == nil:
		return nil, nil
	case s.closed, own == nil && !s.makeRoom():
		return nil, errUnavailable
	case own == nil:
		own = &seat{desk: s.open(*verified), requests: rate.NewLimiter(rate.Limit(s.rate), 2*s.rate)}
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

// leave lets only a request that was served keep the desk open.
func (s *seats) leave(own *seat, served bool) {
	defer s.busy.Done()
	s.mu.Lock()
	defer s.mu.Unlock()
	if own.open--; served {
		own.left = time.Now()
	}
}

func (s *seats) makeRoom() bool {
	if len(s.byToken) < maxSeats {
		return true
	}
	var (
		oldest *seat
		at     seatKey
	)
	for key, other := range s.byToken {
		if other.open == 0 && (oldest == nil || other.left.Before(oldest.left)) {
			oldest, at = other, key
		}
	}
	if oldest != nil {
		s.vacate(at)
	}
	return oldest != nil
}

func (s *seats) vacate(key seatKey) {
	s.busy.Go(s.byToken[key].desk.Close)
	delete(s.byToken, key)
}

func (s *seats) vacateIdle(idle time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, other := range s.byToken {
		if other.open == 0 && time.Since(other.left) >= idle {
			s.vacate(key)
		}
	}
}

// tidy closes idle desks until ctx ends.
func (s *seats) tidy(ctx context.Context) {
	for tick := time.Tick(time.Minute); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			s.vacateIdle(maxIdle)
		}
	}
}

// close waits for every request, and closes every desk.
func (s *seats) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.busy.Wait()
	s.vacateIdle(0)
	s.busy.Wait()
}
