package runner_test

import (
	"net/http"
	"testing"

	"github.com/tongs/tongs/runner"
)

func TestAMaskedNumberOrObjectBecomesAString(t *testing.T) {
	const (
		login = `{"user":"bob","pin":4711}`
		want  = `{"id":"[hidden:number]","all":[1,"-[hidden:number].5"],"login":"[hidden:login]","text":"no [hidden:number]"}`
	)
	run := func(send sender) {
		reply, err := send(http.MethodGet, "/", "")
		must(t, err)
		equal(t, reply, want)
	}
	r, _ := proxied(t, `{"id":8305172946,"all":[1,-8305172946.5],"login":`+login+`,"text":"no 8305172946"}`, &run)
	must(t, r.sanitizer.Learn("number", "8305172946"))
	must(t, r.sanitizer.Learn("login", login))
	r.exec(t, tool("look"))
	result, err := r.Call(t.Context(), runner.CallRequest{Service: "state", Path: "/"})
	must(t, err)
	equal(t, result.Body, want)
}
