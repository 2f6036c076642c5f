package webfetch

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"
)

// An address and the page at it are only parsed. Nothing is dialed.
func FuzzPage(f *testing.F) {
	f.Add(" HTTPS://Bücher.example.:443/a b?c d#e", "text/html", `<ul><li><a href="../x">a</a><table><tr><td>b</table><pre><code>c</pre>`)
	f.Add("http://[::ffff:192.0.2.1]:080/%2e", "text/plain; charset=utf-16le", "a\x00")
	f.Add("https://example.com", "", "<!doctype html><meta charset=latin1><h1>\xe9<img src=data:x><blockquote><ol start=9><li><b><!--")
	f.Add("http://a@0x7f.1", "application/pdf", "%PDF")
	f.Fuzz(func(t *testing.T, address, contentType, body string) {
		at := &url.URL{Scheme: "https", Host: "example.com"}
		if target, err := parse(address); err == nil {
			at = target.url
			if at.Hostname() != target.Host() || at.User != nil {
				t.Fatalf("%q is judged as %q", target, target.Host())
			}
			again, err := parse(target.String())
			if len(target.String()) <= maxURL && (err != nil || again.origin != target.origin) {
				t.Fatalf("%q has the origin %v, and then %v: %v", target, target.origin, again.origin, err)
			}
		}
		text, _, err := readable(&http.Response{
			Header: http.Header{"Content-Type": {contentType}}, Body: io.NopCloser(strings.NewReader(body)), Request: &http.Request{URL: at},
		})
		if err == nil && (!utf8.ValidString(text) || strings.Contains(text, "\x00") || len(text) > maxBody) {
			t.Fatalf("%.200q is not text within the limit", text)
		}
	})
}
