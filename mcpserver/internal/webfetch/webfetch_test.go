package webfetch

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

// public is only ever handed to a rig's dialer.
const public = "93.184.216.34"

// A rig is a client whose every connection goes to one server of its own, and whose
// names never reach a resolver.
type rig struct {
	*Client
	t       *testing.T
	answers []string // to any look-up
	dialed  []string
}

func newRig(t *testing.T, handler http.HandlerFunc, allowPrivate ...string) *rig {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c, err := New(nil, allowPrivate)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{Client: c, t: t, answers: []string{public}}
	c.lookup = func(context.Context, string, string) (addrs []netip.Addr, _ error) {
		for _, answer := range r.answers {
			addrs = append(addrs, netip.MustParseAddr(answer))
		}
		return addrs, nil
	}
	c.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		r.dialed = append(r.dialed, address)
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}
	return r
}

func (r *rig) fetch(url string) (Page, error) {
	target, err := r.Check(url)
	if err != nil {
		return Page{}, err
	}
	return r.Fetch(r.t.Context(), target)
}

func hello(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }

var notPublic = strings.Fields(`0.0.0.0 127.0.0.1 127.9.9.9 10.1.1.1 172.31.0.1 192.168.1.1 169.254.1.1 100.64.0.1 198.18.0.1
	224.0.0.1 255.255.255.255 :: ::1 ::ffff:127.0.0.1 ::ffff:a00:1 ::127.0.0.1 64:ff9b::7f00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1
	fc00::1 fd00::1 fe80::1 fec0::1 ff02::1`)

func TestNoSpellingOfAPrivateAddressIsDialed(t *testing.T) {
	r := newRig(t, hello)
	hosts := strings.Fields(`localhost LOCALHOST. a.localhost intranet 2130706433 127.1 0x7f.0.0.1 0X7F000001 0177.0.0.1 127.0.0.1.
		１２７。０。０。１ %31%32%37.0.0.1 [fe80::1%25eth0] [2606:2800::1%25eth0] example.com@127.0.0.1 example.com\@127.0.0.1`)
	for _, addr := range notPublic {
		hosts = append(hosts, net.JoinHostPort(addr, "80"))
	}
	for _, host := range hosts {
		if _, err := r.fetch("http://" + host + "/"); err == nil {
			t.Errorf("%s was fetched", host)
		}
	}
	for _, addr := range notPublic {
		r.answers = []string{public, addr}
		if _, err := r.fetch("http://example.com/"); !errors.Is(err, errNotPublic) {
			t.Errorf("a name for %s: %v", addr, err)
		}
	}
	for _, url := range []string{"", "example.com", "file:///a", "ftp://example.com", "http://example.com:0", "http://example.com/" + strings.Repeat("a", maxURL)} {
		if _, err := r.fetch(url); err == nil {
			t.Errorf("%.40s was fetched", url)
		}
	}
	if len(r.dialed) > 0 {
		t.Errorf("dialed %q", r.dialed)
	}
}

func TestOnlyTheCheckedAddressIsDialed(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://proxy.example.com:3128")
	r := newRig(t, func(w http.ResponseWriter, req *http.Request) { fmt.Fprint(w, req.Host, req.RequestURI) })
	page, err := r.fetch(" HTTP://Bücher.example:80/a b?q=c d#part ")
	if want := "xn--bcher-kva.example/a%20b?q=c%20d"; err != nil || page.Text != want || !slices.Equal(r.dialed, []string{public + ":80"}) {
		t.Errorf("got %+v, %v from %q", page, err, r.dialed)
	}
}

func TestAPrivateOriginIsOpenedExactly(t *testing.T) {
	r := newRig(t, hello, "http://Wiki:8080/", "http://10.0.0.1")
	r.answers = []string{"10.0.0.2"}
	for url, want := range map[string]bool{
		"http://wiki:8080/a": true, "http://10.0.0.1:80": true,
		"http://wiki/": false, "https://wiki:8080": false, "http://10.0.0.2:8080": false, "http://a.wiki:8080": false,
	} {
		if _, err := r.fetch(url); (err == nil) != want || !want && !errors.Is(err, errNotPublic) {
			t.Errorf("%s: %v", url, err)
		}
	}
	for _, entry := range []string{"", "wiki:8080", "http://wiki/a", "http://*.example.com", "http://wiki?a"} {
		if _, err := New(nil, []string{entry}); err == nil {
			t.Errorf("%q passed for an origin", entry)
		}
	}
}

