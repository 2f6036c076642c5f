package resolver_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/resolver"
)

func credential(fields string) resolver.Credential {
	c := resolver.Credential{Fields: map[string]resolver.Secret{}}
	for name := range strings.FieldsSeq(fields) {
		c.Fields[name] = resolver.NewSecret(testsecret.New(name))
	}
	return c
}

func TestField(t *testing.T) {
	for _, c := range []struct{ fields, ask, want string }{
		{"token", "", "token"},
		{"token", "token", "token"},
		{"user value", "", "value"},
		{"user password", "password", "password"},
	} {
		if s, err := credential(c.fields).Field(c.ask); err != nil || s.Reveal() != testsecret.New(c.want) {
			t.Errorf("Field(%q) of %s is not %s: %v", c.ask, c.fields, c.want, err)
		}
	}
}

func TestMissingField(t *testing.T) {
	const choose = "field not found: name one of "
	for _, c := range []struct{ fields, ask, want string }{
		{"user password", "", choose + "password, user after a #"},
		{"token", "TOKEN", choose + "token after a #"},
		{"token", "value", choose + "token after a #"},
		{"", "", "field not found: the credential is empty"},
	} {
		s, err := credential(c.fields).Field(c.ask)
		if !errors.Is(err, resolver.ErrNotFound) || err.Error() != c.want || s.Reveal() != "" {
			t.Errorf("Field(%q) of %q = %v, want %s", c.ask, c.fields, err, c.want)
		}
	}
}
