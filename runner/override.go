package runner

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/lazy"
	"github.com/tongs/tongs/runner/internal/byterange"
	"github.com/tongs/tongs/runner/internal/wsframe"
	"github.com/tongs/tongs/runner/service"
)

var (
	// rerouting are headers by which servers take a request for one with another
	// method, host or path than was checked.
	rerouting = []string{
		"Host", "Forwarded", "X-Forwarded-*", "X-Host", "X-Original-*", "X-Rewrite-Url",
		"X-Http-*-Override", "X-Http-Method", "X-Method-Override", "Upgrade", "Proxy-*",
	}

	// reserved are headers with which an agent could act as someone else, have a
	// proxy drop the credential, fetch a secret in slices too small to be recognised, or open a socket.
	reserved = []string{"Authorization", "Cookie", "Connection", "Range", "Upgrade"}

	// methodParameter matches the parameters that change the method. PHP reads a
	// dot in a name as an underscore, and drops spaces before it.
	methodParameter = lazy.Regexp(`(?i)^ *([_.]method|_httpmethod|x-http-method-override)($|[\[\x00])`)
	methodPart      = lazy.Regexp(`(?i)[:;]\s*name\s*=\s*["']? *[_.]method\b`)

	errSetsMethod = refuse("a field such as _method cannot be set; give the method itself")

	headerName = lazy.Regexp("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")
)

// checkRerouting refuses, for any caller, what would undo the check of a route.
func checkRerouting(req *http.Request) error {
	if slices.Contains([]string{http.MethodTrace, "TRACK", http.MethodConnect}, strings.ToUpper(req.Method)) {
		return refuse("the method %s is never sent", req.Method)
	}
	for name := range req.Header {
		if matchesAny(rerouting, dashed(name)) && (name != "Upgrade" || !wsframe.IsHandshake(req)) {
			return refuse("the header %s cannot be set", name)
		}
	}
	if formSetsMethod(req.URL.RawQuery) {
		return refuse("a parameter such as _method cannot be set; give the method itself")
	}
	return nil
}

// checkOverrides refuses what a host's own code may send, but an agent may not.
func checkOverrides(req *http.Request, host service.Host, body string) error {
	if host.SigV4 != nil {
		if err := checkSignature(req); err != nil {
			return err
		}
	}
	for name, values := range req.Header {
		taken := matchesAny(reserved, dashed(name)) || byterange.IsVendors(name, values)
		for own := range host.Headers {
			taken = taken || strings.EqualFold(dashed(own), dashed(name))
		}
		if taken {
			return refuse("the header %s cannot be set; Tongs adds the credential itself, and returns whole bodies", name)
		}
		if strings.EqualFold(dashed(name), "Content-Type") && bodySetsMethod(req.Header.Get(name), body) {
			return errSetsMethod
		}
	}
	return nil
}

func bodySetsMethod(kind, body string) bool {
	contentType := strings.ToLower(kind)
	if strings.Contains(contentType, "json") {
		var fields map[string]json.RawMessage
		_ = json.Unmarshal([]byte(body), &fields) // anything but an object has no fields
		for name := range fields {
			if methodParameter().MatchString(name) {
				return true
			}
		}
	}
	if strings.Contains(contentType, "multipart") {
		if _, err := io.WriteString(newPartFinder(kind), body); err != nil {
			return true
		}
	}
	return strings.Contains(contentType, "urlencoded") && formSetsMethod(body)
}

// formSetsMethod also splits at semicolons, as some servers do.
func formSetsMethod(form string) bool {
	for pair := range strings.FieldsFuncSeq(form, func(c rune) bool { return c == '&' || c == ';' }) {
		if methodParameter().MatchString(keyOf(pair)) {
			return true
		}
	}
	return false
}

// keyOf returns the name in a form's name=value.
func keyOf(pair string) string {
	key, _, _ := strings.Cut(pair, "=")
	if plain, err := url.QueryUnescape(key); err == nil {
		return plain
	}
	return key
}

// dashed spells a header's name as servers that go through CGI variables read it.
func dashed(name string) string { return strings.ReplaceAll(name, "_", "-") }

func isHeader(name, value string) bool {
	return headerName().MatchString(name) && !strings.ContainsFunc(value, func(c rune) bool { return c < ' ' && c != '\t' || c == 0x7f })
}

// maxChecked bounds a body that is held in memory to be checked.
const maxChecked = 32 << 20

// hasFields matches the content types in which frameworks look for _method.
var hasFields = lazy.Regexp(`(?i)urlencoded|multipart|json`)

// checkBody refuses a POST whose fields would turn it into a method that the routes do not allow, or
// that the gate has not judged. It may replace req.Body. For an upload that it cannot hold, it returns
// what must inspect that on its way.
func (a *api) checkBody(req *http.Request) (inspect func(io.Reader) error, _ error) {
	kind := cmp.Or(strings.Join(req.Header.Values("Content-Type"), ","), formType) // as Rack takes it
	if !strings.EqualFold(req.Method, http.MethodPost) || req.Body == nil || req.Body == http.NoBody || !hasFields().MatchString(kind) ||
		a.Allow == nil && CallerOf(req.Context()).Gate == nil {
		return nil, nil
	}
	encoding := strings.Join(req.Header.Values("Content-Encoding"), ",")
	if a.Allow == nil && !strings.Contains(strings.ToLower(kind), "urlencoded") && (encoding != "" || req.ContentLength <= 0 || req.ContentLength > maxChecked) {
		return a.methodSearch(kind, strings.ToLower(encoding))
	}
	if encoding != "" {
		return nil, refuse("service %s has routes, so a form or JSON is checked and cannot be compressed", a.name)
	}
	tooLong := refuse("service %s has routes, so a form or JSON is checked and may be at most %d MiB", a.name, maxChecked>>20)
	if req.ContentLength > maxChecked {
		return nil, tooLong
	}
	body, err := io.ReadAll(io.LimitReader(req.Body, maxChecked+1))
	switch {
	case err != nil:
		return nil, err
	case len(body) > maxChecked:
		return nil, tooLong
	case bodySetsMethod(kind, string(body)):
		return nil, errSetsMethod
	}
	req.Body = readCloser{bytes.NewReader(body), req.Body}
	return nil, nil
}
