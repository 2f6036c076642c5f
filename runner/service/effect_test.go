package service_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/runner/service"
)

// classify takes a method, a target and perhaps a body, with spaces between them.
func classify(t *testing.T, s service.Service, request string) flow.Policy {
	t.Helper()
	words := append(strings.SplitN(request, " ", 3), "")
	u, err := s.URL(words[1])
	if err == nil {
		_, err = s.Admit(words[0], u)
	}
	if err != nil {
		t.Fatal(request, err)
	}
	defaults := map[string]string{"/repos/o/r": "trunk", "/repositories/1": "trunk", "/api/v4/projects/1": "trunk", "/api/v4/projects/g%2Fr": "trunk"}
	return s.Classify(words[0], u, service.Evidence{
		Body:          func() string { return words[2] },
		DefaultBranch: func(repository *url.URL) string { return defaults[repository.EscapedPath()] },
	})
}

func TestEffectsOfTemplates(t *testing.T) {
	for template, effects := range map[string]map[flow.Effect][]string{
		"anthropic": {
			flow.Read:     {"GET /v1/organizations/users"},
			flow.Write:    {"POST /v1/messages"},
			flow.Critical: {"POST /v1/organizations/invites", "POST /v1/tunnels/t/reveal_token"},
		},
		"aws": {
			flow.Read:  {"GET /bucket?acl", "GET /?prefix=Delete"},
			flow.Write: {"PUT /bucket/key data", "POST /bucket/key?uploads", "POST / Action=ListUsers", `POST / {"QueueUrl": "q"}`},
			flow.Critical: {
				"PUT /bucket?policy {}", "PUT /bucket/key?acl", "POST /bucket?delete", "POST / Version=1&Action=CreateAccessKey",
				"GET /?Action=AttachUserPolicy", "POST / Action=TerminateInstances",
			},
		},
		"azure": {
			flow.Read: {"GET /subscriptions/s/resourceGroups/g/providers/Microsoft.Authorization/roleAssignments"},
			flow.Write: {
				"POST /subscriptions/s/resourceGroups/g/providers/Microsoft.Web/sites/keys/restart",
				`PUT /subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts/a {"properties": {"allowBlobPublicAccess": false}}`,
			},
			flow.Critical: {
				"PUT /subscriptions/s/providers/microsoft.authorization/roleAssignments/1 {}",
				"POST /subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts/a/listKeys",
				`PATCH /subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts/a/blobServices/default/containers/c {"properties": {"publicAccess": "Blob"}}`,
				"POST /subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/m/runCommand",
			},
		},
		"cloudflare": {
			flow.Read:  {"GET /user/tokens/verify"},
			flow.Write: {"POST /zones/z/dns_records", "POST /zones/z/purge_cache", `POST /zones/z/dns_records/batch {"posts": []}`},
			flow.Critical: {
				"POST /user/tokens", "PUT /accounts/a/tokens/1/value", "POST /accounts/a/members",
				"PUT /accounts/a/r2/buckets/b/domains/managed", "PUT /accounts/a/workers/scripts/s/secrets",
				"GET /accounts/a/cfd_tunnel/1/token", `POST /zones/z/dns_records/batch {"deletes": []}`,
			},
		},
		"gcp": {
			flow.Read: {"POST /v3/projects/p:getIamPolicy"},
			flow.Write: {
				"POST https://storage.googleapis.com/upload/storage/v1/b/b/o?name=a data",
				`PATCH https://storage.googleapis.com/storage/v1/b/b {"labels": {}}`,
			},
			flow.Critical: {
				"POST /v3/projects/p:setIamPolicy", "PUT https://storage.googleapis.com/storage/v1/b/b/iam",
				"POST https://storage.googleapis.com/storage/v1/b/b/o/a%2Fb/acl",
				"POST https://storage.googleapis.com/upload/storage/v1/b/b/o?predefinedAcl=publicRead data",
				`PATCH https://storage.googleapis.com/storage/v1/b/b {"acl": []}`,
				"POST https://storage.googleapis.com/storage/v1/projects/p/hmacKeys",
				"PUT https://sqladmin.googleapis.com/v1/projects/p/instances/i/users",
			},
		},
		"github": {
			flow.Read: {
				"GET /repos/o/r/pulls/1/merge", "head /user", "GET /graphql?query={a}",
				`POST /graphql {"query": "{ viewer { deletedAt } }", "variables": {"a": "mutation"}}`,
				`POST https://github.com/o/r.git/info/lfs/objects/batch {"operation": "download"}`,
			},
			flow.Write: {
				"POST /repos/o/r/issues", "POST /repos/o/r/git-upload-pack",
				"POST /repos%2Fo%2Fr%2Fissues%3F/x/git-upload-pack", `POST /graphql {"query": "mutation { addComment }"}`,
				`POST /graphql {"query": "\u006dutation { a }"}`,
				`POST https://github.com/o/r.git/info/lfs/objects/batch {"operation": "upload"}`,
				"POST https://github.com/o/r.git/info/lfs/objects/batch", `PATCH /repos/o/r {"description": "a", "private": true}`,
				`PATCH /repos/o/r/git/refs/heads/a {"sha": "1", "force": false}`, `PUT /repos/o/r/contents/config/environments/test.rb {"branch": "a"}`,
				`POST /graphql {"query": "mutation { createPullRequest { pullRequest { mergeable ...F } } } fragment F on PullRequest { mergeStateStatus }"}`,
				`POST /graphql {"query": "mutation { merge: addComment(body: \"delete it\") { id } } # mergePullRequest"}`,
			},
			flow.Critical: {
				"GET /graphql?query=%6dutation+{deleteRef}&a=%zz", `GET /graphql {"query": "{ a }"}`, "GET /graphql?id=stored",
				"PATCH /repos/o/r/hooks/1", "DELETE /repos/o/r", "PUT /repos/o/r/pulls/1/merge", "PUT /repositories/1/pulls/1/merge/",
				"PUT /repos/o/r/PULLS/1/Merge", "PUT /repos/o/r/pulls/1/merge-async", "PUT /repos/o/r/pulls//1/merge",
				"PUT /repos/o/r/pulls/1%2Fmerge", "PUT /repos/o/r/pulls/1/merge;a=b", "PUT /repos/o/r/pulls/1/merge.json",
				"PUT /repos/o/r/pulls/1/%256derge", "PUT /repos/o/r/pulls/1/merge%3Fa/b",
				`POST /graphql {"query": "mutation { a: mergePullRequest }"}`,
				`POST /graphql {"query": "mutation { mergePullRequest }", "query": "{ a }"}`,
				`POST /graphql {"query": "{ a }", "Query": "mutation { mergePullRequest }"}`,
				`POST /graphql {"query": "{ a }", "id": "stored"}`, `POST /graphql [{"query": "{ a }"}]`, "POST /graphql",
				`POST /graphql {"query": "{ a }", "variables": {"a": "&%71uery=%6dutation{mergePullRequest}&"}}`,
				`POST /graphql?query=mutation {"query": "{ a }"}`, `POST /GraphQL/ {"query": "{ a }"}`, `PATCH /repos/o/r {"private": false}`,
				`PATCH /repositories/1 {"visibility": "public"}`, "POST /user/repos", `PATCH /repos/o/r/git/refs/heads/a/b {"force": true}`,
				"PUT /repos/o/r/branches/a/b/protection", "POST /repos/o/r/rulesets", "PUT /repos/o/r/actions/secrets/A",
				"POST /orgs/o/actions/runners/registration-token", "POST /app/installations/1/access_tokens",
				"PUT /orgs/o/organization-roles/users/u/1",
				`POST /graphql {"query": "mutation { ...A } fragment A on Mutation { ...A ... { mergeBranch } }"}`,
				`POST /graphql {"query": "query A { a } mutation B { a } mutation C { updateRefs }"}`,
				`POST /graphql {"query": "mutation { a("}`,
			},
		},
		"gitlab": {
			flow.Read: {
				`POST https://gitlab.com/api/graphql {"query": "{ a }"}`,
				`POST https://gitlab.com/g/r.git/info/lfs/objects/batch {"operation": "download"}`,
			},
			flow.Write: {
				"PUT /projects/1 description=a", `POST /projects/1/repository/commits {"branch": "a"}`,
				"PUT /projects/g%2Fr/repository/files/src%2Fhooks%2Fa.ts branch=a", `POST /projects/1/merge_requests/2/notes {"body": "See g/r/-/merge_requests/1"}`,
				`POST https://gitlab.com/api/graphql {"query": "mutation { createNote { note { userPermissions { canDelete } } } }"}`,
			},
			flow.Critical: {
				"PUT /projects/g%2Fr/merge_requests/1/merge", "PUT /projects/g%2Fr visibility=public", "PUT /projects/1?visibility=internal {}",
				`POST /projects/g%2Fr/merge_requests/2/notes {"body": "Fine\r\n/Mer\rge"}`, "PUT /projects/1/merge_requests/2 description=%2Fmerge",
				"POST /projects/1/protected_branches", "POST /projects/1/variables", "POST /projects/1/remote_mirrors",
				"POST /users/1/impersonation_tokens", "POST /user/runners", `POST /projects/1/repository/commits {"force": true}`,
				`POST https://gitlab.com/api/graphql {"query": "mutation { runnersRegistrationTokenReset }"}`,
			},
		},
		"google": {
			flow.Write:    {"POST /v1beta/models/m:generateContent"},
			flow.Critical: {"POST /v1alpha/auth_tokens", "POST /v1beta/tunedModels/m/permissions"},
		},
		"linear": {
			flow.Read:  {`POST /graphql {"query": "{ issues }"}`},
			flow.Write: {`POST /graphql {"query": "mutation { issueCreate { issue { canDelete } } }"}`},
			flow.Critical: {
				`POST /graphql {"query": "mutation { issueDelete }"}`, `POST /graphql {"query": "mutation { organizationInviteCreate }"}`,
				`POST /graphql {"query": "mutation { userChangeRole }"}`,
			},
		},
		"msgraph": {
			flow.Write: {`PATCH /users/u {"jobTitle": "a"}`, "POST /me/events"},
			flow.Critical: {
				"POST /$batch", "POST /%24batch", `PATCH /users/u {"passwordProfile": {}}`, "POST /applications/1/addPassword",
				"POST /groups/g/members/$ref", `PATCH /groups/g {"members@odata.bind": []}`, "POST /roleManagement/directory/roleAssignments",
				"POST /me/drive/items/1/createLink",
			},
		},
		"npm": {
			flow.Read:     {"POST /-/npm/v1/security/advisories/bulk"},
			flow.Critical: {"PUT /a", "POST /-/npm/v1/tokens", "POST /-/package/@s%2Fa/access", "POST /-/stage/1/approve"},
		},
		"openai": {
			flow.Write:    {"POST /responses"},
			flow.Critical: {"POST /organization/admin_api_keys", "POST /organization/invites", "POST /projects/p/users/u/roles"},
		},
		"sentry": {
			flow.Read:     {"GET /organizations/o/members/"},
			flow.Write:    {`PUT /organizations/o/issues/1/ {"status": "resolved"}`, "POST /organizations/o/releases/"},
			flow.Critical: {"POST /organizations/o/members/", "POST /projects/o/p/keys/", `PUT /organizations/o/issues/1/ {"isPublic": true}`},
		},
		"slack": {
			flow.Read:  {"POST /conversations.history", "GET /users.list", "GET https://files.slack.com/files-pri/T/a.png"},
			flow.Write: {"GET /chat.postMessage", "POST /chat.postMessage", "GET /chat.postMessage;.list", "GET /chat.postMessage%3F.list"},
			flow.Critical: {
				"GET /chat.delete", "POST /admin.users.remove", "GET /conversations.invite", "POST /files.sharedPublicURL",
				"POST /tooling.tokens.rotate",
			},
		},
		"stripe": {
			flow.Read:  {"GET /v1/charges"},
			flow.Write: {"POST /v1/customers"},
			flow.Critical: {
				"POST /v1/refunds", "POST /v1/payment_intents/pi_1/confirm", "POST /v1/accounts/a/external_accounts", "POST /v1/issuing/cards",
				"POST /v1/webhook_endpoints",
			},
		},
		"vercel": {
			flow.Read:  {"GET /v10/projects/p/env"},
			flow.Write: {"POST /v13/deployments", `PATCH /v9/projects/p {"buildCommand": "make"}`},
			flow.Critical: {
				"POST /v3/user/tokens", "POST /v10/projects/p/env", "POST /v2/teams/t/members", `PATCH /v9/projects/p {"ssoProtection": null}`,
				"POST /v1/registrar/domains/d/buy",
			},
		},
	} {
		s := anyTemplate(t, template, "")
		for want, requests := range effects {
			for _, request := range requests {
				if got := classify(t, s, request).Effect; got != want {
					t.Errorf("%s %s: got %s, want %s", template, request, got, want)
				}
			}
		}
	}
}

