package sigv4_test

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/lease"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/service"
	"github.com/tongs/tongs/runner/sigv4"
)

var keyID, secretKey, sessionToken = testsecret.New("id"), testsecret.New("key"), testsecret.New("session")

type roles struct{}

func (roles) Resolve(_ context.Context, r ref.Ref) (resolver.Credential, error) {
	if r.Path() == "plain" {
		return resolver.Value(resolver.NewSecret(secretKey + "\n")), nil
	}
	return resolver.Credential{Fields: map[string]resolver.Secret{
		"access_key_id": resolver.NewSecret(keyID), "secret_access_key": resolver.NewSecret(secretKey), "session_token": resolver.NewSecret(sessionToken),
	}}, nil
}

// A rig is a runner and a server that refuses a wrong signature. Every address leads to it.
type rig struct {
	*runner.Runner
	last atomic.Pointer[visit]
}

type visit struct {
	*http.Request
	body string
}

func role(name string) service.SigV4 {
	return service.SigV4{Credential: ref.MustParse("aws://role"), Region: "eu-west-1", Service: name}
}

func newRig(t testing.TB, how service.SigV4, handler http.HandlerFunc) *rig {
	r := &rig{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		r.last.Store(&visit{req, string(body)})
		if !isSigned(req, body, how) {
			w.WriteHeader(http.StatusForbidden)
		} else if handler != nil {
			handler(w, req)
		}
	}))
	t.Cleanup(server.Close)
	base, err := service.ParseBaseURL("http://localhost")
	must(t, err)
	leases := lease.New(roles{}, lease.Options{})
	r.Runner, err = runner.New(leases, mask.New(), audit.Discard, runner.Config{
		SigV4: sigv4.Sign, Services: map[string]service.Service{"aws": {Host: service.Host{BaseURL: base, SigV4: &how}}},
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
		},
	})
	must(t, err)
	t.Cleanup(func() { r.CloseIdleConnections(); must(t, leases.Close(context.Background())) })
	return r
}

var authorization = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=(\w+)/\S+, SignedHeaders=(\S+), Signature=(\w+)$`)

// isSigned works the signature out from what has arrived, as AWS documents it and without AWS's code.
func isSigned(req *http.Request, body []byte, how service.SigV4) bool {
	parts, date := authorization.FindStringSubmatch(req.Header.Get("Authorization")), req.Header.Get("X-Amz-Date")
	if parts == nil || parts[1] != keyID || len(req.Header.Values("X-Amz-Date")) != 1 {
		return false
	}
	path, _, _ := strings.Cut(req.RequestURI, "?")
	hash := fmt.Sprintf("%x", sha256.Sum256(body))
	if claimed := req.Header.Get("X-Amz-Content-Sha256"); how.Service == "s3" {
		if path = req.URL.Path; strings.Contains(claimed, "UNSIGNED") {
			hash = claimed
		} else if claimed != hash || req.ContentLength < 0 {
			return false
		}
	}
	var pairs [][2]string
	for name, values := range req.URL.Query() {
		for _, value := range values {
			pairs = append(pairs, [2]string{encode(name, ""), encode(value, "")})
		}
	}
	slices.SortFunc(pairs, func(a, b [2]string) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) })
	var query []string
	for _, pair := range pairs {
		query = append(query, pair[0]+"="+pair[1])
	}
	lines := []string{req.Method, encode(path, "/"), strings.Join(query, "&")}
	for name := range strings.SplitSeq(parts[2], ";") {
		value := req.Header.Get(name)
		if name == "host" {
			value = req.Host
		}
		lines = append(lines, name+":"+strings.Join(strings.Fields(value), " "))
	}
	scope := []string{date[:8], how.Region, how.Service, "aws4_request"}
	digest := sha256.Sum256([]byte(strings.Join(append(lines, "", parts[2], hash), "\n")))
	key := []byte("AWS4" + secretKey)
	for _, text := range append(scope, fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", date, strings.Join(scope, "/"), digest)) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		key = mac.Sum(nil)
	}
	return fmt.Sprintf("%x", key) == parts[3]
}

func encode(s, keep string) string {
	var out strings.Builder
	for _, c := range []byte(s) {
		if strings.IndexByte(testsecret.Alnum+"-._~"+keep, c) >= 0 {
			out.WriteByte(c)
		} else {
			fmt.Fprintf(&out, "%%%02X", c)
		}
	}
	return out.String()
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// call makes a call that must be accepted.
func (r *rig) call(t failer, req runner.CallRequest) runner.CallResult {
	t.Helper()
	req.Service = "aws"
	result, err := r.Call(context.Background(), req)
	if err != nil || result.Status != http.StatusOK {
		t.Fatalf("%s %s: got %+v, %v", req.Method, req.Path, result, err)
	}
	return result
}

func (r *rig) query() url.Values { return r.last.Load().URL.Query() }

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
