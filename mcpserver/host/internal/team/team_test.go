package team

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/mcpserver/host/token"
)

// A rig runs on synctest's clock. Its tenants wait for as long as a request's query says.
type rig struct {
	gate.Store
	Config
	t             *testing.T
	reads, opened atomic.Int32
	down          atomic.Bool
}

func (r *rig) Get(ctx context.Context, table, key string) ([]byte, error) {
	if r.reads.Add(1); r.down.Load() {
		return nil, errors.New("the store at a secret address is down")
	}
	return r.Store.Get(ctx, table, key)
}

func (r *rig) Close() { r.opened.Add(-1) }

func (r *rig) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	_, _ = io.Copy(io.Discard, req.Body)
	wait, _ := time.ParseDuration(req.URL.RawQuery)
	select {
	case <-time.After(wait):
		fmt.Fprint(w, "served", req.Header.Get("Authorization"))
		_ = http.NewResponseController(w).Flush()
	case <-req.Context().Done():
	}
}

func withRig(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{Store: gate.Memory(), t: t}
		r.Config = Config{Tokens: token.Registry{Store: r}, Warn: func(error) {}, Open: func(token.Client) Tenant { r.opened.Add(1); return r }}
		test(r)
	})
}

func (r *rig) mint(name string, lifetime time.Duration) string {
	minted, err := r.Tokens.Create(r.t.Context(), name, lifetime, nil)
	if err != nil {
		r.t.Fatal(err)
	}
	return minted.Reveal()
}

func (r *rig) want(h *handler, status int, key, wait string, headers ...string) {
	r.t.Helper()
	req, got := httptest.NewRequest(http.MethodPost, "http://localhost/mcp?"+wait, nil), httptest.NewRecorder()
	req.Header.Set("Authorization", "bearer "+key)
	for i := 0; i < len(headers); i += 2 {
		if req.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			req.Host = headers[i+1]
		}
	}
	h.ServeHTTP(got, req)
	if got.Code != status || (got.Body.String() == "served") != (status == http.StatusOK) || strings.Contains(got.Body.String(), "secret") {
		r.t.Errorf("%q: got %d %s, want %d", headers, got.Code, got.Body, status)
	}
}

func TestHostAndOrigin(t *testing.T) {
	withRig(t, func(r *rig) {
		r.Hosts = []string{"tongs.example"}
		h, key := newHandler(r.Config, true), r.mint("ada", 0)
		for host, status := range map[string]int{
			"localhost:1": 200, "127.0.0.1:80": 200, "[::1]:80": 200, "Tongs.Example:443": 200,
			"": 403, "evil.example": 403, "tongs.example.evil.example": 403, "localhost.evil.example": 403,
		} {
			r.want(h, status, key, "", "Host", host)
		}
		for origin, status := range map[string]int{"http://localhost": 200, "http://localhost:81": 403, "null": 403, "https://evil.example": 403, ":": 403} {
			r.want(h, status, key, "", "Origin", origin, "Sec-Fetch-Site", "same-origin")
		}
		r.want(newHandler(r.Config, false), 403, key, "")
	})
}

func TestLimitsAreEachClientsOwn(t *testing.T) {
	withRig(t, func(r *rig) {
		r.Rate, r.MaxConcurrent = 2, 2
		h, ada, bob := newHandler(r.Config, true), r.mint("ada", 0), r.mint("bob", 0)
		for _, status := range []int{200, 200, 200, 200, 429} {
			r.want(h, status, ada, "")
		}
		r.want(h, 200, bob, "")
		time.Sleep(2 * time.Second)
		var open sync.WaitGroup
		for range 2 {
			open.Go(func() { r.want(h, 200, ada, "1m") })
		}
		time.Sleep(30 * time.Second)
		r.want(h, 429, ada, "")
		r.want(h, 200, bob, "")
		open.Wait()
		r.want(h, 200, ada, "")
	})
}

func TestAClientPastItsLimitsDoesNotLoadTheStore(t *testing.T) {
	withRig(t, func(r *rig) {
		r.Rate = 1
		h, ada := newHandler(r.Config, true), r.mint("ada", 0)
		r.want(h, 200, ada, "")
		r.want(h, 200, ada, "")
		for range 1000 {
			r.want(h, 429, ada, "")
		}
		if reads := r.reads.Load(); reads != 2 {
			t.Errorf("the store was read %d times", reads)
		}
	})
}

func TestARevokedTokenDoesNotKeepItsTenant(t *testing.T) {
	withRig(t, func(r *rig) {
		r.MaxConcurrent = 1
		h, ada := newHandler(r.Config, true), r.mint("ada", 0)
		go h.tenants.expire(r.t.Context())
		r.want(h, 200, ada, "")
		_, _ = r.Tokens.Remove(t.Context(), "ada")
		for range 3 {
			r.want(h, 401, ada, "")
			time.Sleep(maxIdle/2 - time.Second)
		}
		if r.opened.Load() != 0 {
			t.Error("its tenant is still open")
		}
	})
}

