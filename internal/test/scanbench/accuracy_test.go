package main

import (
	"reflect"
	"testing"

	"github.com/tongs/tongs/internal/test/filecorpus"
)

func TestJudge(t *testing.T) {
	files := []filecorpus.File{
		{Path: "leaky", Text: "one\ntwo\nthree\nfour\nfive\nsix\n", Secrets: []filecorpus.Secret{
			{Line: 1, EndLine: 1},
			{Line: 2, EndLine: 4, Vendor: true},
			{Line: 6, EndLine: 6},
		}},
		{Path: "harmless", Text: "  plain\n"},
	}
	got, err := judge(files, []finding{
		{"leaky", 3, 3}, {"leaky", 4, 4}, // one secret, found twice
		{"leaky", 5, 6},                        // starts at the key, a line above the value
		{"harmless", 1, 1}, {"harmless", 1, 1}, // two rules on one line
		{"harmless", 0, 0},
	})
	want := score{
		vendor:      recall{1, 1},
		other:       recall{1, 2},
		misses:      []place{{"leaky", 1, "one"}},
		falseAlarms: []place{{"harmless", 1, "plain"}, {"harmless", 0, ""}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
	if _, err := judge(files, []finding{{"elsewhere/leaky", 1, 1}}); err == nil {
		t.Error("a path from outside the set went unnoticed, and would pass for a miss")
	}
}

func TestInTests(t *testing.T) {
	for path, want := range map[string]bool{
		"net/url/url_test.go":         true,
		"crypto/tls/testdata/key.pem": true,
		"net/http/httptest/server.go": true,
		"net/url/url.go":              false,
		"cmd/go/latest.go":            false,
	} {
		if got := (finding{Path: path}).inTests(); got != want {
			t.Errorf("%s: got %t", path, got)
		}
	}
}
