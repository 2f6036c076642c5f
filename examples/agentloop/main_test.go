package main

import (
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
)

func TestTheLoopIsGatedAndMasked(t *testing.T) {
	key := testsecret.New("agentloop")
	t.Setenv("TRACKER_KEY", key)
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`trace: resolving env://TRACKER_KEY`,
		`tool: api_call, with a schema`,
		`GET by [hidden:env://TRACKER_KEY]`,
		`asked about "tracker POST /issues/7/comments"`,
		`POST by [hidden:env://TRACKER_KEY]`,
		`the user has refused this call`,
	} {
		if !strings.Contains(out.String(), want) || strings.Contains(out.String(), key) {
			t.Errorf("want %q and no key in:\n%s", want, &out)
		}
	}
}
