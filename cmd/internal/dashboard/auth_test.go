package dashboard

import (
	"io/fs"
	"net/http"
	"net/netip"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyLoopbackIsListenedOn(t *testing.T) {
	for listen, want := range map[string]string{
		"127.0.0.1:0": "127.0.0.1:0", "LocalHost:7400": "127.0.0.1:7400", "[::1]:7400": "[::1]:7400", "127.8.0.1:1": "127.8.0.1:1",
		"[::ffff:127.0.0.1]:7400": "127.0.0.1:7400",
	} {
		if got, err := loopback(listen); err != nil || got.String() != want {
			t.Errorf("%q: %v, %v; want %s", listen, got, err, want)
		}
	}
	for _, listen := range []string{
		"", ":7400", "7400", "0.0.0.0:7400", "[::]:7400", "192.0.2.1:7400", "[::ffff:192.0.2.1]:7400", "localhost", "127.0.0.1",
		"localhost.example.com:7400", "127.0.0.1.example.com:7400", "127.0.0.1:65536", "[::1%lo]:7400",
	} {
		if got, err := loopback(listen); err == nil || !strings.Contains(err.Error(), "only on loopback") {
			t.Errorf("%q: %v, %v", listen, got, err)
		}
	}
}

func TestLinkWorksOnce(t *testing.T) {
	r := newRig(t, "")
	replaced, link := r.Link(), r.Link()
	for _, step := range []struct {
		name, link string
		want       int
	}{
		{"without a token", r.auth.origin() + "/#enter=", http.StatusUnauthorized},
		{"replaced", replaced, http.StatusUnauthorized},
		{"cut", link[:len(link)-1], http.StatusUnauthorized},
		{"first use", link, http.StatusOK},
		{"second use", link, http.StatusUnauthorized},
	} {
		reply := enter(r.handler, step.link)
		if cookie := reply.Header().Get("Set-Cookie"); reply.Code != step.want || (cookie != "") != (step.want == http.StatusOK) {
			t.Errorf("%s: %d, with the cookie %q", step.name, reply.Code, cookie)
		}
	}
	r.get("/ui/activity") // a new link ends no visit
	contains(t, enter(r.handler, r.Link()).Header().Get("Set-Cookie"), "HttpOnly", "SameSite=Strict", "Path=/ui/")
}

func TestLinksAndVisitsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newAuthenticator(netip.MustParseAddrPort("127.0.0.1:7400"))
		if _, ok := d.redeem(""); ok {
			t.Error("the empty token got in before there was a link")
		}
		link := d.link()
		time.Sleep(linkLife)
		if got := enter(http.HandlerFunc(d.enter), link).Code; got != http.StatusUnauthorized {
			t.Errorf("an old link: %d", got)
		}
		pass := passOf(t, enter(http.HandlerFunc(d.enter), d.link()))
		inside := d.admitted(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		for _, want := range []int{http.StatusOK, http.StatusUnauthorized} {
			time.Sleep(loginLife - time.Second)
			if got := send(inside, http.MethodGet, d.origin(), pass, nil).Code; got != want {
				t.Errorf("got %d, want %d", got, want)
			}
		}
	})
}

// addresses returns every address under /ui/ that the pages use.
func addresses(t *testing.T) (all []string) {
	for _, tab := range tabs {
		all = append(all, "/ui/"+tab.Name)
	}
	must(t, fs.WalkDir(files, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		text, err := files.ReadFile(name)
		all = append(all, regexp.MustCompile(`/ui/[a-z/]+`).FindAllString(string(text), -1)...)
		return err
	}))
	if len(all) < 15 {
		t.Fatalf("found only %q", all)
	}
	return all
}

