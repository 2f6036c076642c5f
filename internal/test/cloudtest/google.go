package cloudtest

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tongs/tongs/internal/test/testsecret"
)

// The service accounts of a [Google].
const (
	Parent = "parent@demo.iam.gserviceaccount.com"
	// Agent is the only one that Parent may impersonate.
	Agent = "agent@demo.iam.gserviceaccount.com"
)

// Google serves sign-ins and impersonation.
type Google struct {
	Server
	// Key is Parent's key file, and KeyPart a line of the private key in it.
	Key, KeyPart string
}

var privateKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// GoogleToken is the token that an account gets for these scopes.
func GoogleToken(account, scopes string) string { return testsecret.New(account + scopes) }

// StartGoogle starts a [Google].
func StartGoogle(t testing.TB) *Google {
	key, err := privateKey()
	Must(t, err)
	g, mux := &Google{}, http.NewServeMux()
	mux.HandleFunc("POST /token", func(w http.ResponseWriter, req *http.Request) { g.signIn(w, req, &key.PublicKey) })
	mux.HandleFunc("POST /v1/projects/-/serviceAccounts/{call}", g.impersonate)
	g.start(t, mux)

	der, err := x509.MarshalPKCS8PrivateKey(key)
	Must(t, err)
	text := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	file, err := json.MarshalIndent(object{
		"type": "service_account", "client_email": Parent, "token_uri": g.URL + "/token",
		"private_key": text, "private_key_id": testsecret.From("key id", testsecret.Hex, 40),
	}, "", "  ")
	Must(t, err)
	g.Key, g.KeyPart = string(file), strings.Split(text, "\n")[10]
	return g
}

func (g *Google) signIn(w http.ResponseWriter, req *http.Request, key *rsa.PublicKey) {
	header, rest, _ := strings.Cut(req.PostFormValue("assertion"), ".")
	payload, seal, _ := strings.Cut(rest, ".")
	digest := sha256.Sum256([]byte(header + "." + payload))
	signature, _ := base64.RawURLEncoding.DecodeString(seal)
	text, _ := base64.RawURLEncoding.DecodeString(payload)
	var claims struct{ Iss, Scope string }
	if rsa.VerifyPKCS1v15(key, crypto.SHA256, digest[:], signature) != nil || json.Unmarshal(text, &claims) != nil || claims.Iss != Parent {
		reply(w, http.StatusBadRequest, object{"error": "invalid_grant"})
		return
	}
	g.record(url.Values{"account": {Parent}, "scope": {claims.Scope}})
	reply(w, http.StatusOK, object{"access_token": GoogleToken(Parent, claims.Scope), "token_type": "Bearer", "expires_in": 3599})
}

func (g *Google) impersonate(w http.ResponseWriter, req *http.Request) {
	var asked struct {
		Scope    []string
		Lifetime string
	}
	if json.NewDecoder(req.Body).Decode(&asked) != nil || req.PathValue("call") != Agent+":generateAccessToken" ||
		req.Header.Get("Authorization") != "Bearer "+GoogleToken(Parent, "https://www.googleapis.com/auth/cloud-platform") {
		reply(w, http.StatusForbidden, object{"error": object{"status": "PERMISSION_DENIED", "message": req.Header.Get("Authorization")}})
		return
	}
	scopes := strings.Join(asked.Scope, " ")
	g.record(url.Values{"account": {Agent}, "scope": {scopes}, "lifetime": {asked.Lifetime}})
	lifetime, _ := time.ParseDuration(asked.Lifetime)
	reply(w, http.StatusOK, object{"accessToken": GoogleToken(Agent, scopes), "expireTime": time.Now().Add(lifetime).Format(time.RFC3339)})
}
