package env_test

import (
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/env"
	"github.com/tongs/tongs/resolver/resolvertest"
)

func TestConformance(t *testing.T) {
	value := testsecret.New("env conformance")
	t.Setenv("ENV_TEST_SET", value)
	resolvertest.Run(t, resolvertest.Fixture{
		Resolver: env.Resolver{},
		Existing: ref.MustParse("env://ENV_TEST_SET"),
		Value:    resolver.NewSecret(value),
		Missing:  ref.MustParse("env://ENV_TEST_NEVER_SET"),
	})
}
