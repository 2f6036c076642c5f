package lease

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/internal/session"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
)

const (
	// stepTimeout bounds one renewal or revocation.
	stepTimeout = 5 * time.Second
	// Back ends count in seconds, so a smaller gain or remainder is none.
	tick = time.Second
	// maxRetry is the longest pause between two tries to revoke.
	maxRetry = time.Minute
)

// A term is the life of one lease.
type term struct {
	event   audit.Event // what its steps have in common
	expires time.Time   // Manager.mu guards it
	// finish says that nobody needs the lease any more, and closes unneeded.
	finish   func()
	unneeded chan struct{}
	tried    chan struct{} // closed after the first try to revoke
	over     chan struct{} // and after the last
}

// A Status describes a lease, without its id.
type Status struct {
	Ref ref.Ref
	// Expires is zero for a lease that lasts until it is revoked.
	Expires time.Time
	// Users is how many hold it. With none, revoking it is under way or has failed.
	Users int
}

// Leases returns the leases that are yet to be revoked, by reference.
func (m *Manager) Leases() (leases []Status) {
	m.mu.Lock()
	defer m.mu.Unlock()
	leases = m.stillValid()
	for e := range m.leased {
		leases = append(leases, Status{e.key.whole, e.term.expires, e.users})
	}
	slices.SortFunc(leases, func(a, b Status) int {
		return cmp.Or(strings.Compare(a.Ref.String(), b.Ref.String()), a.Expires.Compare(b.Expires))
	})
	return leases
}

// startTerm takes charge of e's lease. The caller holds m.mu.
func (m *Manager) startTerm(ctx context.Context, e *entry, began time.Time) {
	t := &term{expires: e.credential.Expires.Round(0), unneeded: make(chan struct{}), tried: make(chan struct{}), over: make(chan struct{})}
	t.event = audit.Event{Tool: "lease", Refs: []string{e.key.whole.String()}}
	t.event.Session, t.event.Client = session.Of(ctx)
	t.finish = sync.OnceFunc(func() { close(t.unneeded) })
	e.term, m.leased[e] = t, true
	if e.users == 0 { // it came too late
		t.finish()
	}
	m.work.Go(func() {
		defer close(t.over)
		m.record(t, "acquire", began, nil)
		ctx := context.WithoutCancel(ctx)
		m.keep(ctx, e)
		m.retire(e)
		<-t.unneeded
		revoked := m.revoke(ctx, e)

		m.mu.Lock()
		defer m.mu.Unlock()
		if delete(m.leased, e); !revoked {
			m.left = append(m.stillValid(), Status{Ref: e.key.whole, Expires: t.expires})
		}
	})
}

// keep renews a lease for as long as it is needed and can be. Only it writes expires.
func (m *Manager) keep(ctx context.Context, e *entry) {
	t := e.term
	for remaining := time.Until(t.expires); !t.expires.IsZero(); remaining = time.Until(t.expires) {
		select {
		case <-t.unneeded:
			return
		case <-time.After(remaining * 3 / 4):
		}
		if !e.credential.Lease.Renewable {
			return
		}
		var expires time.Time
		err := m.step(ctx, e, "renew", func(ctx context.Context, l resolver.Leaser) (err error) {
			expires, err = l.Renew(ctx, e.ref, e.credential.Lease)
			return err
		})
		if err != nil {
			// Its users are best served by another try, and new ones by a new lease.
			if m.retire(e); !isPassing(err) || time.Until(t.expires) < tick {
				return
			}
			continue
		}
		gain := expires.Sub(t.expires)
		m.mu.Lock()
		t.expires = expires.Round(0)
		m.mu.Unlock()
		// It is at its maximum, or its resolver's own sign-in has yet to be renewed.
		if gain < min(tick, remaining/2) {
			if m.retire(e); time.Until(expires) < tick {
				return
			}
		}
	}
	<-t.unneeded
}

// revoke tries until it succeeds, the lease has run out, or the manager is closed.
// It reports whether the credential has ended.
func (m *Manager) revoke(ctx context.Context, e *entry) bool {
	tried := sync.OnceFunc(func() { close(e.term.tried) })
	for pause := tick; ; pause = min(2*pause, maxRetry) {
		last := m.life.Err() != nil
		err := m.step(ctx, e, "revoke", func(ctx context.Context, l resolver.Leaser) error {
			return l.Revoke(ctx, e.ref, e.credential.Lease)
		})
		tried()
		if expires := e.term.expires; err == nil || !expires.IsZero() && !time.Now().Before(expires) {
			return true
		}
		if last || !isPassing(err) {
			return false
		}
		select {
		case <-m.life.Done():
		case <-time.After(pause):
		}
	}
}

// stillValid returns a copy of m.left without the leases that have run out since.
func (m *Manager) stillValid() []Status {
	return slices.DeleteFunc(slices.Clone(m.left), func(s Status) bool { return !s.Expires.IsZero() && time.Now().After(s.Expires) })
}

func (m *Manager) unrevoked() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if n := len(m.stillValid()); n > 0 {
		return fmt.Errorf("%d of the leases could not be revoked, and last until they expire; the audit log says which", n)
	}
	return nil
}

// isPassing reports whether the same request may work later.
func isPassing(err error) bool {
	return !errors.Is(err, resolver.ErrDenied) && !errors.Is(err, resolver.ErrNotFound) && !errors.Is(err, errors.ErrUnsupported)
}

func (m *Manager) step(ctx context.Context, e *entry, name string, do func(context.Context, resolver.Leaser) error) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	began, err := time.Now(), errors.ErrUnsupported
	if leaser, ok := m.resolver.(resolver.Leaser); ok {
		err = guard(func() error { return do(ctx, leaser) })
	}
	m.record(e.term, name, began, err)
	return err
}

// record gives only the kind of an error, as this package has no sanitizer for its text.
func (m *Manager) record(t *term, step string, began time.Time, err error) {
	e := t.event
	e.Call, e.Time, e.Duration, e.Target, e.Outcome = session.NewID(), time.Now().UTC(), time.Since(began), step, audit.OK
	if err != nil {
		e.Outcome, e.Detail = audit.Failed, "error"
		for _, kind := range []error{resolver.ErrDenied, resolver.ErrNotFound, resolver.ErrUnavailable, errors.ErrUnsupported, context.DeadlineExceeded} {
			if errors.Is(err, kind) {
				e.Detail = kind.Error()
			}
		}
	}
	_ = m.audit.Record(e) // a log that fails stops calls, and must not stop a revocation
}
