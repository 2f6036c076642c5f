package sigv4_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/internal/test/proptest"
	"github.com/tongs/tongs/lease"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/runner"
)

func TestSpellings(t *testing.T) {
	for _, c := range []struct{ service, path, sent string }{
		{"s3", "", "/"},
		{"s3", "/b/a b+c=d:é(1).txt", "/b/a%20b%2Bc%3Dd%3A%C3%A9%281%29.txt"},
		{"s3", "/b/a%2fb//%7e%252F/", "/b/a/b//~%252F/"},
		{"s3", "/b?uploads&prefix=a b/c%2Fd+e%2B", "/b?prefix=a%20b%2Fc%2Fd%20e%2B&uploads="},
		{"s3", "http://localhost:80/b", "/b"},
		{"lambda", "/functions/arn:aws%3Aa b%2Fc", "/functions/arn:aws%3Aa%20b%2Fc"},
		{"sts", "/?b=1;2&a-b=1&a=2&a=1", "/?a=1&a=2&a-b=1&b=1%3B2"},
	} {
		r := newRig(t, role(c.service), nil)
		r.call(t, runner.CallRequest{Path: c.path, Headers: map[string]string{"Accept-Encoding": "br", "X-Amz-Meta-Note": "a  b"}})
		if got := r.last.Load(); got.RequestURI != c.sent || got.Header.Get("X-Amz-Security-Token") != sessionToken {
			t.Errorf("%s was sent as %s, want %s and the session token", c.path, got.RequestURI, c.sent)
		}
	}
}

func TestAnyRequestArrivesAsMeant(t *testing.T) {
	rigs := []*rig{newRig(t, role("s3"), nil), newRig(t, role("execute-api"), nil)}
	text := rapid.StringOfN(rapid.RuneFrom([]rune("aZ0 /+=&;:@$,'()*~_-?#é世")), 1, 12, -1)
	proptest.Check(t, func(t *rapid.T) {
		r, key, body := rigs[rapid.IntRange(0, 1).Draw(t, "rig")], text.Draw(t, "key"), rapid.String().Draw(t, "body")
		query := url.Values{text.Draw(t, "name"): {rapid.String().Draw(t, "value")}}
		r.call(t, runner.CallRequest{Method: "PUT", Path: "/b/" + url.PathEscape(key), Query: query, Body: body})
		if got := r.last.Load(); got.URL.Path != "/b/"+key || got.body != body || !reflect.DeepEqual(r.query(), query) {
			t.Fatalf("%s arrived, with %q", got.RequestURI, got.body)
		}
	})
}

func TestBodiesThroughTransport(t *testing.T) {
	const text, framed = "some text", "STREAMING-UNSIGNED-PAYLOAD-TRAILER"
	once := func(length int64) func(*http.Request) {
		return func(req *http.Request) { req.GetBody, req.ContentLength = nil, length }
	}
	for _, c := range []struct {
		service string
		change  func(*http.Request)
		hash    string // if it is not the body's
	}{
		{"s3", func(*http.Request) {}, ""},
		{"s3", once(0), ""},
		{"s3", once(int64(len(text))), "UNSIGNED-PAYLOAD"},
		{"s3", func(req *http.Request) { req.Header.Set("X-Amz-Content-Sha256", framed) }, framed},
		{"sqs", once(int64(len(text))), ""},
		{"sqs", once(-1), ""},
		{"sqs", func(req *http.Request) { // as from an SDK with stand-in keys
			req.Host, req.URL.RawQuery = "elsewhere", "X-Amz-Signature=0"
			req.Header = http.Header{"x-amz-date": {"0"}, "authorization": {"0"}, "X-Amz-Content-Sha256": {"0"}}
		}, ""},
	} {
		r := newRig(t, role(c.service), nil)
		req, err := http.NewRequest(http.MethodPut, "http://localhost/b/key", strings.NewReader(text))
		must(t, err)
		c.change(req)
		resp, err := r.roundTrip(t, req)
		must(t, err)
		must(t, resp.Body.Close())
		got := r.last.Load()
		hash := got.Header.Get("X-Amz-Content-Sha256")
		if resp.StatusCode != http.StatusOK || got.body != text || got.URL.RawQuery != "" || hash != c.hash && (c.hash != "" || len(hash) != 64) {
			t.Errorf("%s: status %d for %s, %q, %s", c.service, resp.StatusCode, got.RequestURI, got.body, hash)
		}
	}
}

