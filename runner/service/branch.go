package service

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

// atDefault is the value, in a rule's condition, that stands for a repository's default branch.
const atDefault = "@default"

// mayGoToDefault reports whether a request on one of routes may write to the default branch. The
// named field holds its branch, and a server takes the default one if that is missing. With no
// name, the path ends in the branch.
func (q *inquiry) mayGoToDefault(routes []Route, name string) bool {
	var branches []string
	if name == "" {
		for _, spelling := range q.spellings {
			branches = append(branches, strings.Join(spelling, "/"))
		}
	} else {
		inBody, ok := q.inBody()
		if !ok || !setsAtTop(q.Body(), name) {
			return true
		}
		branches = valuesOf(slices.Concat(q.inHead, inBody), name)
	}
	return slices.ContainsFunc(routes, func(r Route) bool {
		if !r.resembles(q.method, q.spellings) {
			return false
		}
		head := q.defaultBranch(r)
		return head == "" || slices.ContainsFunc(branches, func(branch string) bool { // also as refs/heads/main
			return strings.HasSuffix(strings.ToLower("/"+strings.TrimSpace(branch)), strings.ToLower("/"+head))
		})
	})
}

// setsAtTop reports whether a body has a text in the named field where a server is sure to find it.
func setsAtTop(body, name string) bool {
	var members map[string]any
	if json.Unmarshal([]byte(body), &members) == nil {
		text, _ := members[name].(string)
		return strings.TrimSpace(text) != ""
	}
	form, err := url.ParseQuery(body)
	return err == nil && !slices.ContainsFunc(form[name], func(text string) bool { return strings.TrimSpace(text) == "" }) && form.Has(name)
}

// defaultBranch asks about the repository that the route's first run of wildcards names. It
// returns "" if the server does not say, or the path is spelled so that it could mean another.
func (q *inquiry) defaultBranch(r Route) string {
	if q.DefaultBranch == nil || !r.admits(q.method, q.rest) {
		return ""
	}
	_, end := r.wildcards()
	for n := range len(q.rest) {
		if match(r.segments[:end], q.rest[:n], "**", matchSegment) && match(r.segments[end:], q.rest[n:], "**", matchSegment) {
			escaped := strings.Split(strings.TrimSuffix(q.url.EscapedPath(), "/"), "/")
			repository := &url.URL{Scheme: q.url.Scheme, Host: q.url.Host}
			_ = setPath(repository, strings.Join(escaped[:len(escaped)-len(q.rest)+n], "/")) // it is a part of a valid path
			return q.DefaultBranch(repository)
		}
	}
	return ""
}
