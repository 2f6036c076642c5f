package local

import (
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/resolvertest"
)

func TestConformance(t *testing.T) {
	s, value := fileStore(t.TempDir()), testsecret.New("local conformance")
	put(t, s, "team/github", value)
	put(t, s, "team/billing", testsecret.New("another"))
	resolvertest.Run(t, resolvertest.Fixture{
		Resolver: s,
		Existing: named("team/github"),
		Value:    resolver.NewSecret(value),
		Missing:  named("team/none"),
		Writable: named("team/new"),
	})
}
