//go:build integration

package redis_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/firewall/gate/redis"
	"github.com/tongs/tongs/internal/cafile"
	"github.com/tongs/tongs/internal/test/testdb"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, cfg redis.Config, password string) *redis.Store {
	cfg.Login = func(context.Context) (string, string, error) { return "", password, nil }
	s, err := redis.New(cfg)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func put(t *testing.T, s gate.Store, table, key string, record []byte) {
	t.Helper()
	must(t, s.Update(t.Context(), table, key, func([]byte) ([]byte, error) { return record, nil }))
}

func want(t *testing.T, s gate.Store, table, key string, record []byte) {
	t.Helper()
	got, err := s.Get(t.Context(), table, key)
	if must(t, err); string(got) != string(record) || (got == nil) != (record == nil) {
		t.Errorf("%s/%s is %.40q, want %.40q", table, key, got, record)
	}
}

// Each store is opened twice, as by two servers.
func TestEveryStoreConforms(t *testing.T) {
	server, memory, dir := testdb.Start(t, testdb.Redis, testdb.Options{}), gate.Memory(), t.TempDir()
	for name, reach := range map[string]func() gate.Store{
		"memory": func() gate.Store { return memory },
		"files":  func() gate.Store { return gate.Files(dir) },
		"redis": func() gate.Store {
			return open(t, redis.Config{Addr: server.Addr, Timeout: time.Minute}, server.AdminPassword)
		},
	} {
		one, other := reach(), reach()
		t.Run(name+"/records", func(t *testing.T) { checkRecords(t, one, other) })
		t.Run(name+"/keys", func(t *testing.T) { checkKeys(t, one, other) })
		t.Run(name+"/races", func(t *testing.T) { checkRaces(t, one, other) })
	}
}

func checkRecords(t *testing.T, one, other gate.Store) {
	want(t, one, "t", "k", nil)
	put(t, one, "t", "k", nil)
	large := []byte(strings.Repeat("\x00\xff\r\n", 1<<17))
	put(t, one, "t", "k", large)
	want(t, other, "t", "k", large)
	want(t, other, "u", "k", nil)
	refusal := errors.New("no")
	if err := other.Update(t.Context(), "t", "k", func([]byte) ([]byte, error) { return []byte("x"), refusal }); !errors.Is(err, refusal) {
		t.Errorf("got %v, want the change's error", err)
	}
	want(t, one, "t", "k", large)
	put(t, other, "t", "k", nil)
	want(t, one, "t", "k", nil)
}

func checkKeys(t *testing.T, one, other gate.Store) {
	for _, key := range []string{"a", "b-1", "gone"} {
		put(t, one, "list", key, []byte("1"))
	}
	put(t, one, "list-2", "c", []byte("1"))
	put(t, one, "list", "gone", nil)
	for table, keys := range map[string][]string{"list": {"a", "b-1"}, "lis": nil} {
		got, err := other.Keys(t.Context(), table)
		must(t, err)
		if slices.Sort(got); !slices.Equal(got, keys) {
			t.Errorf("%s has %q, want %q", table, got, keys)
		}
	}
}

func checkRaces(t *testing.T, one, other gate.Store) {
	var writers sync.WaitGroup
	for _, s := range slices.Repeat([]gate.Store{one, other}, 16) {
		writers.Go(func() {
			if err := s.Update(t.Context(), "t", "count", func(old []byte) ([]byte, error) {
				n, _ := strconv.Atoi(string(old))
				return []byte(strconv.Itoa(n + 1)), nil
			}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	want(t, one, "t", "count", []byte("32"))
}

func TestTLSLoginAndPrefix(t *testing.T) {
	server := testdb.Start(t, testdb.Redis, testdb.Options{TLS: true})
	cfg := redis.Config{Addr: server.Addr, TLS: &tls.Config{RootCAs: x509.NewCertPool()}}
	if _, err := open(t, cfg, server.AdminPassword).Keys(t.Context(), "t"); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("with an unknown authority: %v", err)
	}
	must(t, cafile.AddTo(cfg.TLS.RootCAs, server.CAFile))
	if _, err := open(t, cfg, "wrong").Keys(t.Context(), "t"); err == nil || !strings.Contains(err.Error(), "WRONGPASS") {
		t.Errorf("with a wrong password: %v", err)
	}
	s := open(t, cfg, server.AdminPassword)
	put(t, s, "sessions", "k", []byte("1"))
	put(t, s, "tokens", "k", []byte("1"))
	if keys := server.Exec(t, "RANDOMKEY", "DBSIZE"); !slices.Equal(keys, []string{"1"}) && !slices.Equal(keys, []string{"tongs:state", "1"}) {
		t.Errorf("want one key, so that none is evicted without the others: %q", keys)
	}
	cfg.Prefix = "other"
	want(t, open(t, cfg, server.AdminPassword), "tokens", "k", nil)
}

func TestAServerThatHangsIsAnError(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { must(t, silent.Close()) }()
	s := open(t, redis.Config{Addr: silent.Addr().String(), Timeout: 50 * time.Millisecond}, "")
	if err := s.Update(t.Context(), "t", "k", func([]byte) ([]byte, error) { panic("nothing was read") }); err == nil {
		t.Error("no error")
	}
}
