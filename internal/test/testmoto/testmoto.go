// Package testmoto runs moto, which imitates AWS, on loopback for a test. Tests
// that use it need the integration build tag.
//
// moto checks signatures, session tokens, and the policies of users and roles. It
// enforces no session policy, duration or expiry: assert those on the request.
package testmoto

import (
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// What a [Server] holds.
const (
	Region  = "us-east-1"
	Account = "123456789012"
	// UserARN may do anything, and [Server.AccessKeyID] is its key.
	UserARN = "arn:aws:iam::" + Account + ":user/parent"
	// RoleARN trusts that user, and may use S3 and nothing else.
	RoleARN = "arn:aws:iam::" + Account + ":role/agent"
)

// A Server refuses a request with a wrong signature. It ends with its test.
type Server struct {
	// URL, such as http://127.0.0.1:41234, serves every service.
	URL                          string
	AccessKeyID, SecretAccessKey string
}

// Start starts moto, makes the user and the role, and turns the checks on.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{URL: serve(t)}

	s.iam(t, "CreateUser", "UserName", "parent")
	s.iam(t, "PutUserPolicy", "UserName", "parent", "PolicyName", "all",
		"PolicyDocument", allow(`"Action": "*", "Resource": "*"`))
	var key struct {
		ID     string `xml:"CreateAccessKeyResult>AccessKey>AccessKeyId"`
		Secret string `xml:"CreateAccessKeyResult>AccessKey>SecretAccessKey"`
	}
	must(t, xml.Unmarshal(s.iam(t, "CreateAccessKey", "UserName", "parent"), &key))
	s.AccessKeyID, s.SecretAccessKey = key.ID, key.Secret

	s.iam(t, "CreateRole", "RoleName", "agent",
		"AssumeRolePolicyDocument", allow(`"Action": "sts:AssumeRole", "Principal": {"AWS": "`+UserARN+`"}`))
	s.iam(t, "PutRolePolicy", "RoleName", "agent", "PolicyName", "s3",
		"PolicyDocument", allow(`"Action": "s3:*", "Resource": "*"`))

	// The body is how many more requests pass unchecked.
	s.post(t, "/moto-api/reset-auth", http.Header{"Content-Type": {"text/plain"}}, "0")
	return s
}

func allow(what string) string {
	return `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", ` + what + `}]}`
}

// iam calls an action with pairs of names and values, before the checks are on.
func (s *Server) iam(t testing.TB, action string, pairs ...string) []byte {
	t.Helper()
	form := url.Values{"Action": {action}, "Version": {"2010-05-08"}}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return s.post(t, "/", http.Header{
		"Content-Type": {"application/x-www-form-urlencoded"},
		// moto picks the service by this.
		"Authorization": {fmt.Sprintf("AWS4-HMAC-SHA256 Credential=none/20260101/%s/iam/aws4_request, SignedHeaders=host, Signature=0", Region)},
	}, form.Encode())
}

func (s *Server) post(t testing.TB, path string, header http.Header, body string) []byte {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+path, strings.NewReader(body))
	must(t, err)
	req.Header = header
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: patience}
	resp, err := client.Do(req)
	must(t, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	must(t, err)
	if resp.StatusCode != http.StatusOK {
		t.Fatalf("moto answers %s:\n%s", resp.Status, answer)
	}
	return answer
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
