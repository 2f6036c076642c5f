package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/cloudtest"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/plugin"
	"github.com/tongs/tongs/resolver/resolvertest"
)

const azureManager = "https://management.azure.com"

var (
	googleToken = cloudtest.GoogleToken(cloudtest.Agent, "https://www.googleapis.com/auth/cloud-platform.read-only")
	azureToken  = cloudtest.AzureToken(azureManager)
)

func TestCloudPluginsConform(t *testing.T) {
	sts, google, entra := cloudtest.StartSTS(t), cloudtest.StartGoogle(t), cloudtest.StartEntra(t)
	for name, c := range map[string]struct {
		settings, field, value string
		leased                 ref.Ref
	}{
		"aws": {field: "session_token", value: sts.SessionToken, settings: fmt.Sprintf(
			`{"region": "eu-west-1", "endpoint": %q, "access_key_id": %q, "secret_access_key": %q,
			"roles": {"a": {"arn": "arn:aws:iam::123456789012:role/agent", "scope": "s3"}}}`, sts.URL, sts.AccessKeyID, sts.SecretAccessKey)},
		"gcp": {field: "token", value: googleToken, settings: fmt.Sprintf(
			`{"service_account_key": %q, "iam_endpoint": %q, "tokens": {"a": {"scope": "read-only", "impersonate": %q}}}`,
			google.Key, google.URL, cloudtest.Agent)},
		"azure": {field: "token", value: azureToken, leased: ref.MustParse("cloud://a"), settings: fmt.Sprintf(
			`{"tenant_id": %q, "client_id": %q, "client_secret": %q, "authority": %q, "resources": {"a": %q}}`,
			cloudtest.Tenant, cloudtest.ClientID, entra.ClientSecret, entra.URL, azureManager)},
	} {
		t.Run(name, func(t *testing.T) {
			client, err := plugin.New(mask.New(), plugin.Config{Name: name, Path: binary(t, "cmd/tongs-plugin-"+name), Settings: json.RawMessage(c.settings)})
			must(t, err)
			defer func() { must(t, client.Close()) }()
			resolvertest.Run(t, resolvertest.Fixture{
				Resolver: client, Existing: ref.MustParse("cloud://a#" + c.field), Value: resolver.NewSecret(c.value),
				Missing: ref.MustParse("cloud://none"), Leased: c.leased,
			})
		})
	}
}

// A cloudUser has a cloud's plugin, and the command probe, which would inherit every variable.
type cloudUser struct {
	*user
	cloud string
}

type cloudRun struct {
	ExitCode       int `json:"exit_code"`
	Stdout, Stderr string
}

// newCloudUser stores parent as local://parent, and sets each of decoys to "decoy".
func newCloudUser(t *testing.T, cloud, parent string, decoys ...string) cloudUser {
	u := cloudUser{newUser(t), cloud}
	binary(t, "cmd/tongs-plugin-"+cloud) // which puts it beside tongs
	u.secrets["parent"] = parent
	u.tongs(parent, "secret", "set", "parent")
	for _, name := range decoys {
		u.env = append(u.env, name+"=decoy")
	}
	return u
}

// start serves the resolver with these settings, which further tables may follow.
func (u cloudUser) start(settings string) *session {
	u.configure(fmt.Sprintf("%s\n[resolvers.%s]\nplugin = %[2]q\n%s",
		u.allow("probe", binary(u.t, "internal/test/e2e/testdata/probe")), u.cloud, settings))
	return u.serve()
}

func (u cloudUser) allow(command, path string) string {
	return fmt.Sprintf("[commands.%s]\npath = %q\nsecrets = ['%s://*']\ninherit = ['*']\n", command, path, u.cloud)
}

// bearerService is the service api, which answers 200 only to token.
func (u cloudUser) bearerService(reference, token string) string {
	u.secrets["token"] = token
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, req.Header.Get("Authorization"))
	}))
	u.t.Cleanup(api.Close)
	return fmt.Sprintf("[services.api]\nbase_url = %q\nheaders = { Authorization = 'Bearer {{%s}}' }\n", api.URL, reference)
}

