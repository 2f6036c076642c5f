package cloudtest

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
)

// The service principal of an [Entra].
const (
	Tenant   = "11111111-1111-1111-1111-111111111111"
	ClientID = "22222222-2222-2222-2222-222222222222"
)

// Entra serves Azure's sign-ins.
type Entra struct {
	Server
	ClientSecret string
}

// AzureToken is the token for a resource.
func AzureToken(resource string) string { return testsecret.New(resource) }

// StartEntra starts an [Entra].
func StartEntra(t testing.TB) *Entra {
	e, mux := &Entra{ClientSecret: testsecret.New("client secret")}, http.NewServeMux()
	mux.HandleFunc("GET /"+Tenant+"/v2.0/.well-known/openid-configuration", func(w http.ResponseWriter, req *http.Request) {
		base := "https://" + req.Host + "/" + Tenant
		reply(w, http.StatusOK, object{
			"issuer": base + "/v2.0", "authorization_endpoint": base + "/oauth2/v2.0/authorize", "token_endpoint": base + "/oauth2/v2.0/token",
		})
	})
	mux.HandleFunc("POST /"+Tenant+"/oauth2/v2.0/token", func(w http.ResponseWriter, req *http.Request) {
		secret := req.PostFormValue("client_secret")
		if secret != e.ClientSecret || req.PostFormValue("client_id") != ClientID || req.PostFormValue("grant_type") != "client_credentials" {
			reply(w, http.StatusUnauthorized, object{"error": "invalid_client", "error_codes": []int{7000215}, "error_description": secret})
			return
		}
		resource, _, _ := strings.Cut(req.PostFormValue("scope"), "/.default")
		e.record(url.Values{"resource": {resource}})
		reply(w, http.StatusOK, object{"access_token": AzureToken(resource), "token_type": "Bearer", "expires_in": 3599})
	})
	e.start(t, mux)
	return e
}
