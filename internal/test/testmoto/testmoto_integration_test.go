//go:build integration

package testmoto_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/tongs/tongs/internal/test/testmoto"
)

// Other tests conclude from a request that passes, so a wrong one must not.
func TestSignaturesAreChecked(t *testing.T) {
	s := testmoto.Start(t)
	assume := func(secret string) error {
		_, err := sts.New(sts.Options{
			Region: testmoto.Region, BaseEndpoint: &s.URL, HTTPClient: &http.Client{Transport: &http.Transport{}},
			Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
				return aws.Credentials{AccessKeyID: s.AccessKeyID, SecretAccessKey: secret}, nil
			}),
		}).AssumeRole(t.Context(), &sts.AssumeRoleInput{RoleArn: new(testmoto.RoleARN), RoleSessionName: new("test")})
		return err
	}
	if err := assume(s.SecretAccessKey); err != nil {
		t.Errorf("with the user's key: %v", err)
	}
	if err := assume("wrong"); err == nil || !strings.Contains(err.Error(), "SignatureDoesNotMatch") {
		t.Errorf("with another: %v", err)
	}
}