func (s *session) wantAPIAccess() {
	s.t.Helper()
	if got := result[struct{ Status int }](s, "api_call", `{"service": "api", "path": "/"}`); got.Status != http.StatusOK {
		s.t.Errorf("api_call: status %d", got.Status)
	}
}

// wantCloudVariables checks that a command with the credential has these, no decoy, and no parent.
func (s *session) wantCloudVariables(credential string, want ...string) {
	s.t.Helper()
	if without := result[cloudRun](s, "exec", `{"command": "probe"}`).Stdout; !strings.Contains(without, "=decoy") {
		s.t.Fatalf("no decoy is inherited to begin with:\n%s", without)
	}
	env := result[cloudRun](s, "exec", fmt.Sprintf(`{"command": "probe", "credentials": [%q]}`, credential)).Stdout
	for _, variable := range want {
		if !strings.Contains("\n"+env, "\n"+variable) {
			s.t.Errorf("the command lacks %s:\n%s", variable, env)
		}
	}
	if strings.Contains(env, "=decoy") || strings.Contains(env, "local://parent") {
		s.t.Errorf("the command has too much:\n%s", env)
	}
}

func TestGoogleCloud(t *testing.T) {
	google := cloudtest.StartGoogle(t)
	u := newCloudUser(t, "gcp", google.Key, "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CREDENTIALS", "GCLOUD_KEYFILE_JSON",
		"CLOUDSDK_CONFIG", "CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT")
	u.secrets["key"] = google.KeyPart
	s := u.start(fmt.Sprintf(`service_account_key = "{{local://parent}}"
project = "shop"
iam_endpoint = %q
tokens.readonly = { scope = "read-only", impersonate = %q }
`, google.URL, cloudtest.Agent) + u.bearerService("gcp://readonly#token", googleToken))

	s.wantCloudVariables("gcp://readonly", "CLOUDSDK_AUTH_ACCESS_TOKEN=[hidden:gcp://readonly", "GOOGLE_OAUTH_ACCESS_TOKEN=[hidden:gcp://readonly",
		"GOOGLE_APPLICATION_CREDENTIALS="+os.DevNull, "CLOUDSDK_CONFIG=", "CLOUDSDK_CORE_PROJECT=shop")
	s.wantAPIAccess()
	if asked := google.Asked(); len(asked) != 2 {
		t.Errorf("want one sign-in and one impersonation, got %v", asked)
	}
}

func TestAzure(t *testing.T) {
	entra := cloudtest.StartEntra(t)
	u := newCloudUser(t, "azure", entra.ClientSecret, "AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET", "AZURE_CONFIG_DIR",
		"ARM_CLIENT_SECRET", "MSI_ENDPOINT", "IDENTITY_SERVER_THUMBPRINT")
	s := u.start(fmt.Sprintf(`tenant_id = %q
client_id = %q
client_secret = "{{local://parent}}"
authority = %q
resources.arm = %q
`, cloudtest.Tenant, cloudtest.ClientID, entra.URL, azureManager) +
		u.allow("app", binary(t, "internal/test/e2e/testdata/azuretoken")) + u.bearerService("azure://arm#token", azureToken))
	app := func(resource string) cloudRun {
		return result[cloudRun](s, "exec", `{"command": "app", "args": ["`+resource+`/.default"], "credentials": ["azure://arm"]}`)
	}

	// This comes first, so that nothing else has taught Tongs the token.
	got := app(azureManager)
	endpoint, tokens, _ := strings.Cut(got.Stdout, "\n")
	if got.ExitCode != 0 || tokens != strings.Repeat("[hidden:azure://arm#token]\n", 2) {
		t.Fatalf("%+v", got)
	}
	if resp, err := cloudtest.Client().Get(endpoint); err == nil {
		resp.Body.Close()
		t.Error("the endpoint outlasts the command")
	}
	if got := app("https://vault.azure.net"); got.ExitCode == 0 || !strings.Contains(got.Stderr, "only for "+azureManager) {
		t.Errorf("for another resource: %+v", got)
	}
	s.wantCloudVariables("azure://arm", "IDENTITY_HEADER=[hidden:azure://arm#identity_header]", "AZURE_CONFIG_DIR=")
	s.wantAPIAccess()
	if asked := entra.Asked(); len(asked) != 1 {
		t.Errorf("want one sign-in, got %v", asked)
	}
}
