package db

import (
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tongs/tongs/lease"
)

const (
	// maxConns is how many queries run at once under one login. Others wait.
	maxConns = 8
	// tidyTimeout bounds resetting or closing a connection.
	tidyTimeout = 2 * time.Second
)

type poolKey [sha256.Size]byte

// pools has a pool for each login in use. The zero value is ready.
type pools struct {
	mu      sync.Mutex
	current map[poolKey]*pool // those that take queries
	open    map[*pool]bool    // those, and the ones that are finishing
	closed  bool
}

// A pool is the connections of one login. It holds the credentials behind that
// login, so that none is revoked while a connection is open.
type pool struct {
	connect func(context.Context) (Conn, error)
	holds   []lease.Hold
	slots   chan struct{}
	idle    chan Conn
	queries sync.WaitGroup
	ending  context.Context
	end     context.CancelFunc
	done    chan struct{}
}

// A member is one query's place in a pool.
type member struct {
	*pool
	holds []lease.Hold // the query's own, unless they became the pool's
}

// join takes over holds. The caller must leave.
func (ps *pools) join(key poolKey, holds []lease.Hold, connect func(context.Context) (Conn, error)) member {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p := ps.current[key]; p != nil && p.ending.Err() == nil {
		p.queries.Add(1)
		return member{p, holds}
	}
	p := &pool{
		connect: connect, holds: holds,
		slots: make(chan struct{}, maxConns), idle: make(chan Conn, maxConns), done: make(chan struct{}),
	}
	p.ending, p.end = context.WithCancel(context.Background())
	p.queries.Add(1)
	if ps.current == nil {
		ps.current, ps.open = map[poolKey]*pool{}, map[*pool]bool{}
	}
	ps.current[key], ps.open[p] = p, true
	if ps.closed {
		p.end()
	}
	go ps.retire(key, p)
	return member{pool: p}
}

// retire ends p in order: no new queries, no running ones, no connections, no holds.
func (ps *pools) retire(key poolKey, p *pool) {
	defer close(p.done)
	for _, hold := range p.holds {
		go func() {
			select {
			case <-hold.Ending():
				p.end()
			case <-p.ending.Done():
			}
		}()
	}
	<-p.ending.Done()
	ps.mu.Lock()
	if ps.current[key] == p {
		delete(ps.current, key)
	}
	ps.mu.Unlock()

	p.queries.Wait()
	close(p.idle)
	for conn := range p.idle {
		discard(conn)
	}
	for _, hold := range p.holds {
		hold.Release()
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	delete(ps.open, p)
}

func (ps *pools) close() {
	ps.mu.Lock()
	ps.closed = true
	open := slices.Collect(maps.Keys(ps.open))
	ps.mu.Unlock()
	for _, p := range open {
		p.end()
	}
	for _, p := range open {
		<-p.done
	}
}

func (m member) leave() {
	m.queries.Done()
	for _, hold := range m.holds {
		hold.Release()
	}
}

// run uses an idle connection, or a new one if there is none or fresh is set.
func (m member) run(ctx context.Context, s Statement, rows Rows, fresh bool) (outcome Outcome, err error) {
	select {
	case m.slots <- struct{}{}:
		defer func() { <-m.slots }()
	case <-ctx.Done():
		return Outcome{}, context.Cause(ctx)
	}
	defer func() {
		if errors.Is(err, ErrLogin) {
			for _, hold := range slices.Concat(m.pool.holds, m.holds) {
				hold.Reject()
			}
			m.end()
		}
	}()
	conn, err := m.take(ctx, fresh)
	if err != nil {
		return Outcome{}, err
	}
	reusable := false
	defer func() { // also if a driver panics
		if reusable {
			m.idle <- conn
		} else {
			discard(conn)
		}
	}()
	outcome, err = conn.Run(ctx, s, rows)
	if ctx.Err() == nil && !errors.Is(err, ErrLost) {
		ctx, cancel := context.WithTimeout(ctx, tidyTimeout)
		defer cancel()
		reusable = conn.Reset(ctx)
	}
	return outcome, err
}

// take opens a connection only when none is idle, so there are never more than maxConns.
func (p *pool) take(ctx context.Context, fresh bool) (Conn, error) {
	for {
		select {
		case conn := <-p.idle:
			if !fresh {
				return conn, nil
			}
			discard(conn) // whatever broke one has most likely broken all
		default:
			return p.connect(ctx)
		}
	}
}

func discard(conn Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), tidyTimeout)
	defer cancel()
	conn.Close(ctx)
}
