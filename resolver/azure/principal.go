package azure

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"

	"github.com/AzureAD/microsoft-authentication-library-for-go/apps/confidential"

	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/internal/cloud"
)

// A principal is the service principal whose secret is the parent credential.
type principal struct {
	tenant, id string
	secret     resolver.Secret
	authority  *url.URL
	client     *http.Client
}

// It becomes part of a URL's path.
var validTenant = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.-]*$`)

func newPrincipal(c Config) (_ *principal, err error) {
	p := &principal{tenant: cloud.Trim(c.TenantID), id: cloud.Trim(c.ClientID), secret: cloud.TrimSecret(c.ClientSecret), client: c.HTTPClient}
	switch {
	case !validTenant.MatchString(p.tenant):
		return nil, errors.New("tenant_id must be set to the directory's ID or domain")
	case p.id == "" || p.secret.Reveal() == "":
		return nil, errors.New("client_id and client_secret must be set, as no profile or variable is read")
	}
	p.authority, err = cloud.Origin("authority", cmp.Or(c.Authority, "https://login.microsoftonline.com"))
	return p, err
}

// signIn uses MSAL, the library beneath azidentity. azidentity itself obeys
// variables, one of which sends it to a metadata address.
func (p *principal) signIn(ctx context.Context, resource string) (resolver.Credential, error) {
	x := &cloud.Exchange{Via: p.client, To: p.authority}
	secret, err := confidential.NewCredFromSecret(p.secret.Reveal())
	if err != nil {
		return resolver.Credential{}, explain(ctx, x)
	}
	client, err := confidential.New("https://"+p.authority.Host+"/"+p.tenant, p.id, secret,
		confidential.WithHTTPClient(x.Client()), confidential.WithInstanceDiscovery(false),
		confidential.WithAzureRegion("DisableMsalForceRegion")) // the one variable that MSAL would obey
	if err != nil {
		return resolver.Credential{}, explain(ctx, x)
	}
	answer, err := client.AcquireTokenByCredential(ctx, []string{resource + defaultScope})
	if err != nil {
		return resolver.Credential{}, explain(ctx, x)
	}
	return resolver.Credential{Fields: map[string]resolver.Secret{"token": resolver.NewSecret(answer.AccessToken)}, Expires: answer.ExpiresOn}, nil
}

// advice goes by the number of Entra's error.
var advice = map[int]string{
	90002:   "there is no such tenant_id",
	500011:  "the tenant does not know the resource",
	700016:  "the tenant has no application with this client_id",
	7000215: "client_secret is wrong; store the secret's value, not its ID",
	7000222: "client_secret has expired; make a new one",
}

func explain(ctx context.Context, x *cloud.Exchange) error {
	text := "check tenant_id, client_id, client_secret and the resource"
	var refusal struct {
		Codes []int `json:"error_codes"`
	}
	if json.Unmarshal(x.Refusal(), &refusal) == nil && len(refusal.Codes) > 0 {
		code := refusal.Codes[0]
		text = fmt.Sprintf("AADSTS%d: %s", code, cmp.Or(advice[code], text))
	}
	return x.Failure(ctx, text)
}
