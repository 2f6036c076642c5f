package aws_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/cloudtest"
	"github.com/tongs/tongs/internal/test/proptest"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/aws"
	"github.com/tongs/tongs/resolver/resolvertest"
)

const (
	roleARN   = "arn:aws:iam::123456789012:role/agent"
	policyARN = "arn:aws:iam::123456789012:policy/reports"
)

var (
	agent    = ref.MustParse("aws://agent")
	readOnly = aws.Role{ARN: roleARN, Scope: "read-only"}
)

func configFor(s *cloudtest.STS, role aws.Role) aws.Config {
	return aws.Config{
		Region: "eu-west-1", Endpoint: s.URL, HTTPClient: cloudtest.Client(), Roles: map[string]aws.Role{"agent": role},
		AccessKeyID: resolver.NewSecret(s.AccessKeyID + "\r\n"), SecretAccessKey: resolver.NewSecret(s.SecretAccessKey),
	}
}

func open(t *testing.T, c aws.Config) *aws.Resolver {
	t.Helper()
	a, err := aws.New(c)
	cloudtest.Must(t, err)
	return a
}

// asked returns what STS is asked for a session of role.
func asked(t *testing.T, role aws.Role) url.Values {
	t.Helper()
	s := cloudtest.StartSTS(t)
	_, err := open(t, configFor(s, role)).Resolve(t.Context(), agent)
	cloudtest.Must(t, err)
	return s.Asked()[0]
}

func TestConforms(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "decoy")
	t.Setenv("AWS_PROFILE", "decoy")
	s := cloudtest.StartSTS(t)
	config := configFor(s, readOnly)
	a := open(t, config)
	resolvertest.Run(t, resolvertest.Fixture{
		Resolver: a, Existing: ref.MustParse("aws://agent#session_token"), Value: resolver.NewSecret(s.SessionToken), Missing: ref.MustParse("aws://none"),
	})
	c, err := a.Resolve(t.Context(), agent)
	if err != nil || time.Until(c.Expires).Round(10*time.Minute) != time.Hour || len(s.Asked()) != 1 {
		t.Errorf("%v; expires %v, after %d requests", err, c.Expires, len(s.Asked()))
	}
	cloudtest.Lacks(t, s.SecretAccessKey, config, a, c)
	cloudtest.Lacks(t, s.AccessKeyID, config, a, c)
}

