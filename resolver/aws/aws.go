// Package aws serves short-lived AWS credentials, by assuming roles at STS.
//
// aws://NAME leads to a session of the role NAME in [Config.Roles], narrowed to
// that role's scope. Its fields are access_key_id, secret_access_key and
// session_token. A session is reused for 30 seconds, and cannot be
// revoked.
//
// That resolver signs in with the key in its [Config] alone, never with one from a
// variable, a profile or a metadata address.
//
// With [Config.Engine], [Open] serves Secrets Manager or Parameter Store instead.
package aws

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"

	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/internal/cloud"
)

// A Resolver is one parent key and the roles that it assumes. It is safe for concurrent use.
type Resolver struct {
	config   Config
	sessions cloud.Tokens
}

var _ interface {
	resolver.Resolver
	resolver.Lister
	resolver.Checker
} = (*Resolver)(nil)

// New checks c. It does no I/O.
func New(c Config) (*Resolver, error) {
	if cloud.Trim(c.Engine) != "" {
		return nil, cloud.ErrEngine
	}
	c, err := c.normal()
	if err != nil {
		return nil, err
	}
	a := &Resolver{config: c, sessions: cloud.Tokens{}}
	for _, name := range slices.Sorted(maps.Keys(c.Roles)) {
		request, err := c.Roles[name].request(name)
		if err == nil {
			err = a.sessions.Add(name, func(ctx context.Context) (resolver.Credential, error) { return a.assume(ctx, request) })
		}
		if err != nil {
			return nil, fmt.Errorf("role %q: %w", name, err)
		}
	}
	return a, nil
}

// Resolve implements [resolver.Resolver].
func (a *Resolver) Resolve(ctx context.Context, r ref.Ref) (resolver.Credential, error) {
	return a.sessions.Get(ctx, r.Path())
}

// List implements [resolver.Lister]. It names the configured roles.
func (a *Resolver) List(ctx context.Context, p ref.Pattern) ([]ref.Ref, error) {
	return a.sessions.List(ctx, p)
}

// Check implements [resolver.Checker]. It asks STS whether the parent key stands,
// and assumes no role.
func (a *Resolver) Check(ctx context.Context) (resolver.Health, error) {
	x := &cloud.Exchange{Via: a.config.HTTPClient}
	if _, err := a.client(x).GetCallerIdentity(ctx, nil); err != nil {
		return resolver.Health{}, explain(ctx, x, err)
	}
	return resolver.Health{Detail: "signed in to STS in " + a.config.Region}, nil
}

func (a *Resolver) assume(ctx context.Context, request *sts.AssumeRoleInput) (resolver.Credential, error) {
	x := &cloud.Exchange{Via: a.config.HTTPClient}
	answer, err := a.client(x).AssumeRole(ctx, request)
	if err != nil || answer.Credentials == nil {
		return resolver.Credential{}, explain(ctx, x, err)
	}
	session := answer.Credentials
	return resolver.Credential{
		Fields: map[string]resolver.Secret{
			"access_key_id":     resolver.NewSecret(sdk.ToString(session.AccessKeyId)),
			"secret_access_key": resolver.NewSecret(sdk.ToString(session.SecretAccessKey)),
			"session_token":     resolver.NewSecret(sdk.ToString(session.SessionToken)),
		},
		Env: map[string]string{
			"AWS_ACCESS_KEY_ID":     "access_key_id",
			"AWS_SECRET_ACCESS_KEY": "secret_access_key",
			"AWS_SESSION_TOKEN":     "session_token",
		},
		// These close every other way in which AWS's programs find a credential.
		Settings: map[string]string{
			"AWS_*":                       "",
			"AWS_CONFIG_FILE":             os.DevNull,
			"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
			"BOTO_CONFIG":                 os.DevNull,
			"AWS_EC2_METADATA_DISABLED":   "true",
			"AWS_REGION":                  a.config.Region,
			"AWS_DEFAULT_REGION":          a.config.Region,
		},
		Expires: sdk.ToTime(session.Expiration),
	}, nil
}

func (a *Resolver) client(x *cloud.Exchange) *sts.Client {
	c := a.config
	options := sts.Options{
		Region: c.Region, HTTPClient: x.Client(), Retryer: sdk.NopRetryer{}, AppID: "tongs",
		Credentials: sdk.CredentialsProviderFunc(c.key),
	}
	if c.Endpoint != "" {
		options.BaseEndpoint = &c.Endpoint
	}
	return sts.New(options)
}

// advice holds the only error codes that are quoted.
var advice = map[string]string{
	"AccessDenied":            "check the role's arn, its trust policy and external_id, and that the key's user may sts:AssumeRole",
	"InvalidClientTokenId":    "AWS does not know access_key_id, or it is inactive, or the region is not enabled",
	"SignatureDoesNotMatch":   "check secret_access_key, and this machine's clock",
	"ExpiredToken":            "session_token has expired",
	"MalformedPolicyDocument": "check the policy in scope, and policy_arns",
	"PackedPolicyTooLarge":    "shorten the policy in scope, or name fewer policy_arns",
	"RegionDisabledException": "activate STS in this region, or set another",
	"ValidationError":         "duration_seconds may be at most the role's maximum, or an hour if the key is a role's",
}

func explain(ctx context.Context, x *cloud.Exchange, err error) error {
	var code string
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		code = refusal.ErrorCode()
	}
	if code == "Throttling" { // its status is that of a denial
		return fmt.Errorf("%w: STS is throttling requests; try again later", resolver.ErrUnavailable)
	}
	if text, ok := advice[code]; ok {
		return x.Failure(ctx, code+": "+text)
	}
	return x.Failure(ctx, "check the key, the region and the endpoint")
}
