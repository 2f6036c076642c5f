package gcp_test

import (
	"errors"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tongs/tongs/internal/test/cloudtest"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/gcp"
	"github.com/tongs/tongs/resolver/resolvertest"
)

const scopes = "https://www.googleapis.com/auth/"

var (
	agent    = ref.MustParse("gcp://agent")
	readOnly = gcp.Token{Scope: "read-only"}
)

func configFor(s *cloudtest.Google, token gcp.Token) gcp.Config {
	return gcp.Config{
		// As a Windows editor saves it.
		ServiceAccountKey: resolver.NewSecret("\ufeff" + strings.ReplaceAll(s.Key, "\n", "\r\n")),
		IAMEndpoint:       s.URL, HTTPClient: cloudtest.Client(), Tokens: map[string]gcp.Token{"agent": token},
	}
}

func open(t *testing.T, c gcp.Config) *gcp.Resolver {
	t.Helper()
	g, err := gcp.New(c)
	cloudtest.Must(t, err)
	t.Cleanup(func() { cloudtest.Must(t, g.Close()) })
	return g
}

func TestConforms(t *testing.T) {
	s := cloudtest.StartGoogle(t)
	resolvertest.Run(t, resolvertest.Fixture{
		Resolver: open(t, configFor(s, readOnly)), Existing: agent, Missing: ref.MustParse("gcp://none"),
		Value: resolver.NewSecret(cloudtest.GoogleToken(cloudtest.Parent, scopes+"cloud-platform.read-only")),
	})
	if n := len(s.Asked()); n != 2 {
		t.Errorf("%d sign-ins; want one for the token and one for Check", n)
	}
}

func TestImpersonation(t *testing.T) {
	s := cloudtest.StartGoogle(t)
	config := configFor(s, gcp.Token{Scope: "Storage-Read-Only, " + scopes + "drive", Impersonate: cloudtest.Agent, DurationSeconds: 600})
	g := open(t, config)
	c, err := g.Resolve(t.Context(), agent)
	cloudtest.Must(t, err)

	scope := scopes + "devstorage.read_only " + scopes + "drive"
	if diff := cmp.Diff([]url.Values{
		{"account": {cloudtest.Parent}, "scope": {scopes + "cloud-platform"}},
		{"account": {cloudtest.Agent}, "scope": {scope}, "lifetime": {"600s"}},
	}, s.Asked()); diff != "" {
		t.Error(diff)
	}
	if c.Fields["token"].Reveal() != cloudtest.GoogleToken(cloudtest.Agent, scope) || time.Until(c.Expires).Round(5*time.Minute) != 10*time.Minute {
		t.Errorf("not the other account's token for ten minutes: %v", c)
	}
	cloudtest.Lacks(t, s.KeyPart, config, g, c)
	cloudtest.Lacks(t, cloudtest.GoogleToken(cloudtest.Parent, scopes+"cloud-platform"), g, c)
}

func TestGcloudGetsAFolderOfItsOwn(t *testing.T) {
	g := open(t, configFor(cloudtest.StartGoogle(t), readOnly))
	var folder string
	for _, remove := range []func() error{func() error { return os.Remove(folder) }, g.Close} {
		c, err := g.Resolve(t.Context(), agent)
		cloudtest.Must(t, err)
		folder = c.Settings["CLOUDSDK_CONFIG"]
		if entries, err := os.ReadDir(folder); err != nil || len(entries) > 0 {
			t.Errorf("not an empty folder: %v, %v", entries, err)
		}
		cloudtest.Must(t, remove())
	}
	if _, err := os.Stat(folder); err == nil {
		t.Error("the folder outlasts the resolver")
	}
}

func TestBadSettings(t *testing.T) {
	s := cloudtest.StartGoogle(t)
	key := func(from, to string) func(*gcp.Config) {
		return func(c *gcp.Config) { c.ServiceAccountKey = resolver.NewSecret(strings.Replace(s.Key, from, to, 1)) }
	}
	token := func(t gcp.Token) func(*gcp.Config) { return func(c *gcp.Config) { c.Tokens["agent"] = t } }
	for want, spoil := range map[string]func(*gcp.Config){
		"not to its path":         key(s.Key, "key.json"),
		"type is service_account": key("service_account", "external_account"),
		"as it was downloaded":    key("END PRIVATE", ""),
		"token_uri":               key(s.URL, "http://oauth2.example.com"),
		"iam_endpoint":            func(c *gcp.Config) { c.IAMEndpoint = "http://iam.example.com" },
		"there is no token":       func(c *gcp.Config) { c.Tokens = nil },
		"scope must":              token(gcp.Token{}),
		"read-only, storage":      token(gcp.Token{Scope: "readonly"}),
		"must be an address":      token(gcp.Token{Scope: "deploy", Impersonate: "../a@b"}),
		"needs impersonate":       token(gcp.Token{Scope: "deploy", DurationSeconds: 600}),
		"to 43200":                token(gcp.Token{Scope: "deploy", Impersonate: cloudtest.Agent, DurationSeconds: 43201}),
	} {
		c := configFor(s, readOnly)
		spoil(&c)
		_, err := gcp.New(c)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
		cloudtest.Lacks(t, s.KeyPart, err)
	}
}

func TestRefusals(t *testing.T) {
	s := cloudtest.StartGoogle(t)
	expect := func(token gcp.Token, kind error, want string) {
		t.Helper()
		_, err := open(t, configFor(s, token)).Resolve(t.Context(), agent)
		if !errors.Is(err, kind) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %v and %q, got %v", kind, want, err)
		}
		cloudtest.Lacks(t, s.KeyPart, err)
		cloudtest.Lacks(t, cloudtest.GoogleToken(cloudtest.Parent, scopes+"cloud-platform"), err)
	}
	expect(gcp.Token{Scope: "deploy", Impersonate: "owner@demo.iam.gserviceaccount.com"}, resolver.ErrDenied, "serviceAccountTokenCreator")
	s.Answer(400, `{"error": "invalid_grant", "error_description": "`+s.KeyPart+`"}`)
	expect(readOnly, resolver.ErrDenied, "are enabled")
	s.Answer(400, `{"error": "invalid_scope"}`)
	expect(readOnly, resolver.ErrDenied, "the token's scope")
	s.Answer(503, s.KeyPart)
	expect(readOnly, resolver.ErrUnavailable, "later")
	s.Answer(200, `{"id_token": "", "expires_in": 60}`)
	expect(readOnly, resolver.ErrUnavailable, "has no token")
}