func TestWhatIsCriticalInAPushIsSoByAnAPI(t *testing.T) {
	const graphQL = "POST https://gitlab.com/api/graphql "
	for template, c := range map[string]struct{ write, critical []string }{
		"github": {
			[]string{
				`PUT /repos/o/r/contents/a {"branch": "main"}`, `PUT /repositories/1/contents/a/ {"branch": "not-trunk"}`,
				`PUT /repos/o/r/contents/git/refs/tags/releases {"branch": "a"}`, `PATCH /repos/o/r/git/refs/heads%2Fa {"sha": "1"}`,
				`POST /repos/o/r/git/refs {"ref": "refs/heads/a/b"}`, `PATCH /repos/o/r/releases/1 {"body": "a"}`,
				`POST /repos/o/r/releases/generate-notes {"tag_name": "v1"}`, `POST /repos/o/r/git/commits {"message": "a"}`,
			},
			[]string{
				`PUT /repos/o/r/contents/a {"message": "a"}`, `PUT /repos/o/r/contents/a {"branch": "trunk"}`, `PUT /repos/o/r/contents/a {"branch": null}`,
				`PUT /repos/o/r/contents/a {"branch": "refs/heads/trunk"}`, `PUT /repos/o/r/contents/a {"author": {"branch": "a"}}`,
				`PUT /repos/o/r/contents/a {"Branch": "a"}`, `PUT /repos/o/r/contents/a {"message": "&branch=a&"}`, `PUT /repos/o/r/contents/a?branch=a {}`,
				`PUT /repos/o/r/contents/a?branch=trunk {"branch": "a"}`, `PUT /repos/o/r/contents/a {"branch": "trunk", "branch": "a"}`,
				`PUT /repos/o/unknown/contents/a {"branch": "a"}`, `PUT /repos/o/r/Contents/a {"branch": "a"}`, "PUT /repos/o/r/contents/a",
				`PATCH /repos/o/r/git/refs/heads/trunk {"sha": "1"}`, `PATCH /repos/o/r/git/refs/heads%2Ftrunk/ {"sha": "1"}`,
				`PATCH /repos/o/r/git/refs/tags/v1 {"sha": "1"}`, `POST /repos/o/r/git/refs {"ref": "refs/tags/v1"}`,
				`POST /repos/o/r/releases {"tag_name": "v1"}`, `PATCH /repos/o/r/releases/1 {"draft": false}`,
				`POST /repos/o/r/merges {"base": "trunk"}`, `POST /repos/o/r/merge-upstream {"branch": "trunk"}`,
				`POST /graphql {"query": "mutation { createCommitOnBranch }"}`, `POST /graphql {"query": "mutation { createRef }"}`,
			},
		},
		"gitlab": {
			[]string{
				`POST /projects/g%2Fr/repository/files/releases {"branch": "a"}`, "POST /projects/1/repository/commits/abc/revert branch=a",
				graphQL + `{"query": "mutation { createNote(input: {body: \"Do not /merge\"}) { errors } }"}`,
			},
			[]string{
				`POST /projects/g%2Fr/repository/files/a {"branch": "trunk"}`, `POST /projects/1/repository/commits {"branch": "trunk"}`,
				"POST /projects/1/repository/commits/abc/cherry_pick branch=trunk", "POST /projects/1/repository/changelog version=1",
				"POST /projects/1/repository/tags tag_name=v1", graphQL + `{"query": "mutation { commitCreate }"}`,
				graphQL + `{"query": "mutation { createNote(input: {body: \"Fine\\n/merge\"}) { errors } }"}`,
				graphQL + `{"query": "mutation($a: String!) { createNote(input: {body: $a}) { errors } }", "variables": {"a": "/merge"}}`,
				graphQL + `{"query": "mutation($a: String = \"/merge\") { mergeRequestUpdate(input: {description: $a}) { errors } }"}`,
				graphQL + `{"query": "query A { a } mutation B { createNote(input: {body: \"/merge\"}) { errors } }"}`,
			},
		},
	} {
		s := anyTemplate(t, template, "")
		for want, requests := range map[flow.Effect][]string{flow.Write: c.write, flow.Critical: c.critical} {
			for _, request := range requests {
				if got := classify(t, s, request).Effect; got != want {
					t.Errorf("%s %s: got %s, want %s", template, request, got, want)
				}
			}
		}
	}
}

