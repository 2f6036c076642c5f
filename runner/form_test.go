package runner_test

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/service"
)

const formType = "Application/x-www-form-urlencoded; charset=utf-8"

func TestObjectIsSentAsAForm(t *testing.T) {
	s := newSite(t, false, reply(200, ""))
	r := s.rig(t, runner.Limits{}, func(s *service.Service) { s.DefaultHeaders = map[string]string{"Content-Type": formType} })
	send := func(body string, structured bool) string {
		r.call(t, runner.CallRequest{Method: "POST", Body: body, Structured: structured})
		return s.take()[0].Body
	}
	const object = `{"amount":12345678901234567890,"items":[{"price":"p"},true],"meta":{"a":null},"tags":[]}`
	got, err := url.QueryUnescape(send(object, true))
	must(t, err)
	equal(t, got, "amount=12345678901234567890&items[0][price]=p&items[1]=true&meta[a]=&tags=")
	equal(t, send(object, false), object)

	proptest.Check(t, func(p *rapid.T) {
		name, value := rapid.String().Draw(p, "name"), rapid.String().Draw(p, "value")
		body, _ := json.Marshal(map[string]map[string]string{"a": {name: value}})
		if form, err := url.ParseQuery(send(string(body), true)); err != nil || len(form) != 1 || form.Get("a["+name+"]") != value {
			p.Fatalf("got %q, %v", form, err)
		}
	})

	for body, want := range map[string]string{
		`[1]`: "needs an object", `{"_method":"DELETE"}`: "_method",
		`{"` + strings.Repeat("a", 2000) + `":1}`:                                       "a form may have",
		`{"` + strings.Repeat("a", 1000) + `":[` + strings.Repeat("1,", 20_000) + `1]}`: "a form may have",
	} {
		_, err := r.try(t, runner.CallRequest{Method: "POST", Body: body, Structured: true})
		wantError(t, err, want)
	}
}
