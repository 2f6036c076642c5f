package openbao

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
)

func parse(t *testing.T, settings string) Config {
	c := Config{Address: "https://bao.example.com", Token: secret(value)}
	must(t, json.Unmarshal([]byte("{"+strings.ReplaceAll(settings, "$V", value)+"}"), &c))
	return c
}

func TestBadConfig(t *testing.T) {
	for settings, want := range map[string]string{
		`"address": ""`:                             "no address",
		`"address": "$V"`:                           "must be a URL",
		`"address": "bao.example.com:8200"`:         "must be a URL",
		`"address": "unix:///run/bao"`:              "must be a URL",
		`"address": "https://a:$V@bao.example.com"`: "no user",
		`"address": "http://localhost.example.com"`: "only for localhost",
		`"address": "http://192.0.2.1"`:             "only for localhost",
		`"kv_mount": "a/../sys"`:                    "kv_mount must be a plain path",
		`"namespace": "a\r\nb"`:                     "namespace must be a plain path",
		`"approle_mount": "a#b"`:                    "approle_mount must be a plain path",
		`"dynamic": ["a/*", "**"]`:                  "entry 2: it must start with the mount",
		`"dynamic": ["auth/token/*"]`:               "it must start with the mount",
		`"dynamic": ["vault://database/creds/*"]`:   "only a path",
		`"dynamic": ["a/../b"]`:                     "only dots",
		`"token": " "`:                              "no way to sign in",
		`"token": "token $V"`:                       "give the token alone",
		`"wrapping_token": "$V"`:                    "either the token or the wrapped token",
		`"token": "", "secret_id": "$V"`:            "both role_id and secret_id",
	} {
		t.Run(settings, func(t *testing.T) {
			_, err := New(parse(t, settings))
			wantError(t, err, nil, want)
		})
	}
}

func TestConfigAsPeopleTypeIt(t *testing.T) {
	b := open(t, parse(t, `"address": " HTTP://LocalHost:8200/\n", "kv_mount": "/team/kv/", "namespace": "a/b/",
		"token": "", "role_id": "r", "secret_id": "$V\r\n", "approle_mount": "auth/ci/", "dynamic": ["/a/**"], "ca_file": "not read yet"`))
	role := b.session.method.(*appRole)
	if b.kvMount != "team/kv" || b.session.server.namespace != "a/b" || role.mount != "ci" || role.secretID.Reveal() != value {
		t.Errorf("%+v, %+v, %+v", b, b.session.server, role)
	}
	if !b.isDynamic(at("a/database/creds/x#password")) || b.isDynamic(at("b/x")) || b.isDynamic(at("a/auth/token/lookup-self")) {
		t.Error("the wrong paths are dynamic")
	}
}

func TestConfigDoesNotPrint(t *testing.T) {
	c := parse(t, `"wrapping_token": "$V", "role_id": "$V", "secret_id": "$V"`)
	encoded, err := json.Marshal(c)
	must(t, err)
	if text := fmt.Sprintf("%v %+v %#v %s", c, &c, c, encoded); strings.Contains(text, value) || c.WrappingToken.Reveal() != value {
		t.Error(text)
	}
}

func TestPeers(t *testing.T) {
	for pair, want := range map[string]bool{
		"https://bao.example.com https://BAO-2.eu.example.com:8200": true,
		"https://192.0.2.1 https://192.0.2.1:8201":                  true,
		"https://bao.example.com https://example.com.example.net":   false,
		"https://a.github.io https://b.github.io":                   false,
		"https://192.0.2.1 https://198.51.2.1":                      false,
		"https://bao https://other":                                 false,
		"http://localhost http://bao.example.com":                   false,
	} {
		a, b, _ := strings.Cut(pair, " ")
		from, _ := url.Parse(a)
		to, _ := url.Parse(b)
		if isPeer(from, to) != want {
			t.Errorf("%s: want %t", pair, want)
		}
	}
}

func TestNothingOutlastsItsToken(t *testing.T) {
	moment := rapid.Map(rapid.Int64Range(0, 9), func(n int64) time.Time {
		if n == 0 {
			return time.Time{}
		}
		return time.Unix(n, 0)
	})
	proptest.Check(t, func(t *rapid.T) {
		own, claimed, tok := moment.Draw(t, "own"), moment.Draw(t, "claimed"), new(token)
		tok.setEnd(own)
		got := tok.limit(claimed)
		for _, bound := range []time.Time{own, claimed} {
			if !bound.IsZero() && (got.IsZero() || got.After(bound)) || !got.Equal(own) && !got.Equal(claimed) {
				t.Fatalf("limit = %v", got)
			}
		}
	})
}