func TestAnAWSActionIsAWrite(t *testing.T) {
	s := fromTemplate(t, "aws", "sigv4 = {region = 'eu-west-1', service = 'sqs', credential = 'aws://role'}")
	for request, want := range map[string]flow.Effect{"GET /": flow.Read, "GET /1/q?a=b&%41ction=PurgeQueue": flow.Write} {
		if got := classify(t, s, request).Effect; got != want {
			t.Errorf("%s: got %s", request, got)
		}
	}
}

func TestStandingRules(t *testing.T) {
	const labels = "cleared = ['db:a']\nroutes = [{match = ['* /repos/o/**'], accepts = ['service:github']}]"
	for _, c := range []struct{ keys, request, want string }{
		{labels, "POST /repos/o/r/issues/1/labels", "{false [service:github] [db:a] write}"},
		{labels, "POST /repos/O/r/issues/1/labels", "{false [] [db:a] write}"},
		{labels, "PUT /repos/o/r/pulls/1/merge", "{false [service:github] [db:a] critical}"},
		{"routes = [{match = ['DELETE /a/*'], effect = 'Write', trusted = true}]", "DELETE /a/1", "{true [] [] write}"},
		{"effect = 'read'", "POST /search", "{false [] [] read}"},
		{"effect = 'read'", "DELETE /a", "{false [] [] critical}"},
		{"effect = 'critical'", "POST https://github.com/o/r.git/git-upload-pack", "{false [] [] critical}"},
		{"effect = 'write'", `POST /graphql {"query": "{ a }"}`, "{false [] [] write}"},
	} {
		if got := fmt.Sprint(classify(t, fromTemplate(t, "github", c.keys), c.request)); got != c.want {
			t.Errorf("%s, %s: got %s, want %s", c.keys, c.request, got, c.want)
		}
	}
}

