// Package proptest runs property tests from a fixed seed, so that a run can be
// repeated. To explore, pass -rapid.seed and -rapid.checks.
package proptest

import (
	"flag"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

var seed = sync.OnceValue(func() error {
	if f := flag.Lookup("rapid.seed"); f.Value.String() == "0" {
		return f.Value.Set("1")
	}
	return nil
})

// Check is [rapid.Check] with a seed.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if err := seed(); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, property)
}
