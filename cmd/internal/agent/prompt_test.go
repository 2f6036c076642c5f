package agent

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mask/detect"
)

func TestRedactHidesWhatPeopleTypeAndPaste(t *testing.T) {
	value := testsecret.From("typed", testsecret.Alnum, 36)
	for _, form := range []string{
		"use glpat-%.20s", "use glpat-%.20s, please", "log in with %s, as in\nDB_PASSWORD=%[1]s", "DB_PASSWORD=%s", "why does `export API_KEY=%s` fail?",
		`{"client_secret": "%s"}`, "connect to postgres://app:%s@db/app.", "curl -H 'Authorization: Bearer %s' fails",
		"password: %s\r\n", "my password is %s", "the API key is %s, try it", "my API key is %s", "the token is %s.", "here's the token: %s",
	} {
		got, hidden := redact(mask.New(), detect.Default(), fmt.Sprintf(form, value))
		if strings.Contains(got, value[:20]) || len(hidden) == 0 {
			t.Errorf("%q became %q", form, got)
		}
	}
}

func TestRedactLeavesAnOrdinaryPrompt(t *testing.T) {
	for _, prompt := range []string{
		"Why is the password check in auth.go slow?",
		"Revert " + testsecret.From("commit", testsecret.Hex, 40),
		"Use TOKEN={{local://github}} for it",
		"The token is expired, and the password is incorrect.",
		"The API key is missing. The secret is somewhere in settings.py",
		"The key is config.database.primary",
		"Look up order 3f2504e0-4f89-41d3-9a0c-0305e82c3301",
	} {
		if got, _ := redact(mask.New(), detect.Default(), prompt); got != prompt {
			t.Errorf("%q became %q", prompt, got)
		}
	}
}

func TestTypedURLs(t *testing.T) {
	const page = "https://example.com/a"
	var many strings.Builder
	for i := range maxURLs + 1 {
		fmt.Fprintf(&many, "%s%d ", page, i)
	}
	for prompt, want := range map[string][]string{
		"read " + page + "?b=c#d now":         {page + "?b=c#d"},
		"read " + page + ".":                  {page + ".", page},
		"read <" + page + "> and `" + page:    {page},
		"read [it](" + page + "),":            {page + "),", page},
		"read " + page + "_(b)":               {page + "_(b)"},
		"read " + page + "?key=[hidden:rule]": nil,
		"read example.com or ftp://a/b":       nil,
		many.String():                         nil,
	} {
		if got := typedURLs(prompt); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", prompt, got, want)
		}
	}
}