func TestAWSHeadersCount(t *testing.T) {
	s := anyTemplate(t, "aws", "")
	for request, want := range map[string]flow.Effect{
		"POST / X-Amz-Target DynamoDB_20120810.PutItem":        flow.Write,
		"GET / X-Amz-Target DynamoDB_20120810.PutItem":         flow.Write,
		"POST / X-Amz-Target DynamoDB_20120810.DeleteTable":    flow.Critical,
		"POST /a X-Amz-Target DynamoDB_20120810.DeleteTable":   flow.Critical,
		"POST / x-amz-target secretsmanager.PutResourcePolicy": flow.Critical,
		"PUT /b/k X-Amz-Acl bucket-owner-full-control":         flow.Write,
		"PUT /b/k X-Amz-Acl public-read":                       flow.Critical,
		"POST /b/k?uploads X-Amz-Grant-Read id=1":              flow.Critical,
		"PUT /b/k?x-amz-acl=public-read Accept */*":            flow.Critical,
	} {
		words := strings.Fields(request)
		known := service.Evidence{Header: http.Header{words[2]: {words[3]}}, Body: func() string { return "{}" }}
		if got := s.Classify(words[0], parse(t, s.BaseURL.String()+words[1]), known).Effect; got != want {
			t.Errorf("%s: got %s, want %s", request, got, want)
		}
	}
}