func TestBadTokensNeitherLoadTheStoreNorLockOut(t *testing.T) {
	withRig(t, func(r *rig) {
		h, ada := newHandler(r.Config, true), r.mint("ada", 0)
		guess := ada[:22] + strings.Repeat("A", 26)
		for range failureBurst {
			r.want(h, 401, guess, "")
		}
		for range 1000 {
			r.want(h, 429, guess, "")
		}
		if reads := r.reads.Load(); reads != failureBurst+1 {
			t.Errorf("the store was read %d times", reads)
		}
		r.want(h, 200, ada, "")
		_, _ = r.Tokens.Remove(t.Context(), "ada")
		r.want(h, 429, ada, "") // though it is still listed
	})
}

func TestACallEndsWithItsToken(t *testing.T) {
	withRig(t, func(r *rig) {
		h := newHandler(r.Config, true)
		r.want(h, 401, r.mint("brief", time.Minute), "1h")
		time.AfterFunc(time.Minute, func() { _, _ = r.Tokens.Remove(t.Context(), "ada") })
		r.want(h, 401, r.mint("ada", 0), "1h")
		time.AfterFunc(time.Minute, func() { r.down.Store(true) })
		bob := r.mint("bob", 0)
		r.want(h, 503, bob, "1h")
		r.want(h, 503, bob, "")
	})
}

func TestDesksAreBounded(t *testing.T) {
	withRig(t, func(r *rig) {
		h := newHandler(r.Config, true)
		go h.tenants.expire(r.t.Context())
		for i := range maxTenants + 10 {
			r.want(h, 200, r.mint(fmt.Sprint("client", i), 0), "")
		}
		if synctest.Wait(); r.opened.Load() != maxTenants {
			t.Errorf("%d tenants are open", r.opened.Load())
		}
		r.want(h, 200, r.mint("busy", 0), (2 * maxIdle).String())
		if synctest.Wait(); r.opened.Load() != 1 {
			t.Errorf("%d tenants are open, and only one was in use", r.opened.Load())
		}
	})
}

// pipes is a listener that works on synctest's clock.
type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv6loopback} }
func (p pipes) Close() error   { close(p); return nil }

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) send(text string) net.Conn {
	client, server := net.Pipe()
	p <- server
	go func() { _, _ = io.WriteString(client, text) }()
	return client
}

func (r *rig) serve() (_ pipes, stop func()) {
	listener, ended := make(pipes), make(chan error)
	ctx, cancel := context.WithCancel(r.t.Context())
	go func() { ended <- Serve(ctx, listener, r.Config) }()
	return listener, func() {
		cancel()
		if err := <-ended; err != nil || r.opened.Load() != 0 {
			r.t.Errorf("the server ended with %v, and %d tenants open", err, r.opened.Load())
		}
	}
}

func request(key, wait, rest string) string {
	return "POST /mcp?" + wait + " HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nAuthorization: Bearer " + key + "\r\n" + rest
}

func (r *rig) hears(conn net.Conn, want string) {
	r.t.Helper()
	if got, _ := io.ReadAll(conn); !strings.Contains(string(got), want) {
		r.t.Errorf("got %q, want %q", got, want)
	}
}

func TestSlowClientsAreDropped(t *testing.T) {
	withRig(t, func(r *rig) {
		r.MaxConcurrent = 1
		listener, stop := r.serve()
		defer stop()
		key := r.mint("ada", 0)
		for name, rest := range map[string]string{"headers": "X-", "body": "Content-Length: 9\r\n\r\n{", "reading": "\r\n"} {
			conn := listener.send(request(key, "", rest))
			time.Sleep(readTimeout + 2*writeTimeout + time.Second)
			if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
				t.Errorf("slow %s: still connected", name)
			}
		}
		r.hears(listener.send(request(key, "1h", "\r\n")), "served") // a slow call is no slow client
	})
}

func TestShutdownDrainsAndThenEndsCalls(t *testing.T) {
	withRig(t, func(r *rig) {
		listener, stop := r.serve()
		key := r.mint("ada", 0)
		var clients sync.WaitGroup
		for wait, want := range map[string]string{"19s": "served", "1h": " 503 "} {
			clients.Go(func() { r.hears(listener.send(request(key, wait, "\r\n")), want) })
		}
		synctest.Wait()
		stop()
		clients.Wait()
	})
}

func TestHealthFollowsTheStoreWithoutLoadingIt(t *testing.T) {
	withRig(t, func(r *rig) {
		listener, stop := r.serve()
		defer stop()
		for _, want := range []string{" 200 ", " 503 ", " 200 "} {
			r.down.Store(want == " 503 ")
			for range 10 {
				r.hears(listener.send("GET /healthz HTTP/1.0\r\n\r\n"), want)
			}
			time.Sleep(time.Second)
		}
		if reads := r.reads.Load(); reads != 3 {
			t.Errorf("the store was read %d times", reads)
		}
	})
}

func TestListenNeedsTLSOffLoopback(t *testing.T) {
	for address, want := range map[string]string{":0": "needs TLS", "0.0.0.0:0": "needs TLS", "[::]:0": "needs TLS", "8080": "a host and a port", "": "a host and a port"} {
		if _, err := Listen(address, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", address, err, want)
		}
	}
}