// The cookie alone is what a server on another loopback port can get, and what a forged request carries.
func TestContentTakesTheCookieAndTheKeyOfOneVisit(t *testing.T) {
	r := newRig(t, "")
	other := passOf(t, enter(r.handler, r.Link()))
	_, token, _ := strings.Cut(r.Link(), "=")
	cookie, key := r.pass.Get("Cookie"), r.pass.Get(keyHeader)
	_, value, _ := strings.Cut(cookie, "=")
	for name, header := range map[string]http.Header{
		"nothing":               {},
		"the cookie alone":      {"Cookie": {cookie}},
		"the key alone":         {keyHeader: {key}},
		"the cookie as the key": {"Cookie": {cookie}, keyHeader: {value}},
		"another visit's key":   {"Cookie": {cookie}, keyHeader: other[keyHeader]},
		"a link as the key":     {"Cookie": {cookie}, keyHeader: {token}},
	} {
		header.Set("Origin", r.auth.origin())
		for _, path := range addresses(t) {
			for _, method := range []string{http.MethodGet, http.MethodPost} {
				if got := send(r.handler, method, r.auth.origin()+path, header, nil).Code; got != http.StatusUnauthorized {
					t.Errorf("%s %s with %s: %d", method, path, name, got)
				}
			}
		}
	}
	r.pass.Set("Cookie", r.auth.cookieName+"=planted; "+cookie)
	r.get("/ui/activity")
}

func TestOtherHostsAreTurnedAway(t *testing.T) {
	r := newRig(t, "")
	_, port, _ := strings.Cut(r.auth.host, ":")
	for _, host := range []string{"rebound.example:" + port, "localhost:" + port, "127.0.0.1", "127.0.0.1.example:" + port} {
		for _, path := range []string{"/", "/static/app.js", "/ui/activity"} {
			if got := send(r.handler, http.MethodGet, "http://"+host+path, r.pass, nil).Code; got != http.StatusMisdirectedRequest {
				t.Errorf("%s%s: %d", host, path, got)
			}
		}
	}
}

func TestOtherOriginsAreTurnedAway(t *testing.T) {
	r := newRig(t, "")
	for _, origin := range []string{"", "null", "http://other.example", "http://127.0.0.1:1", "https://" + r.auth.host, r.auth.origin() + "0"} {
		header := r.pass.Clone()
		header.Set("Origin", origin)
		for _, path := range append(addresses(t), "/enter") {
			for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodOptions} {
				if origin == "" && method == http.MethodGet { // as a page's own reads are sent
					continue
				}
				reply := send(r.handler, method, r.auth.origin()+path, header, nil)
				if reply.Code != http.StatusForbidden || reply.Header().Get("Access-Control-Allow-Origin") != "" {
					t.Errorf("%s %s from %q: %d %v", method, path, origin, reply.Code, reply.Header())
				}
			}
		}
	}
}

func TestGetChangesNothing(t *testing.T) {
	r := newRig(t, ownService)
	for _, path := range []string{"/ui/services/remove?name=own", "/ui/services/add", "/ui/services/rotate", "/ui/approvals/answer", "/enter"} {
		if got := send(r.handler, http.MethodGet, r.auth.origin()+path, r.pass, nil).Code; got != http.StatusMethodNotAllowed {
			t.Errorf("%s: %d", path, got)
		}
	}
}

func TestEveryResponseHasTheStrictPolicy(t *testing.T) {
	r := newRig(t, "")
	for _, address := range []string{"/", "/static/app.js", "/static/icon.svg", "/static/none.js", "/ui/scan", "/missing", "0/"} {
		for _, header := range []http.Header{{}, r.pass} {
			got := send(r.handler, http.MethodGet, r.auth.origin()+address, header, nil).Header()
			csp := got.Get("Content-Security-Policy")
			contains(t, csp, "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "form-action 'none'", "base-uri 'none'")
			lacks(t, csp, "unsafe", "*", "data:", "http")
			contains(t, got.Get("X-Content-Type-Options"), "nosniff")
		}
	}
	contains(t, send(r.handler, http.MethodGet, r.auth.origin()+"/ui/services", r.pass, nil).Header().Get("Cache-Control"), "no-store")
}

func TestShellsHoldNoContentAndNoOutsideAsset(t *testing.T) {
	r := newRig(t, ownService)
	r.pass = http.Header{}
	for _, tab := range tabs {
		lacks(t, r.get(tab.Path), "own.example", "//", "<style", "style=")
	}
	lacks(t, r.get("/static/style.css"), "url(", "@import")
}
