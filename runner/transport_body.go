package runner

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"regexp"
	"strings"
)

// maxChecked bounds a body that is held in memory to be checked.
const maxChecked = 32 << 20

// hasFields matches the content types in which frameworks look for _method.
var hasFields = regexp.MustCompile(`(?i)urlencoded|multipart|json`)

// checkBody refuses a POST whose fields would turn it into a method that the routes
// do not allow, or that the gate has not judged. It may replace req.Body.
func (a *api) checkBody(req *http.Request) error {
	kind := cmp.Or(strings.Join(req.Header.Values("Content-Type"), ","), formType) // as Rack takes it
	if !strings.EqualFold(req.Method, http.MethodPost) || req.Body == nil || req.Body == http.NoBody || !hasFields.MatchString(kind) {
		return nil
	}
	compressed := req.Header.Get("Content-Encoding") != ""
	// With no allow list, an upload that cannot be held and read is let through.
	upload := !strings.Contains(strings.ToLower(kind), "urlencoded") && (compressed || req.ContentLength <= 0 || req.ContentLength > maxChecked)
	if a.Allow == nil && (upload || CallerOf(req.Context()).Gate == nil) {
		return nil
	}
	if compressed {
		return refuse("service %s has routes, so a form or JSON is checked and cannot be compressed", a.name)
	}
	tooLong := refuse("service %s has routes, so a form or JSON is checked and may be at most %d MiB", a.name, maxChecked>>20)
	if req.ContentLength > maxChecked {
		return tooLong
	}
	body, err := io.ReadAll(io.LimitReader(req.Body, maxChecked+1))
	switch {
	case err != nil:
		return err
	case len(body) > maxChecked:
		return tooLong
	case bodySetsMethod(kind, string(body)):
		return refuse("a field such as _method cannot be set; give the method itself")
	}
	req.Body = readCloser{bytes.NewReader(body), req.Body}
	return nil
}
