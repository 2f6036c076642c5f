package runner_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/service"
)

func TestCallSignsMasksAndRecords(t *testing.T) {
	bothProtocols(t, func(t *testing.T, secure bool) {
		s := newSite(t, secure, reply(418, `{"you":"`+token+`"}`,
			"X-Echo: "+token, "X-Echo: two", "Set-Cookie: session=1", "Set-Cookie2: session=2", "Date: today", "Content-Type: application/json"))
		r := s.rig(t, runner.Limits{}, func(s *service.Service) { s.DefaultHeaders = map[string]string{"Accept": "a/b", "X-Version": "1"} })
		body := `{"text":"` + placeholder + `"}`
		result := r.call(t, runner.CallRequest{Method: "post", Path: "/things", Body: body, Headers: map[string]string{"x-version": "2"}})
		equal(t, result, runner.CallResult{Status: 418, Body: `{"you":"` + marker + `"}`, Headers: map[string]string{
			"X-Echo": marker + ", two", "Date": "today", "Content-Type": "application/json", "Content-Length": "50",
		}})
		v := s.take()[0]
		equal(t, []string{v.Method, v.URI, v.Body, v.Header.Get("Authorization"), v.Header.Get("Content-Type"), v.Header.Get("Accept"), v.Header.Get("X-Version")},
			[]string{"POST", "/v1/things", body, "Bearer " + token, "application/json", "a/b", "2"})
		refs := []string{"test://app/token"}
		r.wantEvents(t,
			audit.Event{Tool: "api_call", Target: "api POST /v1/things", Refs: refs, Outcome: audit.Started},
			audit.Event{Tool: "api_call", Target: "api POST /v1/things", Refs: refs, Outcome: audit.OK, Detail: "status 418", Masked: true})

		r.call(t, runner.CallRequest{})
		equal(t, s.take()[0].Header.Get("Cookie"), "")
	})
}

func TestQueryAuthReplacesOnlyItsOwnParameter(t *testing.T) {
	s := newSite(t, false, reply(200, ""))
	s.rig(t, runner.Limits{}, byQuery).call(t, runner.CallRequest{
		Path: "/@scope%2fname/a%2Fb?z=1&KEY=mine&a=b%20c+d&%6bey=mine&z", Query: url.Values{"q": {"x&y"}, "key": {"mine"}},
	})
	equal(t, s.take()[0].URI, "/v1/@scope%2fname/a%2Fb?z=1&a=b%20c+d&z&q=x%26y&key="+token)
}

func byBasic(s *service.Service) {
	s.Headers, s.Basic = nil, &service.Basic{Username: ref.MustParseTemplate("me"), Password: ref.MustParseTemplate(placeholder)}
}

var basic = "Basic " + base64.StdEncoding.EncodeToString([]byte("me:"+token))

func TestBasicAuth(t *testing.T) {
	s := newSite(t, false, reply(200, token))
	equal(t, s.rig(t, runner.Limits{}, byBasic).call(t, runner.CallRequest{}).Body, marker)
	equal(t, s.take()[0].Header["Authorization"], []string{basic})
}

func TestSecretInAHeaderNameIsLeftOut(t *testing.T) {
	lower := strings.ToLower(other)
	r := newSite(t, false, reply(200, "", lower+": 1", "X-Fine: 1", "Date: today")).rig(t, runner.Limits{})
	must(t, r.sanitizer.Learn("lower", lower))
	equal(t, r.call(t, runner.CallRequest{}).Headers, map[string]string{"X-Fine": "1", "Date": "today", "Content-Length": "0"})
}

func TestCallReportsATooShortSecret(t *testing.T) {
	r := newSite(t, false, reply(200, "")).rig(t, runner.Limits{}, func(s *service.Service) { s.Headers = templates("X-Pin", "{{test://app/port}}") })
	equal(t, r.call(t, runner.CallRequest{}).Warnings, []string{"test://app/port is too short to mask"})
}

