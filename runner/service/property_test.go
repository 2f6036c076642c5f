package service_test

import (
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"

	"github.com/tongs/tongs/runner/service"
)

var (
	pathParameter = regexp.MustCompile(`;[^/]*`)
	// guarded is what the routes of guardedService mean, said another way.
	guarded = regexp.MustCompile(`^/v1/(open(/.*)?|x/[^/]+/y)$`)
)

func guardedService(t testing.TB) service.Service {
	return decode(t, base+`allow = ["GET /open/**", "GET /x/*/y"]`)
}

// checkAdmitted fails if target is admitted, yet a server could take it for another
// host or route. The servers differ in how often they decode and in where they cut.
func checkAdmitted(t rapid.TB, s service.Service, target string) {
	u, err := s.URL(target)
	if err != nil {
		return
	}
	if _, err := s.Admit("GET", u); err != nil {
		return
	}
	sent, err := url.Parse(u.String())
	if err != nil || sent.Scheme != "https" || !strings.EqualFold(sent.Hostname(), "api.example.com") || sent.User != nil {
		t.Fatalf("%q is admitted, and goes to %s (%v)", target, u, err)
	}
	if strings.ContainsFunc(u.RequestURI(), func(c rune) bool { return c <= ' ' || c > '~' }) {
		t.Fatalf("%q is admitted, and breaks the request line: %q", target, u.RequestURI())
	}
	for seen := sent.Path; ; {
		slashed := strings.ReplaceAll(seen, `\`, "/")
		cut, _, _ := strings.Cut(strings.ReplaceAll(slashed, "#", "?"), "?")
		for _, reading := range []string{seen, slashed, cut, pathParameter.ReplaceAllString(slashed, "")} {
			if resolved := path.Clean(reading); !guarded.MatchString(strings.ReplaceAll(resolved, "\n", " ")) {
				t.Fatalf("%q is admitted, and may be read as %q", target, resolved)
			}
		}
		next, err := url.PathUnescape(seen)
		if err != nil || next == seen {
			return
		}
		seen = next
	}
}

func TestAdmittedStaysOnItsRoute(t *testing.T) {
	s := guardedService(t)
	piece := rapid.SampledFrom([]string{
		"a", "a", "y", "/", "/", ".", "..", "%2e", "%252e", "%2f", "%252F", `\`, "%5c", ";", "%3b", "%3f", "%23", "%25", "2e", " ", "é",
	})
	proptest.Check(t, func(t *rapid.T) {
		for _, pieces := range rapid.SliceOfN(rapid.SliceOfN(piece, 0, 5), 20, 20).Draw(t, "pieces") {
			middle := strings.Join(pieces, "")
			checkAdmitted(t, s, "/open/"+middle)
			checkAdmitted(t, s, "/x/"+middle+"/y")
		}
	})
}

func TestOrdinaryTargetsPassUnchanged(t *testing.T) {
	s := guardedService(t)
	proptest.Check(t, func(t *rapid.T) {
		target := rapid.StringMatching(`/open(/\.?[a-z@:]([a-z0-9.~_-]|%2[Ff]a|%20)*){0,4}/?(\?[!$-~]*)?`).Draw(t, "target")
		u, err := s.URL(target)
		if err != nil || u.RequestURI() != "/v1"+target {
			t.Fatalf("got %v, %v", u, err)
		}
		if err := admit(s, "GET", u.String()); err != nil {
			t.Fatal(err)
		}
	})
}

func TestRoutesAgreeWithRegexp(t *testing.T) {
	toRegexp := strings.NewReplacer("/**", "(/[^/]+)*", "*", "[^/]*")
	proptest.Check(t, func(rt *rapid.T) {
		pattern := rapid.StringMatching(`(/(\*\*|a|b|\*|a\*|\*b|\*a\*)){1,4}`).Draw(rt, "pattern")
		s, oracle := allowing(t, "GET "+pattern), regexp.MustCompile("^"+toRegexp.Replace(pattern)+"$")
		for _, target := range rapid.SliceOfN(rapid.StringMatching(`(/[ab]{1,3}){0,5}`), 10, 10).Draw(rt, "targets") {
			if err := admit(s, "GET", target); (err == nil) != oracle.MatchString(target) {
				rt.Fatalf("%q: got %v", target, err)
			}
		}
	})
}

func FuzzAdmit(f *testing.F) {
	for _, dots := range dotSegments {
		f.Add("/open/" + dots + "/admin")
	}
	for _, target := range []string{"open/a%2Fb?q=1", "/x/1/y", "/x/1%2F2/y", "//other.example", "https://api.example.com:443/v1/open"} {
		f.Add(target)
	}
	s := guardedService(f)
	f.Fuzz(func(t *testing.T, target string) { checkAdmitted(t, s, target) })
}