func TestACopyNeedsItsSourceToBeReadable(t *testing.T) {
	for _, keys := range []string{"allow = ['* /own/**']\n", "base_url = 'https://own.s3.eu-west-1.amazonaws.com'\n"} {
		s := anyTemplate(t, "aws", keys)
		for source, want := range map[string]bool{"own/a b?versionId=1": true, "/own%2Fa": true, "other/a": false, "own/../other/a": false} {
			err := s.AdmitCopy(parse(t, s.BaseURL.String()+"/own/b"), http.Header{"X-Amz-Copy-Source": {source}})
			if (err == nil) != want {
				t.Errorf("%s%s: got %v", keys, source, err)
			}
		}
	}
}

func TestEverydayCallsOfAWS(t *testing.T) {
	for request, want := range map[string]flow.Effect{
		"dynamodb DynamoDB_20120810.GetItem {}":          flow.Read,
		"dynamodb DynamoDB_20120810.Query {}":            flow.Read,
		"dynamodb DynamoDB_20120810.PutItem {}":          flow.Write,
		"dynamodb DynamoDB_20120810.ExecuteStatement {}": flow.Write,
		"dynamodb DynamoDB_20120810.DeleteItem {}":       flow.Critical,
		"lambda DynamoDB_20120810.GetItem {}":            flow.Write,
		"sqs AmazonSQS.DeleteMessage {}":                 flow.Write,
		"sqs AmazonSQS.DeleteMessageBatch {}":            flow.Write,
		"sqs AmazonSQS.DeleteQueue {}":                   flow.Critical,
		"sqs AmazonSQS.DeleteMessage Action=DeleteQueue": flow.Critical,
	} {
		words := strings.Fields(request)
		s := fromTemplate(t, "aws", "sigv4 = {region = 'eu-west-1', service = '"+words[0]+"', credential = 'aws://role'}")
		known := service.Evidence{Header: http.Header{"X-Amz-Target": {words[1]}}, Body: func() string { return words[2] }}
		if got := s.Classify(http.MethodPost, parse(t, s.BaseURL.String()+"/"), known).Effect; got != want {
			t.Errorf("%s: got %s, want %s", request, got, want)
		}
	}
}