func TestRefusedCallResolvesAndSendsNothing(t *testing.T) {
	s := newSite(t, false, reply(200, ""))
	r := s.rig(t, runner.Limits{}, allow(t, "GET /open/**", "POST /open"), func(s *service.Service) { s.Headers = templates("X-Api-Key", placeholder) })
	post := func(kind, body string) runner.CallRequest {
		return runner.CallRequest{Method: "POST", Path: "/open", Body: body, Headers: map[string]string{"content-type": kind}}
	}
	const form = "application/x-www-form-urlencoded"
	requests := []runner.CallRequest{
		{Method: "DELETE", Path: "/open"}, {Method: "POST", Path: "/open/more"},
		{Path: "/open", Query: url.Values{"_method": {"DELETE"}}},
		{Path: "/open", Headers: map[string]string{"X-A": "b\r\nHost: c"}},
		post(form, "a=1&_method=DELETE"), post(strings.ToUpper(form), "a=1;%5Fmethod=DELETE"),
		post("application/json", `{"a":1,"\u005fmethod":"DELETE"}`), post("", `{"_method":"DELETE"}`),
		post("multipart/form-data; boundary=b", "--b\r\nContent-Disposition: form-data; name=\"_method\"\r\n\r\nDELETE\r\n--b--"),
	}
	for _, path := range []string{
		"/closed", "/open/../closed", "/open/%2e%2e/closed", "../v2", "//other.example.com/v1/open", s.URL + "/v10/open",
		"https://other.example.com/v1/open", strings.Replace(s.URL, "//", "//me@", 1) + "/v1/open",
		"/open?_method=PUT", "/open?a;_METHOD=PUT", "/open?.method=PUT", "/open?+_method[]=PUT", "/open?_HttpMethod=PUT",
	} {
		requests = append(requests, runner.CallRequest{Path: path})
	}
	for _, name := range []string{
		"Host", "host", "Host ", ":authority", "authorization", "X-API-KEY", "x_api_key", "Cookie", "Range", "Request-Range", "Connection",
		"Forwarded", "X-Forwarded-Host", "X_Forwarded_For", "X-Original-URL", "X-Rewrite-URL", "Upgrade", "Proxy-Authorization",
		"X-HTTP-Method-Override", "x-http-method", "X_Method_Override", "X-Http-Host-Override",
	} {
		requests = append(requests, runner.CallRequest{Path: "/open", Headers: map[string]string{name: "bytes=0-1"}})
	}
	for _, name := range []string{"../file", t.TempDir() + "/file", "private/config.toml", "."} {
		requests = append(requests, runner.CallRequest{Path: "/open", SaveTo: name})
	}
	for _, req := range requests {
		_, err := r.try(t, req)
		r.wantRefused(t, fmt.Sprintf("%+v", req), err)
	}
	_, err := r.Call(t.Context(), runner.CallRequest{Service: "typo"})
	r.wantRefused(t, "an unknown service", err)
	wantError(t, err, "there are: api")

	open := s.rig(t, runner.Limits{})
	for _, method := range []string{"TRACE", "track", "CONNECT"} {
		_, err := open.try(t, runner.CallRequest{Method: method})
		open.wantRefused(t, method, err)
	}
	equal(t, s.take(), nil)

	// Writing about _method is fine. A blank type must not make the server guess.
	r.call(t, post("", `{"text":"a&_method=DELETE","payment_method":{"_method":1}}`))
	r.call(t, post(form, "payment_method=card&_methods=1"))
	r.call(t, post(" ", "_method=DELETE"))
	equal(t, s.take()[2].Header.Get("Content-Type"), "text/plain; charset=utf-8")
}

func TestPrepareCallDoesNothing(t *testing.T) {
	s := newSite(t, false, reply(200, ""))
	r := s.rig(t, runner.Limits{})
	plan, err := r.PrepareCall(t.Context(), runner.CallRequest{Service: "api", Path: "a?b=c"})
	must(t, err)
	equal(t, fmt.Sprint(plan.Target, plan.Refs), "api GET /v1/a?b=c[test://app/token]")
	equal(t, []int{len(s.take()), len(r.ring.Events()), int(r.vault.fetches.Load()), len(r.Services())}, []int{0, 0, 0, 1})
}

func TestHTTPFailsClosed(t *testing.T) {
	s := newSite(t, false, reply(200, ""))
	for name, fault := range faults {
		r := newRig(t)
		fault(r)
		_, err := r.start(t, s.config(t, runner.Limits{})).try(t, runner.CallRequest{})
		_, _, transportErr := fetch(r.client(t), s.URL+"/v1")
		if !errors.Is(err, errBroken) || !errors.Is(transportErr, errBroken) {
			t.Errorf("with a broken %s: %v; %v", name, err, transportErr)
		}
	}
	equal(t, s.take(), nil)
}

func TestUntrustedServerGetsNothing(t *testing.T) {
	s := newSite(t, true, reply(200, ""))
	_, err := s.rig(t, runner.Limits{}, byQuery, func(s *service.Service) { s.CAFile = "" }).try(t, runner.CallRequest{})
	wantError(t, err, "certificate")
	equal(t, s.take(), nil)
}

