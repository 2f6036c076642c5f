package config

import (
	"strings"
	"testing"
	"time"
)

func TestAPluginGetsTheKeysThatAreNotTongs(t *testing.T) {
	f, err := Parse([]byte(`
[resolvers.aws]
plugin = "aws"
timeout_seconds = 5
region = "eu-west-1"
retries = 2
roles.readonly = { arn = "{{local://arn}}", tags = [1, "a"] }
[[resolvers.aws.more]]
a.b = true
`))
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"more":[{"a":{"b":true}}],"region":"eu-west-1","retries":2,"roles":{"readonly":{"arn":"{{local://arn}}","tags":[1,"a"]}}}`
	if r := f.Resolvers["aws"]; string(r.Settings) != want || r.Plugin != "aws" || r.Timeout() != 5*time.Second {
		t.Errorf("got %+v with %s", r, r.Settings)
	}
}

func TestABadResolverNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"[resolvers.a]\nplugin = 1":                          "line 2: resolvers.a.plugin must be text",
		"[resolvers.a]\nplugins = 'x'":                       "line 1: resolver a: it needs a plugin",
		"\n[resolvers.local]\nplugin = 'x'":                  "line 2: resolver local: that name belongs",
		"[resolvers.Vault]\nplugin = 'x'":                    "lower-case",
		"[resolvers.a]\nplugin = '../x'":                     "set path",
		"[resolvers.a]\nplugin = 'x'\nk = '{{local://../}}'": "invalid reference",
		"[resolvers.a]\nplugin = 'x'\nk = '{{a://k}}'":       "cycle: a → a",
		"[resolvers]\na = { plugin = 'x', k = ['{{b://k}}'] }\nb = { plugin = 'x', k.l = '{{a://k}}' }": "cycle: a → b → a",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
