package lease

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
)

var (
	name   = ref.MustParse("test://a/b")
	secret = testsecret.New("lease")
)

// A source takes a second to answer, unless its context ends.
type source struct {
	fetches, abandoned, revision atomic.Int32
	// finish, if set, may change the answer.
	finish func(*resolver.Credential) error
}

func (s *source) Resolve(ctx context.Context, _ ref.Ref) (c resolver.Credential, err error) {
	s.fetches.Add(1)
	select {
	case <-ctx.Done():
		s.abandoned.Add(1)
		return c, ctx.Err()
	case <-time.After(time.Second):
	}
	c = resolver.Value(resolver.NewSecret(secret))
	if s.finish != nil {
		err = s.finish(&c)
	}
	return c, err
}

func (s *source) Revision(context.Context, ref.Ref) string { return string('0' + s.revision.Load()) }

type rig struct {
	*Manager
	source
	t *testing.T
}

func inBubble(t *testing.T, opts Options, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t}
		r.Manager = New(&r.source, opts)
		test(r)
		r.want(r.Close(t.Context()), nil)
	})
}

// use acquires name, and checks how many fetches there have been by then.
func (r *rig) use(name ref.Ref, fetches int32) Hold {
	r.t.Helper()
	hold, err := r.Acquire(r.t.Context(), name)
	if err != nil {
		r.t.Error(err)
		return nil
	}
	if got, _ := hold.Credential().Field(""); got.Reveal() != secret || r.fetches.Load() != fetches {
		r.t.Errorf("got %d bytes after %d fetches, want the secret after %d", len(got.Reveal()), r.fetches.Load(), fetches)
	}
	hold.Release()
	return hold
}

// begin starts to acquire name, and returns once that is waiting.
func (r *rig) begin(ctx context.Context) <-chan error {
	result := make(chan error, 1)
	go func() {
		_, err := r.Acquire(ctx, name)
		result <- err
	}()
	synctest.Wait()
	return result
}

func (r *rig) want(got, want error) {
	r.t.Helper()
	if !errors.Is(got, want) {
		r.t.Errorf("got %v, want %v", got, want)
	}
}

func TestConcurrentRequestsResolveOnce(t *testing.T) {
	for _, ttl := range []time.Duration{0, -1} {
		inBubble(t, Options{CacheTTL: ttl}, func(r *rig) {
			var all sync.WaitGroup
			for range 100 {
				all.Go(func() { r.use(name, 1) })
			}
			all.Wait()
		})
	}
}

func TestWhichReferencesShareAFetch(t *testing.T) {
	inBubble(t, Options{}, func(r *rig) {
		r.use(name, 1)
		r.use(ref.MustParse("test://a/b#user"), 2)
		r.use(ref.MustParse("test://a/b#password"), 2)
		r.use(ref.MustParse("test://a/c"), 3)
		r.use(ref.MustParse("other://a/b"), 4)
	})
}

func TestExpiry(t *testing.T) {
	for _, c := range []struct{ ttl, expires, want time.Duration }{
		{0, 0, time.Minute}, {time.Hour, 0, time.Hour}, {0, 5 * time.Second, 5 * time.Second}, {0, time.Hour, time.Minute},
	} {
		inBubble(t, Options{CacheTTL: c.ttl}, func(r *rig) {
			r.finish = func(credential *resolver.Credential) error {
				if c.expires != 0 {
					credential.Expires = time.Now().Add(c.expires)
				}
				return nil
			}
			r.use(name, 1)
			time.Sleep(c.want - time.Nanosecond)
			r.use(name, 1)
			time.Sleep(time.Nanosecond)
			synctest.Wait()
			r.mu.Lock()
			if len(r.entries) != 0 {
				r.t.Error("an expired secret is kept until its next use")
			}
			r.mu.Unlock()
			r.use(name, 2)
		})
	}
	inBubble(t, Options{CacheTTL: -1}, func(r *rig) {
		r.use(name, 1)
		r.use(name, 2)
	})
}

func TestChangedSecretIsFetchedAnew(t *testing.T) {
	inBubble(t, Options{}, func(r *rig) {
		r.use(name, 1)
		r.revision.Add(1)
		during := r.begin(r.t.Context())
		r.revision.Add(1)
		r.use(name, 3)
		r.want(<-during, nil)
		r.use(name, 3)
	})
}

func TestRejectDropsOnlyWhatWasHeld(t *testing.T) {
	inBubble(t, Options{}, func(r *rig) {
		old := r.use(name, 1)
		old.Reject()
		r.use(name, 2)
		old.Reject()
		r.use(name, 2)
	})
}

func TestCancelledWaiterDoesNotFailTheOthers(t *testing.T) {
	inBubble(t, Options{}, func(r *rig) {
		ctx, cancel := context.WithCancel(r.t.Context())
		first, second := r.begin(ctx), r.begin(r.t.Context())
		cancel()
		r.want(<-first, context.Canceled)
		r.want(<-second, nil)
		r.use(name, 1)
		r.want(<-r.begin(ctx), context.Canceled)
	})
}

func TestFetchThatNobodyAwaitsIsAbandoned(t *testing.T) {
	inBubble(t, Options{}, func(r *rig) {
		ctx, cancel := context.WithCancel(r.t.Context())
		only := r.begin(ctx)
		cancel()
		r.want(<-only, context.Canceled)
		r.use(name, 2)
		if r.abandoned.Load() != 1 {
			r.t.Error("the first fetch went on")
		}
	})
}

func TestFailuresAreNotCached(t *testing.T) {
	for _, finish := range []func(*resolver.Credential) error{
		func(*resolver.Credential) error { return resolver.ErrUnavailable },
		func(*resolver.Credential) error { panic(secret) },
		func(c *resolver.Credential) error { c.Expires = time.Now(); return nil },
	} {
		inBubble(t, Options{}, func(r *rig) {
			r.finish = finish
			for _, result := range []<-chan error{r.begin(r.t.Context()), r.begin(r.t.Context())} {
				if err := <-result; !errors.Is(err, resolver.ErrUnavailable) || strings.Contains(err.Error(), secret) {
					r.t.Errorf("got %v", err)
				}
			}
			r.finish = nil
			r.use(name, 2)
		})
	}
}

func TestCloseEndsEveryFetch(t *testing.T) {
	inBubble(t, Options{}, func(r *rig) {
		outdated := r.begin(r.t.Context())
		r.revision.Add(1)
		current := r.begin(r.t.Context())
		r.want(r.Close(r.t.Context()), nil)
		r.want(<-outdated, ErrClosed)
		r.want(<-current, ErrClosed)
		r.want(<-r.begin(r.t.Context()), ErrClosed)
		if n := r.abandoned.Load(); n != 2 {
			r.t.Errorf("%d fetches were ended, want 2", n)
		}
	})
}

func TestCloseGivesUpOnAStuckResolver(t *testing.T) {
	inBubble(t, Options{}, func(r *rig) {
		r.finish = func(*resolver.Credential) error { time.Sleep(time.Hour); return nil }
		waiter := r.begin(r.t.Context())
		time.Sleep(time.Minute)
		ctx, cancel := context.WithTimeout(r.t.Context(), time.Second)
		defer cancel()
		r.want(r.Close(ctx), context.DeadlineExceeded)
		r.want(<-waiter, ErrClosed)
	})
}