func TestRedirects(t *testing.T) {

	r := newRig(t, func(w http.ResponseWriter, req *http.Request) {
		switch to := req.FormValue("to"); {
		case req.URL.Path == "/loop":
			http.Redirect(w, req, "/loop", http.StatusFound)
		case to != "":
			w.Header().Set("Location", to)
			w.WriteHeader(http.StatusFound)
		default:
			hello(w, req)
		}
	})
	for to, want := range map[string]string{
		"/next":                     "{http://example.com/next 200 hello false } <nil>",
		"//other.example/a":         "302  false http://other.example/a} <nil>",
		"http://example.com:81/":    "302  false http://example.com:81/} <nil>",
		"http://127.0.0.1/":         "its redirect is refused: 127.0.0.1 is not a public",
		"file:///a":                 "its redirect is refused",
		"/loop":                     "more than 5 times",
		"https://example.com/plain": "tls", // it is followed, and the server speaks none
	} {
		if got := fmt.Sprint(r.fetch("http://example.com/?to=" + to)); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", to, got)
		}
	}

	lookup := r.lookup
	r.lookup = func(ctx context.Context, network, host string) ([]netip.Addr, error) {
		defer func() { r.answers = []string{"10.0.0.1"} }()
		return lookup(ctx, network, host)
	}
	if _, err := r.fetch("http://example.com/?to=/next"); !errors.Is(err, errNotPublic) {
		t.Errorf("a name that turned private: %v", err)
	}
}

func TestDocumentationHosts(t *testing.T) {
	builtIn, _ := New(nil, nil)
	own, _ := New([]string{"Docs.Example.com"}, nil)
	none, _ := New([]string{}, nil)
	for url, want := range map[string]*Client{
		"https://go.dev/doc": builtIn, "https://GO.dev.:443": builtIn, "https://docs.example.com": own,
		"http://go.dev": nil, "https://go.dev:8443": nil, "https://pkg.go.dev": nil, "https://go.dev.example.com": nil,
	} {
		for _, c := range []*Client{builtIn, own, none} {
			if target, err := c.Check(url); err != nil || c.IsDocs(target) != (c == want) {
				t.Errorf("%s: %v, %v", url, c.IsDocs(target), err)
			}
		}
	}
	for _, entry := range []string{"", "https://example.com", "*.example.com", "example.com/a"} {
		if _, err := New([]string{entry}, nil); err == nil {
			t.Errorf("%q passed for a host", entry)
		}
	}
}

func serve(t *testing.T, contentType, body string) (Page, error) {
	return newRig(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"], w.Header()["Content-Encoding"] = []string{contentType}, []string{"gzip"}
		zipped := gzip.NewWriter(w)
		_, _ = io.WriteString(zipped, body)
		_ = zipped.Close()
	}).fetch("http://example.com/docs/")
}

func TestReadableText(t *testing.T) {
	late := strings.Repeat(" ", 2000) + `"é"`
	for _, c := range []struct{ contentType, body, want string }{
		{"text/html", `<title>t</title><nav>menu</nav><h1>Use</h1><script>x</script><p>a_b &amp; <a href="../c">c</a><pre>x &lt; 1</pre>`,
			"# Use\n\na_b & [c](http://example.com/c)\n\n```\nx < 1\n```"},
		{"text/html", `<table><tr><th>a<th>b<tr><td colspan=999999999>1<td>2</table>`, "a | b |\n\n1 | 2 |"},
		{"", "<!DOCTYPE html><b>a</b>", "**a**"},
		{"TEXT/HTML; charset=ISO-8859-1", "caf\xe9", "café"},
		{"text/html", "<meta charset=shift_jis>\x93\xfa", "日"},
		{"text/plain", "\xff\xfeh\x00i\x00", "hi"},
		{"text/plain", "\uFEFF<b>a</b>", "<b>a</b>"},
		{"application/json", late, late},
		{"text/html", late, `"é"`},
		{"text/html", "", ""},
	} {
		if page, err := serve(t, c.contentType, c.body); err != nil || page.Text != c.want {
			t.Errorf("%.60q: got %q, %v", c.body, page.Text, err)
		}
	}
}

func TestPagesAreBounded(t *testing.T) {
	if _, err := serve(t, "image/png", "\x89PNG\x00"); err == nil || !strings.Contains(err.Error(), "not text") {
		t.Errorf("an image: %v", err)
	}
	if _, err := serve(t, "text/plain", strings.Repeat("a", maxBody+1)); err == nil || !strings.Contains(err.Error(), "8 MiB") {
		t.Errorf("a large page: %v", err)
	}
	page, err := serve(t, "text/html", strings.Repeat("<blockquote>", 400)+strings.Repeat("<p>some words</p>", 20_000))
	if err != nil || !page.Cut || len(page.Text) > 4*maxConverted {
		t.Errorf("a deep page: %d bytes, %v", len(page.Text), err)
	}
}
