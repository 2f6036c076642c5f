package cloud_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tongs/tongs/internal/test/cloudtest"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/internal/cloud"
)

// A mint takes a second to make a token, which is its serial number and lasts an hour.
type mint struct {
	cloud.Tokens
	fetches int
	err     error
}

func newMint(t *testing.T) *mint {
	m := &mint{Tokens: cloud.Tokens{}}
	cloudtest.Must(t, m.Add("a", func(ctx context.Context) (resolver.Credential, error) {
		m.fetches++
		select {
		case <-ctx.Done():
			return resolver.Credential{}, errors.New("broke off")
		case <-time.After(time.Second):
		}
		c := resolver.Value(resolver.NewSecret(strconv.Itoa(m.fetches)))
		c.Expires = time.Now().Add(time.Hour)
		return c, m.err
	}))
	return m
}

// expect has many callers ask at once.
func (m *mint) expect(t *testing.T, want string, wantErr error) {
	var callers sync.WaitGroup
	for range 16 {
		callers.Go(func() {
			c, err := m.Get(t.Context(), "a")
			if got := c.Fields["value"].Reveal(); got != want || !errors.Is(err, wantErr) {
				t.Errorf("got %q, %v; want %q, %v", got, err, want, wantErr)
			}
		})
	}
	callers.Wait()
}

func TestATokenThatMayHaveBeenRefusedIsSoonReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMint(t)
		m.expect(t, "1", nil)
		time.Sleep(29 * time.Second)
		m.expect(t, "1", nil)
		time.Sleep(2 * time.Second)
		m.expect(t, "2", nil)
	})
}

func TestATokenOutlastsAnOutageButNotADenial(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMint(t)
		m.expect(t, "1", nil)
		time.Sleep(time.Minute)
		m.err = resolver.ErrDenied
		m.expect(t, "", resolver.ErrDenied)
		m.err = resolver.ErrUnavailable
		m.expect(t, "1", nil)
		time.Sleep(45 * time.Minute)
		m.expect(t, "", resolver.ErrUnavailable)
	})
}

func TestFailureIsSharedButNotKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMint(t)
		m.err = resolver.ErrDenied
		m.expect(t, "", resolver.ErrDenied)
		m.err = nil
		m.expect(t, "2", nil)
	})
}

func TestOneCallerGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMint(t)
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		go func() {
			if _, err := m.Get(ctx, "a"); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("the first caller got %v", err)
			}
		}()
		synctest.Wait()
		m.expect(t, "2", nil)
	})
}

func TestUnusableAnswers(t *testing.T) {
	fields := resolver.Value(resolver.NewSecret("x")).Fields
	for want, c := range map[string]resolver.Credential{
		"no value":  {Fields: resolver.Value(resolver.Secret{}).Fields, Expires: time.Now().Add(time.Hour)},
		"no expiry": {Fields: fields},
		"clock":     {Fields: fields, Expires: time.Now().Add(-time.Second)},
	} {
		tokens := cloud.Tokens{}
		cloudtest.Must(t, tokens.Add("a", func(context.Context) (resolver.Credential, error) { return c, nil }))
		if _, err := tokens.Get(t.Context(), "a"); !errors.Is(err, resolver.ErrUnavailable) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