func TestErrorsHoldNoSecret(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"no answer":      garbage(""),
		"no status":      garbage(token + "\r\n\r\n"),
		"bad header":     garbage("HTTP/1.1 200 OK\r\n" + token + "\r\n\r\n"),
		"bad trailer":    garbage("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n" + token + "\r\n\r\n"),
		"cut in a token": garbage("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n" + token[:7]),
		"bad location":   reply(302, "", "Location: /%zz?key="+token),
		"bad encoding":   reply(200, "x", "Content-Encoding: "+token),
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, false, handler)
			r := s.rig(t, runner.Limits{}, byQuery)
			_, err := r.try(t, runner.CallRequest{})
			wantError(t, err, "service api")
			equal(t, r.lastEvent().Outcome, audit.Failed)
			_, _, err = fetch(r.client(t), s.URL+"/v1")
			wantError(t, err, "")
		})
	}
}

func TestEncodingIsQuotedAsSent(t *testing.T) { // in other letters, a secret would not be recognised
	_, err := newSite(t, false, reply(200, "x", "Content-Encoding: "+token)).rig(t, runner.Limits{}).try(t, runner.CallRequest{})
	wantError(t, err, marker)
}

func TestOnly401DropsTheCache(t *testing.T) {
	for _, c := range []struct {
		handler http.HandlerFunc
		fetches int32
	}{{reply(200, ""), 1}, {reply(403, ""), 1}, {reply(401, ""), 3}, {reply(401, "x", "Content-Encoding: br"), 3}} {
		r := newSite(t, false, c.handler).rig(t, runner.Limits{})
		for range 3 {
			_, _ = r.try(t, runner.CallRequest{})
		}
		equal(t, r.vault.fetches.Load(), c.fetches)
	}
}

func TestCallTimesOut(t *testing.T) {
	bothProtocols(t, func(t *testing.T, secure bool) {
		for _, c := range []struct{ sent, saveTo string }{{"", ""}, {"a start", ""}, {"a start", "file"}} {
			r := newSite(t, secure, stall(c.sent)).rig(t, runner.Limits{CallTimeout: 100 * time.Millisecond}, byQuery)
			_, err := r.try(t, runner.CallRequest{SaveTo: c.saveTo})
			wantError(t, err, "no answer within 100ms")
			equal(t, errors.Is(err, context.DeadlineExceeded), true)
		}
	})
}

func TestCheck(t *testing.T) {
	withCheck := func(s *service.Service) {
		s.Check = &service.Check{Method: "POST", Path: "/me", Body: "{}", Expect: `"ok":true`}
	}
	s := newSite(t, false, reply(200, `{"ok":true}`))
	r := s.rig(t, runner.Limits{}, withCheck, allow(t, "GET /other"))
	must(t, r.Check(t.Context(), "api"))
	v := s.take()[0]
	equal(t, []string{v.Method, v.URI, v.Body}, []string{"POST", "/v1/me", "{}"})
	_, err := r.try(t, runner.CallRequest{Method: "POST", Path: "/me"})
	wantError(t, err, "route not allowed")

	wantError(t, r.Check(t.Context(), "typo"), "not set up")
	equal(t, errors.Is(s.rig(t, runner.Limits{}).Check(t.Context(), "api"), errors.ErrUnsupported), true)
	for want, handler := range map[string]http.HandlerFunc{"401 Unauthorized": reply(401, token), `without "ok":true`: reply(200, token)} {
		wantError(t, newSite(t, false, handler).rig(t, runner.Limits{}, withCheck).Check(t.Context(), "api"), want)
	}
}

func TestHeadersAreJudgedAndAdmitted(t *testing.T) {
	s := newSite(t, false, reply(200, ""))
	r := s.rig(t, runner.Limits{}, func(s *service.Service) {
		route, err := service.ParseRoute("PUT /**")
		must(t, err)
		s.Routes = []service.Rule{{Match: []service.Route{route}, When: []string{"?X-Amz-Acl"}, Policy: flow.Policy{Effect: flow.Critical}}}
	})
	req := runner.CallRequest{Service: "api", Method: "PUT", Path: "/a", Headers: map[string]string{"x-amz-acl": "public-read"}}
	op, err := r.PrepareCall(t.Context(), req)
	must(t, err)
	equal(t, op.Action.Effect, flow.Critical)
	req.Headers = map[string]string{"x-amz-copy-source": "/v2/a"}
	_, err = r.Call(t.Context(), req)
	r.wantRefused(t, "a copy from outside the base path", err)
}
