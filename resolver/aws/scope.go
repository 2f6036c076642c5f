package aws

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/aws-sdk-go-v2/service/sts/types"

	"github.com/tongs/tongs/resolver/internal/cloud"
)

// STS's limits on session policies. The first counts the ARNs too.
const (
	maxPolicyLength = 2048
	maxPolicyARNs   = 10
)

// A template is one of AWS's managed policies, and amendments to it.
type template struct {
	managed     string
	allow, deny []string
}

// Both deny assuming a role, as the next session would be free of this one's policies.
var templates = map[string]template{
	"read-only": {
		managed: "ReadOnlyAccess",
		// These read secrets and make credentials, which Tongs would not know to mask.
		deny: []string{
			"sts:AssumeRole", "secretsmanager:GetSecretValue", "secretsmanager:BatchGetSecretValue", "ssm:GetParameter*",
			"ec2:GetPasswordData", "ecr:GetAuthorizationToken", "codeartifact:GetAuthorizationToken",
			"cognito-identity:GetCredentialsForIdentity", "cognito-identity:GetOpenIdToken*",
		},
	},
	"deploy": {
		managed: "PowerUserAccess",
		// A deployment gives its functions and tasks roles that exist.
		allow: []string{"iam:Get*", "iam:List*", "iam:PassRole"},
		// PowerUserAccess leaves out IAM, but not Identity Center.
		deny: []string{
			"sts:AssumeRole", "sso:*", "sso-directory:*", "identitystore:*", "cloudtrail:StopLogging", "cloudtrail:DeleteTrail",
		},
	},
}

var (
	validService   = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	validPolicyARN = regexp.MustCompile(`^arn:aws[a-z-]*:iam::(aws|\d{12}):policy/\S+$`)
	// notServices would pass for one, and give a session that can do nothing.
	notServices = []string{"readonly", "read", "write", "read-write", "admin", "all", "full", "none", "custom"}
)

// narrow adds r's session policies to request.
func (r Role) narrow(request *sts.AssumeRoleInput, partition string) error {
	policy, managed, err := parseScope(cloud.Trim(r.Scope))
	if err != nil {
		return err
	}
	var arns []string
	if managed != "" {
		arns = append(arns, "arn:"+partition+":iam::aws:policy/"+managed)
	}
	for i, arn := range r.PolicyARNs {
		if arn = cloud.Trim(arn); !validPolicyARN.MatchString(arn) {
			return fmt.Errorf("entry %d of policy_arns must be a policy's, such as arn:aws:iam::123456789012:policy/reports", i+1)
		}
		arns = append(arns, arn)
	}
	switch length := utf8.RuneCountInString(policy + strings.Join(arns, "")); {
	case length == 0:
		return errors.New(`it needs a scope, such as "read-only", or policy_arns`)
	case len(arns) > maxPolicyARNs:
		return fmt.Errorf("it has %d managed policies, and STS takes %d", len(arns), maxPolicyARNs)
	case length > maxPolicyLength:
		return fmt.Errorf("its policies are %d characters long, and STS takes %d; move the policy to IAM, and name it in policy_arns", length, maxPolicyLength)
	}
	if policy != "" {
		request.Policy = &policy
	}
	for _, arn := range arns {
		request.PolicyArns = append(request.PolicyArns, types.PolicyDescriptorType{Arn: &arn})
	}
	return nil
}

// parseScope returns the inline policy that a scope stands for, and any managed one.
func parseScope(scope string) (policy, managed string, err error) {
	word := strings.ToLower(scope)
	t, ok := templates[word]
	switch {
	case scope == "":
		return "", "", nil
	case strings.HasPrefix(scope, "{"):
		policy, err = compact(scope)
		return policy, "", err
	case ok:
	case validService.MatchString(word) && !slices.Contains(notServices, word):
		t.allow = []string{word + ":*"}
	default:
		return "", "", errors.New(`scope must be "read-only", "deploy", a service's prefix such as "s3", or a policy in JSON`)
	}
	policy, err = t.policy()
	return policy, t.managed, err
}

func (t template) policy() (string, error) {
	type statement struct {
		Effect   string
		Action   []string
		Resource string
	}
	statements := slices.DeleteFunc([]statement{{"Allow", t.allow, "*"}, {"Deny", t.deny, "*"}},
		func(s statement) bool { return len(s.Action) == 0 })
	text, err := json.Marshal(struct {
		Version   string
		Statement []statement
	}{"2012-10-17", statements})
	return string(text), err
}

// compact drops a policy's white space, which counts against the limit.
func compact(policy string) (string, error) {
	var out bytes.Buffer
	if err := json.Compact(&out, []byte(policy)); err != nil {
		return "", fmt.Errorf("the policy in scope is not JSON: %w", err)
	}
	if strings.ContainsFunc(policy, func(c rune) bool { return c > unicode.MaxLatin1 }) {
		return "", errors.New("the policy in scope has a character beyond Latin-1, which STS refuses")
	}
	return out.String(), nil
}