func TestRequest(t *testing.T) {
	got := asked(t, aws.Role{ARN: roleARN, Scope: " S3 ", PolicyARNs: []string{policyARN}, DurationSeconds: 900, ExternalID: "ours"})
	want := url.Values{
		"Action": {"AssumeRole"}, "Version": {"2011-06-15"}, "RoleArn": {roleARN}, "RoleSessionName": {"tongs-agent"},
		"DurationSeconds": {"900"}, "ExternalId": {"ours"}, "PolicyArns.member.1.arn": {policyARN},
		"Policy": {`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":["s3:*"],"Resource":"*"}]}`},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTemplates(t *testing.T) {
	for _, c := range []struct {
		scope, managed, denied string
		allowed                []string
	}{
		{"read-only", "ReadOnlyAccess", "ssm:GetParameter*", nil},
		{"Deploy", "PowerUserAccess", "sso:*", []string{"iam:Get*", "iam:List*", "iam:PassRole"}},
	} {
		got := asked(t, aws.Role{ARN: "arn:aws-cn:iam::123456789012:role/agent", Scope: c.scope})
		var policy struct {
			Statement []struct {
				Effect string
				Action []string
			}
		}
		cloudtest.Must(t, json.Unmarshal([]byte(got.Get("Policy")), &policy))
		actions := map[string][]string{}
		for _, s := range policy.Statement {
			actions[s.Effect] = append(actions[s.Effect], s.Action...)
		}
		if got.Get("PolicyArns.member.1.arn") != "arn:aws-cn:iam::aws:policy/"+c.managed || !slices.Equal(actions["Allow"], c.allowed) ||
			!slices.Contains(actions["Deny"], c.denied) || !slices.Contains(actions["Deny"], "sts:AssumeRole") {
			t.Errorf("%s: %v", c.scope, got)
		}
	}
}

func TestOwnPolicyIsSentWithoutItsWhiteSpace(t *testing.T) {
	got := asked(t, aws.Role{ARN: roleARN, Scope: "\ufeff{\r\n" + strings.Repeat(" ", 3000) + `"Statement": [{"Sid": "a b"}]}`})
	if got.Get("Policy") != `{"Statement":[{"Sid":"a b"}]}` || got.Has("PolicyArns.member.1.arn") {
		t.Error(got)
	}
}

// A session without a policy would have all of the role.
func TestEverySessionHasAPolicy(t *testing.T) {
	s := cloudtest.StartSTS(t)
	proptest.Check(t, func(t *rapid.T) {
		scope := rapid.OneOf(rapid.StringMatching(`[ a-zA-Z0-9*:"{}-]{0,6}`), rapid.String()).Draw(t, "scope")
		a, err := aws.New(configFor(s, aws.Role{ARN: roleARN, Scope: scope}))
		if err != nil {
			return
		}
		if _, err := a.Resolve(t.Context(), agent); err != nil {
			t.Fatal(err)
		}
		all := s.Asked()
		if policy := all[len(all)-1].Get("Policy"); !json.Valid([]byte(policy)) || strings.Contains(policy, `["*`) {
			t.Fatalf("the policy is %q", policy)
		}
	})
}

func TestBadSettings(t *testing.T) {
	s := cloudtest.StartSTS(t)
	role := func(r aws.Role) func(*aws.Config) { return func(c *aws.Config) { c.Roles["agent"] = r } }
	for want, spoil := range map[string]func(*aws.Config){
		"region must":       func(c *aws.Config) { c.Region = "example.com/" },
		"no profile":        func(c *aws.Config) { c.SecretAccessKey = resolver.NewSecret("\n") },
		"only for local":    func(c *aws.Config) { c.Endpoint = "http://sts.example.com" },
		"there is no role":  func(c *aws.Config) { c.Roles = nil },
		`"a/b": the name`:   func(c *aws.Config) { c.Roles["a/b"] = readOnly },
		"arn must":          role(aws.Role{ARN: s.SecretAccessKey, Scope: "s3"}),
		"needs a scope":     role(aws.Role{ARN: roleARN}),
		"scope must":        role(aws.Role{ARN: roleARN, Scope: "readonly"}),
		"not JSON":          role(aws.Role{ARN: roleARN, Scope: "{"}),
		"Latin-1":           role(aws.Role{ARN: roleARN, Scope: `{"Sid":"€"}`}),
		"2049 characters":   role(aws.Role{ARN: roleARN, Scope: fmt.Sprintf(`{"":"%0*d"}`, 2042-len(policyARN), 0), PolicyARNs: []string{policyARN}}),
		"11 managed":        role(aws.Role{ARN: roleARN, Scope: "deploy", PolicyARNs: slices.Repeat([]string{policyARN}, 10)}),
		"entry 1 of policy": role(aws.Role{ARN: roleARN, PolicyARNs: []string{""}}),
		"from 900":          role(aws.Role{ARN: roleARN, Scope: "s3", DurationSeconds: 899}),
	} {
		c := configFor(s, readOnly)
		spoil(&c)
		_, err := aws.New(c)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
		cloudtest.Lacks(t, s.SecretAccessKey, err)
	}
	if err := json.Unmarshal([]byte(`{"roles": {"a": {"scop": "s3"}}}`), new(aws.Config)); err == nil {
		t.Error("a misspelt key is accepted")
	}
}

func TestRefusals(t *testing.T) {
	s := cloudtest.StartSTS(t)
	for _, c := range []struct {
		status     int
		code, want string
		kind       error
	}{
		{403, "AccessDenied", "trust policy", resolver.ErrDenied},
		{403, "SignatureDoesNotMatch", "secret_access_key", resolver.ErrDenied},
		{400, s.AccessKeyID, "check the key", resolver.ErrDenied},
		{400, "Throttling", "later", resolver.ErrUnavailable},
		{503, "ServiceUnavailable", "later", resolver.ErrUnavailable},
		{200, "", "check the endpoint", resolver.ErrUnavailable},
	} {
		s.Answer(c.status, cloudtest.STSError(c.code, s.AccessKeyID))
		a := open(t, configFor(s, readOnly))
		_, resolved := a.Resolve(t.Context(), agent)
		_, checked := a.Check(t.Context())
		for _, err := range []error{resolved, checked} {
			if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%d: want %v and %q, got %v", c.status, c.kind, c.want, err)
			}
			cloudtest.Lacks(t, s.AccessKeyID, err)
		}
	}
}
