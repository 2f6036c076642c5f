package aws

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/internal/cloud"
)

// Config holds the parent key, and the roles that it assumes.
type Config struct {
	// Region is where STS is asked, and the default region of commands.
	Region string `json:"region"`
	// Endpoint, if set, replaces the address of STS. Plain http is only for loopback.
	Endpoint string `json:"endpoint"`

	AccessKeyID     resolver.Secret `json:"access_key_id"`
	SecretAccessKey resolver.Secret `json:"secret_access_key"`
	// SessionToken is for a parent key that is itself temporary.
	SessionToken resolver.Secret `json:"session_token"`

	// Roles holds each role under the name that references use.
	Roles map[string]Role `json:"roles"`

	// HTTPClient, if set, sends the requests.
	HTTPClient *http.Client `json:"-"`
}

// A Role is an IAM role, and how much of it a session gets. It needs a Scope or
// PolicyARNs. A session can do only what both they and the role allow.
type Role struct {
	ARN string `json:"arn"`
	// Scope is "read-only", "deploy", a service's prefix such as "s3", or a policy in JSON.
	Scope string `json:"scope"`
	// PolicyARNs name managed policies, which add to what Scope allows.
	PolicyARNs []string `json:"policy_arns"`
	// DurationSeconds is how long a session lasts. The default is an hour.
	DurationSeconds int    `json:"duration_seconds"`
	ExternalID      string `json:"external_id"`
}

// UnmarshalJSON reads the secrets from strings, and refuses unknown keys.
func (c *Config) UnmarshalJSON(data []byte) error {
	type plain Config
	return cloud.Decode(data, &struct {
		*plain
		AccessKeyID     cloud.SecretText `json:"access_key_id"`
		SecretAccessKey cloud.SecretText `json:"secret_access_key"`
		SessionToken    cloud.SecretText `json:"session_token"`
	}{(*plain)(c), cloud.SecretText{Into: &c.AccessKeyID}, cloud.SecretText{Into: &c.SecretAccessKey}, cloud.SecretText{Into: &c.SessionToken}})
}

var (
	validRegion  = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)
	validRoleARN = regexp.MustCompile(`^arn:(aws[a-z-]*):iam::\d{12}:role/\S+$`)
)

// normal drops what people type or paste around a value, and checks the rest.
func (c Config) normal() (Config, error) {
	c.Region, c.Endpoint = strings.ToLower(cloud.Trim(c.Region)), cloud.Trim(c.Endpoint)
	for _, s := range []*resolver.Secret{&c.AccessKeyID, &c.SecretAccessKey, &c.SessionToken} {
		*s = cloud.TrimSecret(*s)
	}
	switch {
	case !validRegion.MatchString(c.Region):
		return c, errors.New("region must be set to a region's code, such as eu-west-1")
	case c.AccessKeyID.Reveal() == "" || c.SecretAccessKey.Reveal() == "":
		return c, errors.New("access_key_id and secret_access_key must be set, as no profile or variable is read")
	case len(c.Roles) == 0:
		return c, errors.New(`there is no role: add roles.NAME = { arn = "…", scope = "read-only" }`)
	case c.Endpoint == "":
		return c, nil
	}
	_, err := cloud.URL("endpoint", c.Endpoint)
	return c, err
}

// request returns what STS is asked for a session of r.
func (r Role) request(name string) (*sts.AssumeRoleInput, error) {
	arn := validRoleARN.FindStringSubmatch(cloud.Trim(r.ARN))
	seconds := cmp.Or(r.DurationSeconds, 3600)
	switch {
	case arn == nil:
		return nil, errors.New("arn must be a role's, such as arn:aws:iam::123456789012:role/agent")
	case seconds < 900 || seconds > 43200:
		return nil, errors.New("duration_seconds must be from 900 to 43200")
	}
	// CloudTrail shows the session's name beside all that it does.
	request := &sts.AssumeRoleInput{RoleArn: &arn[0], RoleSessionName: new("tongs-" + name), DurationSeconds: new(int32(seconds))}
	if id := cloud.Trim(r.ExternalID); id != "" {
		request.ExternalId = &id
	}
	return request, r.narrow(request, arn[1])
}
