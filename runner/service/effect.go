package service

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/tongs/tongs/audit/flow"
)

// unescapeForm is lenient, as servers are: a bad escape spoils only itself.
func unescapeForm(form string) string {
	return escapeSequence().ReplaceAllStringFunc(strings.ReplaceAll(form, "+", " "), unescape)
}

// A Rule is the gate's policy for some routes of a service, and marks fields of their replies.
type Rule struct {
	Match []Route `toml:"match"`
	// When narrows the rule to the requests that meet one of these conditions on a field of the
	// query, headers or body: "name", "name=value" or "name!=value". With "?name", the body does not count.
	// "name=@default" is met unless the field names a branch other than the repository's default
	// one, and "@default" if the path ends in that. Such a rule can only raise the effect.
	When []string `toml:"when,omitempty"`
	// Except are values with which a field meets no condition.
	Except []string `toml:"except,omitempty"`
	flow.Policy
	// Secrets are hidden from a model, and Public fields are shown, whatever their names suggest.
	Secrets Fields `toml:"secrets,omitempty"`
	Public  Fields `toml:"public,omitempty"`
}

// Evidence is what can be learned of a request beside its method and URL. Its functions are called
// only for GraphQL and for a rule with conditions. What they cannot tell, or a nil one, is taken for the worst.
type Evidence struct {
	Header http.Header
	// Body returns "" for one that cannot be read.
	Body func() string
	// DefaultBranch returns that of the repository at a URL of the service, or "".
	DefaultBranch func(repository *url.URL) string
}

// Classify returns the policy for a request that [Service.Admit] has let through,
// with its effect always set.
//
// Every rule that matches adds what it accepts and clears. The first that has an
// effect decides it; else the service does, and else the method. A DELETE is
// critical unless a rule says otherwise, and so is a git push that has not been read.
func (s Service) Classify(method string, u *url.URL, known Evidence) flow.Policy {
	return s.classify(method, u, known, 0)
}

// ClassifyGit is Classify for a POST in git's protocol, whose body gives it an effect.
func (s Service) ClassifyGit(u *url.URL, effect flow.Effect) flow.Policy {
	return s.classify(http.MethodPost, u, Evidence{}, effect)
}

var gitPush = Route{method: http.MethodPost, segments: []string{"**", "git-receive-pack"}}

func (s Service) classify(method string, u *url.URL, known Evidence, byProtocol flow.Effect) flow.Policy {
	method = strings.ToUpper(cmp.Or(method, http.MethodGet))
	e, _ := endpointOf(u)
	whole, _ := splitPath(u.EscapedPath())
	host, rest, found := s.find(e, whole)
	if !found {
		return flow.Policy{Effect: flow.Critical}
	}

	p := s.Policy
	var decided, atLeast flow.Effect
	isGraphQL := s.GraphQL != nil && s.GraphQL.serves(whole)
	q := newInquiry(method, u, rest, known, isGraphQL)
	for _, rule := range s.Routes {
		switch {
		case len(rule.When) == 0 && rule.matches(method, rest):
			p.Trusted, p.Accepts, p.Cleared = p.Trusted || rule.Trusted, p.Accepts.Union(rule.Accepts), p.Cleared.Union(rule.Cleared)
			decided = cmp.Or(decided, rule.Effect)
		case decided == 0 && rule.Effect > flow.Read && rule.mayMatch(method, q.spellings) && q.mayMeet(rule):
			atLeast = max(atLeast, rule.Effect)
		}
	}
	reads := method == http.MethodGet || method == http.MethodHead
	switch {
	case decided != 0:
		p.Effect = decided
	case byProtocol != 0:
		p.Effect = max(p.Effect, byProtocol)
	case method == http.MethodDelete || gitPush.resembles(method, q.spellings):
		p.Effect = flow.Critical
	case isGraphQL:
		p.Effect = max(p.Effect, s.GraphQL.effect(method, u, q.Body()))
	case reads && host.SigV4 != nil && q.namesAction():
		p.Effect = cmp.Or(p.Effect, flow.Write)
	case reads, host.SigV4 != nil && q.readsTable(host.SigV4.Service):
		p.Effect = cmp.Or(p.Effect, flow.Read)
	default:
		p.Effect = cmp.Or(p.Effect, flow.Write)
	}
	p.Effect = max(p.Effect, atLeast)
	return p
}

func (r Rule) matches(method string, path []string) bool {
	return slices.ContainsFunc(r.Match, func(route Route) bool { return route.admits(method, path) })
}

func (r Rule) mayMatch(method string, readings [][]string) bool {
	return slices.ContainsFunc(r.Match, func(route Route) bool { return route.resembles(method, readings) })
}

// resembles reports whether some server might take a request for r. It is as lax as
// admits is strict, so that no spelling of a path escapes a rule that restricts it.
func (r Route) resembles(method string, readings [][]string) bool {
	if !r.hasMethod(method) {
		return false
	}
	pattern := strings.Split(strings.ToLower(strings.Join(r.segments, "/")), "/")
	pattern = slices.DeleteFunc(pattern, func(s string) bool { return s == "" })
	return slices.ContainsFunc(readings, func(reading []string) bool { return match(pattern, reading, "**", glob) })
}

// readings returns what servers make of a path: in lower case, with and without
// cuts at escaped slashes, less ;parameters and empty segments, and with and
// without a format such as .json.
func readings(segments []string) (all [][]string) {
	for _, segments := range [][]string{segments, beforeQuery(segments)} {
		var kept, cut []string
		for _, segment := range segments {
			plain, _ := unfold(segment)
			plain = strings.ToLower(plain)
			kept, cut = append(kept, plain), append(cut, strings.Split(plain, "/")...)
		}
		for _, reading := range [][]string{kept, cut} {
			for i, segment := range reading {
				segment, _, _ = strings.Cut(segment, ";")
				reading[i] = strings.TrimRight(segment, ". ")
			}
			reading = slices.DeleteFunc(reading, func(s string) bool { return s == "" })
			if all = append(all, reading); len(reading) > 0 {
				last := reading[len(reading)-1]
				all = append(all, append(slices.Clone(reading[:len(reading)-1]), strings.TrimSuffix(last, path.Ext(last))))
			}
		}
	}
	return all
}

func (s Service) validateRules() error {
	for i, rule := range s.Routes {
		if len(rule.Match) == 0 || slices.ContainsFunc(rule.Match, func(r Route) bool { return r.method == "" }) {
			return fmt.Errorf(`routes, entry %d: it needs routes to match, such as match = ["POST /search"]`, i+1)
		}
		if err := cmp.Or(rule.Validate(), rule.validateFields()); err != nil {
			return fmt.Errorf("routes, entry %d: %w", i+1, err)
		}
	}
	if s.Effect == flow.Local || slices.ContainsFunc(s.Routes, func(r Rule) bool { return r.Effect == flow.Local }) {
		return errors.New(`a call to a service leaves the machine, so its effect cannot be "local"`)
	}
	if s.GraphQL != nil && !strings.HasPrefix(s.GraphQL.Path, "/") {
		return errors.New(`graphql: path is the endpoint's whole path, such as "/graphql"`)
	}
	return s.Policy.Validate()
}
