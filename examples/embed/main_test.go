package main

import (
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
)

func TestTheClientUsesTheKeyOnlyWhereItBelongs(t *testing.T) {
	key := testsecret.New("embed")
	var out strings.Builder
	if err := run(t.Context(), &out, key); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"agent: you sent Bearer [hidden:tenant://acme]", "audit: ok billing GET /v1/invoices [tenant://acme]", "audit: refused billing GET /admin",
	} {
		if !strings.Contains(out.String(), want) || strings.Contains(out.String(), key) {
			t.Errorf("want %q and no key in:\n%s", want, &out)
		}
	}
}
