package cloudtest

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tongs/tongs/internal/test/testsecret"
)

// STS is for tests that need Go alone. It checks the key's ID, and leaves
// signatures to package testmoto.
type STS struct {
	Server
	AccessKeyID, SecretAccessKey string
	// SessionToken is that of every session.
	SessionToken string
}

// StartSTS starts an [STS].
func StartSTS(t testing.TB) *STS {
	s := &STS{AccessKeyID: testsecret.New("parent id"), SecretAccessKey: testsecret.New("parent key"), SessionToken: testsecret.New("session")}
	s.start(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch {
		case !strings.Contains(req.Header.Get("Authorization"), "Credential="+s.AccessKeyID+"/"):
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, STSError("InvalidClientTokenId", req.Header.Get("Authorization")))
		case req.PostFormValue("Action") == "GetCallerIdentity":
			fmt.Fprint(w, "<GetCallerIdentityResponse><GetCallerIdentityResult/></GetCallerIdentityResponse>")
		default:
			s.record(req.PostForm)
			seconds, _ := strconv.Atoi(req.PostFormValue("DurationSeconds"))
			fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials>
				<AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey><SessionToken>%s</SessionToken><Expiration>%s</Expiration>
				</Credentials></AssumeRoleResult></AssumeRoleResponse>`,
				testsecret.New("session id"), testsecret.New("session key"), s.SessionToken,
				time.Now().Add(time.Duration(seconds)*time.Second).UTC().Format(time.RFC3339))
		}
	}))
	return s
}

// STSError returns the body of a refusal.
func STSError(code, message string) string {
	return "<ErrorResponse><Error><Code>" + code + "</Code><Message>" + message + "</Message></Error></ErrorResponse>"
}
