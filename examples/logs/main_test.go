package main

import (
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
)

func TestEachRecordIsMaskedAndWrittenAtOnce(t *testing.T) {
	key := testsecret.New("logs")

	var out strings.Builder
	if err := run(&out, key); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`"status":401,"err":"bad key [hidden:billing]"}`,
		`retrying with [hidden:billing]`,
	} {
		if !strings.Contains(out.String(), want) || strings.Contains(out.String(), key) {
			t.Errorf("want %q and no key in:\n%s", want, &out)
		}
	}
}
