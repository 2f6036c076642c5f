package main

import (
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
)

func TestTheHostsToolUsesItsResolver(t *testing.T) {
	key := testsecret.New("host")

	var out strings.Builder
	if err := run(t.Context(), &out, key); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`you sent [hidden:safe://billing]`,
	} {
		if !strings.Contains(out.String(), want) || strings.Contains(out.String(), key) {
			t.Errorf("want %q and no key in:\n%s", want, &out)
		}
	}
}
