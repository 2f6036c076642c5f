package config_test

import (
	"strings"
	"testing"

	"github.com/tongs/tongs/mcpserver/host/config"
)

func TestStateURL(t *testing.T) {
	f, err := config.Parse([]byte("[state]\nurl = 'REDISS://tongs@redis.example/2'"))
	if want := (config.RedisURL{Addr: "redis.example:6379", User: "tongs", DB: 2, TLS: true}); err != nil || f.State.URL != want {
		t.Errorf("got %+v, %v", f, err)
	}
}

func TestHostsLoseTheirBrackets(t *testing.T) {
	f, err := config.Parse([]byte("[http]\nhosts = ['[2001:db8::1]']"))
	if err != nil || len(f.HTTP.Hosts) != 1 || f.HTTP.Hosts[0].Name != "2001:db8::1" {
		t.Errorf("got %+v, %v", f, err)
	}
}

func TestBadTeamSettings(t *testing.T) {
	for text, want := range map[string]string{
		"[state]\nurl = 'rediss://a:SECRET@redis.example'":   "line 2: the url may hold no password",
		"[state]\nurl = 'rediss://a:SECRET%zz@redis'":        "such as",
		"[state]\nurl = 'redis://redis.example'":             "only for loopback",
		"[state]\nurl = 'rediss://redis.example/x'":          "a number",
		"[state]\nprefix = 'a'":                              "need its url",
		"[state]\nurl = 'redis://localhost'\nca_file = 'ca'": "rediss://",
		"[http]\nhosts = ['https://tongs.example']":          "no scheme",
		"[http]\nhosts = ['tongs.example:443']":              "port",
		"[audit]\noutput = 'syslog'":                         `"file" or "stdout"`,
	} {
		f, err := config.Parse([]byte(text))
		if err == nil {
			err = f.State.Validate()
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
