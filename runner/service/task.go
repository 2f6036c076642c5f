package service

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/party"
)

// A Task is a kind of work that one approval covers on one target, such as a repository.
type Task struct {
	// Name is how a question words it, such as "commenting on issues".
	Name string `toml:"name"`
	// Match lists its routes. In each, the first run of segments with a * names the target.
	Match []Route `toml:"match,omitempty"`
	// Mutations lists its GraphQL mutations. As those name their objects by opaque ids, they
	// count only from gh, and their target is what it has last asked about.
	Mutations []string `toml:"mutations,omitempty"`
}

// A Request is one that [Service.Admit] has let through.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	Body   string
	// About is the repository that a GraphQL mutation is known to act on, if any.
	About string
}

// TaskOf words the requests that an approval of r for the task covers, less the service's name:
// a [Task] on its target, or else the same method and route with the same parties and places.
func (s Service) TaskOf(r Request) string {
	e, _ := endpointOf(r.URL)
	whole, _ := splitPath(r.URL.EscapedPath())
	host, rest, _ := s.find(e, whole)
	var parties party.Set
	for name, values := range r.Header {
		if name != "User-Agent" && name != "Referer" {
			parties.Add(name, strings.Join(values, ", "))
		}
	}
	addForm(&parties, r.URL.RawQuery)
	var mutations []string
	isGraphQL := s.GraphQL != nil && s.GraphQL.serves(whole)
	if isGraphQL {
		mutations, isGraphQL = addOperation(&parties, r.Body)
	}
	for _, t := range s.Tasks {
		if len(mutations) > 0 && r.About != "" && len(slices.DeleteFunc(slices.Clone(mutations), t.hasMutation)) == 0 {
			return t.Name + " in " + r.About
		}
		for _, route := range t.Match {
			if route.admits(r.Method, rest) {
				return t.Name + " in " + route.target(rest)
			}
		}
	}
	unread := ""
	if !isGraphQL && r.Body != "" && !addBody(&parties, r.Header.Get("Content-Type"), r.Body) {
		parties.AddText(r.Body)
		unread = ", with a body whose fields Tongs cannot read"
	}
	place := party.Route(r.URL.EscapedPath())
	if host.BaseURL.endpoint != s.BaseURL.endpoint {
		place = e.hostPort() + place
	}
	return strings.Join(append([]string{r.Method, place}, mutations...), " ") + parties.String() + unread
}

func (t Task) hasMutation(name string) bool { return slices.Contains(t.Mutations, name) }

// wildcards returns the bounds of the route's first run of segments with a *.
func (r Route) wildcards() (from, to int) {
	isWild := func(segment string) bool { return strings.Contains(segment, "*") }
	from = max(0, slices.IndexFunc(r.segments, isWild))
	for to = from; to < len(r.segments) && isWild(r.segments[to]); {
		to++
	}
	return from, to
}

// target returns the segments of an admitted path that the route's first run of wildcards stands for.
func (r Route) target(path []string) string {
	from, to := r.wildcards()
	if slices.Contains(r.segments[from:to], "**") {
		to += len(path) - len(r.segments)
	}
	return targetName(path[from:to]...)
}

// targetName spells a repository alike in git's URLs and in an API's.
func targetName(segments ...string) string {
	name := strings.TrimSuffix(strings.ToLower(strings.Join(segments, "/")), ".git")
	return strings.ReplaceAll(url.PathEscape(name), "%2F", "/")
}

func (t Task) validate() error {
	if t.Name == "" || slices.ContainsFunc(t.Match, func(r Route) bool { return !strings.Contains(r.path, "*") || strings.Count(r.path, "**") > 1 }) {
		return errors.New(`it needs a name, and each route a * for the target and at most one **, as in "POST /boards/*/cards"`)
	}
	return nil
}

func addForm(parties *party.Set, form string) {
	for pair := range strings.FieldsFuncSeq(form, func(c rune) bool { return c == '&' || c == ';' }) {
		name, value, _ := strings.Cut(pair, "=")
		parties.Add(unescapeForm(name), unescapeForm(value))
	}
}

// addBody reads a body in each way that a server may, and reports whether it has found its fields.
func addBody(parties *party.Set, contentType, body string) bool {
	kind, parameters, _ := mime.ParseMediaType(contentType)
	isForm := strings.Contains(kind, "urlencoded") || plainForm().MatchString(body)
	if isForm {
		addForm(parties, body)
	}
	if parties.AddJSON(body) || isForm {
		return true
	}
	if kind != "multipart/form-data" {
		return false
	}
	for parts := multipart.NewReader(strings.NewReader(body), parameters["boundary"]); ; {
		part, err := parts.NextPart()
		if err != nil {
			return errors.Is(err, io.EOF)
		}
		if value, _ := io.ReadAll(part); part.FileName() == "" { // the next part reports an error
			parties.Add(part.FormName(), string(value))
		}
	}
}

func (s Service) validateTasks() error {
	for i, t := range s.Tasks {
		if err := t.validate(); err != nil {
			return fmt.Errorf("tasks, entry %d: %w", i+1, err)
		}
	}
	return nil
}
