package runner

import (
	"cmp"
	"compress/gzip"
	"compress/zlib"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tongs/tongs/internal/cafile"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/runner/service"
)

// An api is a service with its connections.
type api struct {
	service.Service
	name      string
	scope     ref.Scope
	transport *http.Transport
	// outgoing is a [hop], in the host's wrapper.
	outgoing http.RoundTripper
	recheck  func(service, command string, req *http.Request) error
	signer   Signer
	grants   map[*service.OAuth2]*grant
}

func newAPI(name string, s service.Service, cfg Config, chains map[ref.Ref]*chain) (*api, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: cfg.DialContext, ForceAttemptHTTP2: true,
		MaxIdleConnsPerHost: 16, IdleConnTimeout: 90 * time.Second, TLSHandshakeTimeout: 10 * time.Second,
		MaxResponseHeaderBytes: 64 << 10,
		DisableCompression:     true, // decompress has to see every encoding, asked for or not
	}
	if s.CAFile != "" {
		roots, err := rootsWith(s.CAFile)
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	a := &api{
		Service: s, name: name, scope: ref.Only(s.Refs()...), transport: transport,
		signer: cfg.SigV4, recheck: cfg.Recheck, grants: map[*service.OAuth2]*grant{},
	}
	if a.outgoing = (hop{}); cfg.WrapTransport != nil {
		a.outgoing = cfg.WrapTransport(a.outgoing)
	}
	for _, host := range append([]service.Host{s.Host}, s.Hosts...) {
		if host.SigV4 != nil && a.signer == nil {
			return nil, errNoSigner
		}
		if host.OAuth2 != nil {
			a.grants[host.OAuth2] = a.grantFor(*host.OAuth2, cfg, chains)
		}
	}
	return a, nil
}

func rootsWith(caFile string) (*x509.CertPool, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	return roots, cafile.AddTo(roots, caFile)
}

// admit is the check that every request passes before it gets a credential.
func (a *api) admit(req *http.Request) (service.Host, error) {
	host, err := a.Admit(req.Method, req.URL)
	if err == nil {
		err = cmp.Or(a.AdmitCopy(req.URL, req.Header), a.checkAgain(req))
	}
	if err != nil {
		return service.Host{}, refuse("service %s: %w", a.name, err)
	}
	if from := req.Response; from != nil && from.Request != nil {
		if _, err := a.Admit(from.Request.Method, from.Request.URL); err != nil {
			return service.Host{}, refuse("a download host cannot redirect back into service %s", a.name)
		}
	}
	return host, checkRerouting(req)
}

// checkAgain applies [Config.Recheck].
func (a *api) checkAgain(req *http.Request) error {
	if a.recheck == nil {
		return nil
	}
	var command string
	if call := frameOf(req.Context()).call; call != nil && call.isCommands() {
		command = call.parent.command
	}
	return a.recheck(a.name, command, req)
}

// send makes one request with the service's credential. The response is not yet masked.
func (a *api) send(call *Call, req *http.Request) (*http.Response, error) {
	host, err := a.admit(req)
	if err != nil {
		return nil, err
	}
	out := req.Clone(req.Context())
	token, err := a.sign(req.Context(), call, host, out)
	if err != nil {
		return nil, err
	}
	resp, err := a.exchange(out)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode == http.StatusUnauthorized {
		call.Reject()
		if err := token.reject(); err != nil {
			resp.Body.Close()
			return nil, err
		}
	}
	resp.Request = req // out holds the secret
	return resp, nil
}

// drop removes a header in every spelling.
func drop(header http.Header, name string) {
	maps.DeleteFunc(header, func(given string, _ []string) bool { return strings.EqualFold(dashed(given), dashed(name)) })
}

// without returns a raw query less the parameters called name, and otherwise as it was.
func without(query, name string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		return strings.EqualFold(keyOf(pair), name)
	}), "&")
}

func joinQuery(query string, more url.Values) string {
	if query == "" || len(more) == 0 {
		return query + more.Encode()
	}
	return query + "&" + more.Encode()
}

// exchange sends req, which it may change, to the host in its URL.
func (a *api) exchange(req *http.Request) (*http.Response, error) {
	req.Host = ""
	req.Header.Set("Accept-Encoding", "gzip")
	if req.Header.Get("Range") != "" { // a part of a gzip stream cannot be opened
		req.Header.Set("Accept-Encoding", "identity")
	}
	resp, err := a.transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	resp.Header.Del("Set-Cookie") // a session is as good as the secret
	resp.Header.Del("Set-Cookie2")
	return resp, nil
}

// decompress opens the body, so that the sanitizer sees what a reader would.
func decompress(resp *http.Response) (err error) {
	var plain io.Reader
	sent := strings.Join(resp.Header.Values("Content-Encoding"), ",") // quoted as it is, or it could not be masked
	switch encoding := strings.ToLower(sent); {
	case encoding == "" || encoding == "identity" || resp.ContentLength == 0 || resp.Request.Method == http.MethodHead:
		return nil
	case encoding == "gzip" || encoding == "x-gzip":
		plain, err = gzip.NewReader(resp.Body)
	case encoding == "deflate":
		plain, err = zlib.NewReader(resp.Body)
	default:
		return fmt.Errorf("its body has the encoding %q, which cannot be checked for secrets", sent)
	}
	switch {
	case errors.Is(err, io.EOF): // an empty body
		return nil
	case err != nil:
		return fmt.Errorf("its body cannot be decompressed: %w", err)
	}
	resp.Body = readCloser{plain, resp.Body}
	resp.Header.Del("Content-Encoding")
	resp.Header.Del("Content-Length")
	resp.ContentLength, resp.Uncompressed = -1, true
	return nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

// target names a request in the audit log.
func (a *api) target(method string, u *url.URL) string {
	place := u.RequestURI()
	if u.Host != a.BaseURL.URL().Host {
		place = u.Scheme + "://" + u.Host + place
	}
	return a.name + " " + method + " " + place
}
