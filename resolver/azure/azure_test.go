package azure_test

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"go.uber.org/goleak"

	"github.com/tongs/tongs/internal/test/cloudtest"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/azure"
	"github.com/tongs/tongs/resolver/resolvertest"
)

const manager = "https://management.azure.com"

var (
	arm      = ref.MustParse("azure://arm")
	armToken = ref.MustParse("azure://arm#token")
	token    = cloudtest.AzureToken(manager)
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func configFor(s *cloudtest.Entra) azure.Config {
	return azure.Config{
		TenantID: cloudtest.Tenant, ClientID: cloudtest.ClientID, ClientSecret: resolver.NewSecret(s.ClientSecret + "\r\n"),
		Authority: s.URL, HTTPClient: cloudtest.Client(), Resources: map[string]string{"arm": manager + "/.default"},
	}
}

func open(t *testing.T, c azure.Config) *azure.Resolver {
	t.Helper()
	z, err := azure.New(c)
	cloudtest.Must(t, err)
	t.Cleanup(func() { cloudtest.Must(t, z.Close()) })
	return z
}

func resolve(t *testing.T, z *azure.Resolver, r ref.Ref) resolver.Credential {
	t.Helper()
	c, err := z.Resolve(t.Context(), r)
	cloudtest.Must(t, err)
	return c
}

// serves reports whether c's endpoint gives the token to a request with the header of holder.
func serves(t *testing.T, c, holder resolver.Credential, resource string) bool {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, c.Settings["IDENTITY_ENDPOINT"]+"?resource="+url.QueryEscape(resource), nil)
	cloudtest.Must(t, err)
	req.Header.Set("X-Identity-Header", holder.Fields["identity_header"].Reveal())
	resp, err := cloudtest.Client().Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	cloudtest.Must(t, err)
	return strings.Contains(string(body), token)
}

func TestConforms(t *testing.T) {
	t.Setenv("MSAL_FORCE_REGION", "decoy")
	t.Setenv("AZURE_CLIENT_SECRET", "decoy")
	s := cloudtest.StartEntra(t)
	config := configFor(s)
	z := open(t, config)
	resolvertest.Run(t, resolvertest.Fixture{
		Resolver: z, Existing: armToken, Value: resolver.NewSecret(token), Missing: ref.MustParse("azure://none"), Leased: arm,
	})
	bare, leased := resolve(t, z, armToken), resolve(t, z, arm)
	if bare.Lease.ID != "" || time.Until(bare.Expires).Round(10*time.Minute) != time.Hour {
		t.Errorf("not a bare token for an hour: %v", bare)
	}
	if !leased.Expires.Equal(bare.Expires) || leased.Fields["token"].Reveal() != token {
		t.Errorf("the lease does not carry that token: %v", leased)
	}
	if n := len(s.Asked()); n != 2 {
		t.Errorf("%d sign-ins; want one for the token and one for Check", n)
	}
	cloudtest.Lacks(t, s.ClientSecret, config, z, bare, leased)
	cloudtest.Lacks(t, token, z, leased.Settings, leased.Lease)
}

func TestAzidentityAcceptsTheEndpoint(t *testing.T) {
	c := resolve(t, open(t, configFor(cloudtest.StartEntra(t))), arm)
	t.Setenv("IDENTITY_ENDPOINT", c.Settings["IDENTITY_ENDPOINT"])
	t.Setenv("IDENTITY_HEADER", c.Fields[c.Env["IDENTITY_HEADER"]].Reveal())
	identity, err := azidentity.NewManagedIdentityCredential(&azidentity.ManagedIdentityCredentialOptions{
		ClientOptions: azcore.ClientOptions{Transport: cloudtest.Client()},
	})
	cloudtest.Must(t, err)
	got, err := identity.GetToken(t.Context(), policy.TokenRequestOptions{Scopes: []string{"https://management.core.windows.net//.default"}})
	if err != nil || got.Token != token || got.ExpiresOn.Unix() != c.Expires.Unix() {
		t.Errorf("%v; expires %v, want %v", err, got.ExpiresOn, c.Expires)
	}
	_, err = identity.GetToken(t.Context(), policy.TokenRequestOptions{Scopes: []string{"https://vault.azure.net/.default"}})
	if err == nil || !strings.Contains(err.Error(), "only for "+manager) {
		t.Errorf("for another resource: %v", err)
	}
}

func TestEndpointServesOneLeaseAndOneResource(t *testing.T) {
	z := open(t, configFor(cloudtest.StartEntra(t)))
	first, second := resolve(t, z, arm), resolve(t, z, arm)
	for resource, want := range map[string]bool{
		manager: true, "HTTPS://Management.Azure.com/": true, "": false, manager + ".example.com": false, "https://graph.microsoft.com": false,
	} {
		if serves(t, first, first, resource) != want {
			t.Errorf("serves %q: want %v", resource, want)
		}
	}
	if serves(t, first, second, manager) || serves(t, first, resolver.Credential{}, manager) {
		t.Error("it answers without its own header")
	}

	cloudtest.Must(t, z.Revoke(t.Context(), arm, first.Lease))
	if serves(t, first, first, manager) || !serves(t, second, second, manager) {
		t.Error("Revoke does not end that endpoint alone")
	}
	cloudtest.Must(t, z.Close())
	if _, err := z.Resolve(t.Context(), arm); err == nil || serves(t, second, second, manager) {
		t.Error("an endpoint is served after Close")
	}
	for _, c := range []resolver.Credential{first, second} {
		if _, err := os.Stat(c.Settings["AZURE_CONFIG_DIR"]); err == nil {
			t.Error("a folder outlasts its lease")
		}
	}
}

func TestBadSettings(t *testing.T) {
	s := cloudtest.StartEntra(t)
	for want, spoil := range map[string]func(*azure.Config){
		"tenant_id must":       func(c *azure.Config) { c.TenantID = "../other" },
		"no profile":           func(c *azure.Config) { c.ClientSecret = resolver.Secret{} },
		"authority: http":      func(c *azure.Config) { c.Authority = "http://login.example.com" },
		"there is no resource": func(c *azure.Config) { c.Resources = nil },
		`"arm": it must be`:    func(c *azure.Config) { c.Resources["arm"] = s.ClientSecret },
		"one URI":              func(c *azure.Config) { c.Resources["arm"] = manager + " https://vault.azure.net" },
	} {
		c := configFor(s)
		spoil(&c)
		_, err := azure.New(c)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
		cloudtest.Lacks(t, s.ClientSecret, err)
	}
}

func TestRefusals(t *testing.T) {
	s := cloudtest.StartEntra(t)
	c := configFor(s)
	c.ClientSecret = resolver.NewSecret(s.ClientSecret + "x")
	z := open(t, c)
	expect := func(kind error, want string) {
		t.Helper()
		_, resolved := z.Resolve(t.Context(), arm)
		_, checked := z.Check(t.Context())
		for _, err := range []error{resolved, checked} {
			if !errors.Is(err, kind) || !strings.Contains(err.Error(), want) {
				t.Errorf("want %v and %q, got %v", kind, want, err)
			}
			cloudtest.Lacks(t, s.ClientSecret, err)
		}
	}
	expect(resolver.ErrDenied, "AADSTS7000215: client_secret is wrong")
	s.Answer(400, `{"error_codes": [90002]}`)
	expect(resolver.ErrDenied, "no such tenant_id")
	s.Answer(503, s.ClientSecret)
	expect(resolver.ErrUnavailable, "later")
	s.Answer(200, s.ClientSecret)
	expect(resolver.ErrUnavailable, "check the endpoint")
}
