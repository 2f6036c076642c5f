// Package webfetch reads public web pages as text. It sends no credential and no
// cookie, uses no proxy, and reaches only the host that it was asked for.
package webfetch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"
)

const (
	timeout      = 30 * time.Second
	maxRedirects = 5
)

// defaultDocs are hosts on which a stranger can neither publish nor see who asks for
// what. That rules out forges, wikis, and sites that fetch a package when asked for its page.
var defaultDocs = strings.Fields(`
	developer.mozilla.org doc.rust-lang.org docs.aws.amazon.com docs.djangoproject.com docs.docker.com docs.github.com
	docs.oracle.com docs.python.org docs.ruby-lang.org git-scm.com go.dev kubernetes.io man7.org nodejs.org peps.python.org
	react.dev sqlite.org www.postgresql.org www.rfc-editor.org www.sqlite.org www.typescriptlang.org`)

// A Client fetches pages. It holds no connection.
type Client struct {
	docs    map[string]bool
	private map[origin]bool

	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

// New returns a Client. Docs, unless nil, replaces the built-in documentation hosts.
// AllowPrivate lists the origins that may have any address.
func New(docs, allowPrivate []string) (*Client, error) {
	c := &Client{
		docs: map[string]bool{}, private: map[origin]bool{},
		lookup: net.DefaultResolver.LookupNetIP, dial: (&net.Dialer{Timeout: dialTimeout}).DialContext,
	}
	if docs == nil {
		docs = defaultDocs
	}
	for i, text := range docs {
		host, err := parseHost(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("docs: entry %d is not one host alone, such as docs.example.com", i+1)
		}
		c.docs[host] = true
	}
	for i, text := range allowPrivate {
		t, err := parse(text)
		if err != nil || strings.Trim(t.url.RequestURI(), "/") != "" {
			return nil, fmt.Errorf("allow_private: entry %d is not one origin alone, such as http://wiki.internal:8080", i+1)
		}
		c.private[t.origin] = true
	}
	return c, nil
}

// Check reads a URL, and refuses one that is plainly not public. It sends nothing.
func (c *Client) Check(url string) (Target, error) {
	t, err := parse(url)
	if err == nil && !c.private[t.origin] && !mayBePublic(t.host) {
		return Target{}, fmt.Errorf("%s %w", t.host, errNotPublic)
	}
	return t, err
}

// IsDocs reports whether t is on a documentation host, and nobody on the way can read it.
func (c *Client) IsDocs(t Target) bool {
	return c.docs[t.host] && (t.origin == origin{"https", t.host, "443"} || c.private[t.origin])
}

// A Page is a server's answer, whatever its status.
type Page struct {
	// URL is where the answer came from.
	URL    string
	Status int
	Text   string
	// Cut tells that the page was too long to be converted whole.
	Cut bool
	// Redirect is where the server points, if that was not followed.
	Redirect string
}

// Fetch gets a page. It follows a redirect only to the same origin, or to its https:
// any other is a new destination, for the caller to have judged.
func (c *Client) Fetch(ctx context.Context, t Target) (Page, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the page did not arrive within %v", timeout))
	defer cancel()
	for range maxRedirects + 1 {
		page, next, err := c.get(ctx, t)
		if err != nil {
			return Page{}, fmt.Errorf("fetching from %s: %w", t.host, err)
		}
		if page.Redirect == "" || next.origin != t.origin && next.origin != (origin{"https", t.host, "443"}) {
			return page, nil
		}
		t = next
	}
	return Page{}, fmt.Errorf("%s redirected more than %d times", t.host, maxRedirects)
}

func (c *Client) get(ctx context.Context, t Target) (page Page, next Target, _ error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, t.String(), nil)
	if err != nil {
		return page, next, err
	}
	req.Header.Set("User-Agent", "Tongs")
	req.Header.Set("Accept", "text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5")
	transport := &http.Transport{
		DisableKeepAlives: true, MaxResponseHeaderBytes: 256 << 10,
		DialContext: func(context.Context, string, string) (net.Conn, error) { return c.connect(ctx, t.origin) },
	}
	defer transport.CloseIdleConnections()
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return page, next, err
	}
	defer resp.Body.Close()
	page = Page{URL: t.String(), Status: resp.StatusCode}
	location, err := resp.Location()
	if resp.StatusCode/100 != 3 || errors.Is(err, http.ErrNoLocation) {
		page.Text, page.Cut, err = readable(resp)
		return page, next, err
	}
	if err == nil {
		next, err = c.Check(location.String())
	}
	if err != nil {
		return page, next, fmt.Errorf("its redirect is refused: %w", err)
	}
	page.Redirect = next.String()
	return page, next, nil
}