func (r *rig) roundTrip(t *testing.T, req *http.Request) (*http.Response, error) {
	transport, err := r.Transport("aws")
	must(t, err)
	return transport.RoundTrip(req)
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestBodyTooLongToHold(t *testing.T) {
	r := newRig(t, role("sqs"), nil)
	req, err := http.NewRequest(http.MethodPost, "http://localhost/", endless{})
	must(t, err)
	resp, err := r.roundTrip(t, req)
	if err == nil {
		resp.Body.Close()
	}
	if err == nil || !strings.Contains(err.Error(), "32 MiB") || r.last.Load() != nil {
		t.Errorf("got %v", err)
	}
}

func TestRedirectIsSignedAnew(t *testing.T) {
	r := newRig(t, role("s3"), func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/b/old" {
			http.Redirect(w, req, "/b/new+key?X-Amz-Signature=0&part=1", http.StatusTemporaryRedirect)
		}
	})
	r.call(t, runner.CallRequest{Method: "PUT", Path: "/b/old", Body: "text"})
	if got := r.last.Load(); got.RequestURI != "/b/new%2Bkey?part=1" || got.body != "text" {
		t.Errorf("%s arrived, with %q", got.RequestURI, got.body)
	}
}

func TestEchoIsMasked(t *testing.T) {
	r := newRig(t, role("s3"), func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("X-Echo", req.Header.Get("Authorization"))
		// S3 explains a wrong signature with the request's bytes in hex.
		fmt.Fprintf(w, "%s\n% x", req.Header.Get("Authorization"), req.Header.Get("X-Amz-Security-Token"))
	})
	result := r.call(t, runner.CallRequest{Path: "/b"})
	signature := authorization.FindStringSubmatch(r.last.Load().Header.Get("Authorization"))[3]
	for _, secret := range []string{signature, keyID, fmt.Sprintf("% x", sessionToken[10:20])} {
		if shown := fmt.Sprint(result); strings.Contains(shown, secret) || !strings.Contains(shown, "[hidden:") {
			t.Errorf("%s shows in %s", secret, shown)
		}
	}
}

func TestAgentHasNoSayInTheSignature(t *testing.T) {
	r := newRig(t, role("s3"), nil)
	var calls []runner.CallRequest
	for name := range strings.FieldsSeq("Authorization Date x-amz-date X_Amz_Security_Token X-Amz-Content-SHA256 X-Amz-Region-Set") {
		calls = append(calls, runner.CallRequest{Headers: map[string]string{name: "0"}})
	}
	for name := range strings.FieldsSeq("X-Amz-Date x-amz-security-token X-Amz-%43redential X-Amz-Expires") {
		calls = append(calls, runner.CallRequest{Path: "/?a=1&" + name + "=0"})
	}
	for _, req := range calls {
		req.Service = "aws"
		if _, err := r.Call(t.Context(), req); !errors.Is(err, runner.ErrRefused) || r.last.Load() != nil {
			t.Errorf("%+v: got %v, want a refusal", req, err)
		}
	}
}

func TestKeysOneByOne(t *testing.T) {
	how := role("sts")
	how.Credential, how.AccessKeyID, how.SecretAccessKey = ref.Ref{}, ref.MustParseTemplate(keyID), ref.MustParseTemplate("{{aws://plain}}")
	r := newRig(t, how, nil)
	r.call(t, runner.CallRequest{Path: "/"})
	if got := r.last.Load().Header.Values("X-Amz-Security-Token"); got != nil {
		t.Errorf("a session token was sent: %q", got)
	}
}

func TestErrors(t *testing.T) {
	wantError := func(err error, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	how := role("s3")
	_, err := newRig(t, how, nil).Call(t.Context(), runner.CallRequest{Service: "aws", Path: "/b?prefix=100%"})
	wantError(err, "%25")

	how.Credential = ref.MustParse("aws://plain")
	r := newRig(t, how, nil)
	_, err = r.Call(t.Context(), runner.CallRequest{Service: "aws"})
	wantError(err, "aws://plain is no AWS credential")

	_, err = runner.New(lease.New(roles{}, lease.Options{}), mask.New(), audit.Discard, runner.Config{Services: r.Services()})
	wantError(err, "set runner.Config.SigV4")
}

func BenchmarkCall(b *testing.B) {
	r := newRig(b, role("s3"), func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "some text") })
	for i := 0; b.Loop(); i++ {
		r.call(b, runner.CallRequest{Path: fmt.Sprint("/b/", i)})
	}
}
