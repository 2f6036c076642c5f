package main

import (
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
)

func TestBothServersAreMaskedAuditedAndGated(t *testing.T) {
	key := testsecret.New("middleware")

	var out strings.Builder
	if err := run(t.Context(), &out, key); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`go-sdk: map[key:[hidden:deploy key] region:north]`,
		`"tool":"settings"`,
		`deployed with [hidden:deploy key]`,
		`"tool":"deploy"`,
		`stopped by the gate (rule untrusted-source)`,
	} {
		if !strings.Contains(out.String(), want) || strings.Contains(out.String(), key) {
			t.Errorf("want %q and no key in:\n%s", want, &out)
		}
	}
}
