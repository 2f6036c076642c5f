// Package sigv4 signs a service's requests with AWS Signature Version 4, using AWS's
// own signer. A host that wants it sets [runner.Config.SigV4] to [Sign].
package sigv4

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/service"
)

// The fields of an AWS credential.
const (
	idField     = "access_key_id"
	secretField = "secret_access_key"
	tokenField  = "session_token"
)

var (
	// likeS3 are the services that encode a path once, and take an unsigned body.
	likeS3 = []string{"s3", "s3-object-lambda", "s3-outposts", "s3express"}
	// unsteady are headers that are changed or dropped after signing.
	unsteady = []string{"Accept-Encoding", "Connection", "Keep-Alive", "Te", "Trailer"}

	defaultPorts = map[string]string{"http": ":80", "https": ":443"}
)

// Sign is a [runner.Signer]. It hides each signature, as whoever has one can
// repeat the request for some minutes.
//
// A body without GetBody is held in memory to be hashed, and may be 32 MiB long.
// To S3, one whose length is known streams unsigned instead.
func Sign(ctx context.Context, call *runner.Call, how service.SigV4, req *http.Request) error {
	s3 := slices.Contains(likeS3, how.Service)
	if err := settle(req, s3); err != nil {
		return err
	}
	keys, err := keysOf(ctx, call, how)
	if err != nil {
		return err
	}
	hash, err := payloadHash(req, s3)
	if err != nil {
		return err
	}
	req.Header.Set(hashHeader, hash)
	// A signer that was kept would go on using a key whose secret has been corrected.
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = s3 })
	if err := signer.SignHTTP(ctx, keys, req, hash, how.Service, how.Region, time.Now()); err != nil {
		return err
	}
	// The rest of the header is the key's ID and words that other text shares.
	_, signature, _ := strings.Cut(req.Header.Get("Authorization"), ", Signature=")
	return call.Learn("aws signature", resolver.NewSecret(signature))
}

// settle spells req so that what is signed is what the server works out from what it receives.
func settle(req *http.Request, s3 bool) error {
	u := req.URL
	req.Host, u.Host = "", strings.TrimSuffix(u.Host, defaultPorts[u.Scheme])
	for _, name := range unsteady {
		req.Header.Del(name)
	}
	// The signer writes the query anew, and leaves out in silence what it cannot parse.
	u.RawQuery = strings.ReplaceAll(u.RawQuery, ";", "%3B")
	if _, err := url.ParseQuery(u.RawQuery); err != nil {
		return errors.New("the query cannot be signed, as it has too many parameters or a % that starts no escape; write a percent sign as %25")
	}
	if s3 { // S3 decodes the key, and then escapes all but letters, digits, slashes and -._~
		u.RawPath = strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(u.Path))
	}
	return nil
}

func keysOf(ctx context.Context, call *runner.Call, how service.SigV4) (aws.Credentials, error) {
	fields, err := fieldsOf(ctx, call, how)
	if err != nil {
		return aws.Credentials{}, err
	}
	text := func(name string) string { return strings.TrimSpace(fields[name].Reveal()) }
	keys := aws.Credentials{AccessKeyID: text(idField), SecretAccessKey: text(secretField), SessionToken: text(tokenField)}
	if !keys.HasKeys() {
		return aws.Credentials{}, fmt.Errorf("%s is no AWS credential, as it lacks %s or %s; a person can correct the service's sigv4",
			cmp.Or(how.Credential.String(), "what is stored"), idField, secretField)
	}
	return keys, nil
}

func fieldsOf(ctx context.Context, call *runner.Call, how service.SigV4) (fields map[string]resolver.Secret, err error) {
	if !how.Credential.IsZero() {
		return call.Fields(ctx, how.Credential, idField, secretField, tokenField)
	}
	fields = map[string]resolver.Secret{}
	for name, t := range map[string]ref.Template{idField: how.AccessKeyID, secretField: how.SecretAccessKey, tokenField: how.SessionToken} {
		if fields[name], err = call.Expand(ctx, t); err != nil {
			return nil, err
		}
	}
	return fields, nil
}
