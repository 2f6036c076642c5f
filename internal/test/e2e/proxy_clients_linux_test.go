//go:build integration

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/cgi" //nolint:gosec // it serves one test, on loopback
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tongs/tongs/internal/test/testmoto"
)

func incompressible(size int) string {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return string(content)
}

// gitBackend serves the repositories in dir with git's own server.
func gitBackend(dir string) http.HandlerFunc {
	backend := &cgi.Handler{
		Path: "/usr/bin/git", Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=agent", "HOME=" + dir},
	}
	return func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body) // CGI needs the length
		req.Body, req.ContentLength, req.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		backend.ServeHTTP(w, req)
	}
}

func TestProxyWithGit(t *testing.T) {
	inAndOutOfSandbox(t, func(t *testing.T, u *proxyUser) {
		remote := t.TempDir()
		u.run("", "git", "init", "--bare", "--initial-branch=main", filepath.Join(remote, "a.git"))
		url, caFile := serveTLS(t, "localhost", u.demanding(gitBackend(remote)))
		large := incompressible(3 << 20) // past http.postBuffer, so git sends it in chunks
		u.run("", "git", "init", "--initial-branch=main")
		u.put("large", large)
		u.start(url, caFile, `basic = { username = "git", password = "{{local://key}}" }`, "git", "sh")

		u.want("", "git", "add", "large")
		u.want("", "git", "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-m", "Add a file")
		u.want("", "git", "push", url+"/a.git", "main")
		if got := u.run("", "git", "-C", filepath.Join(remote, "a.git"), "log", "--format=%s"); got != "Add a file\n" {
			t.Errorf("the server has %q", got)
		}
		// Not into the workspace, where the sandbox sets a new repository's config and hooks aside.
		u.want("", "sh", "-c", `copy=$(mktemp -d) && git clone "$0" "$copy" && cp "$copy/large" cloned`, url+"/a.git")
		if u.content("cloned") != large {
			t.Error("the clone differs")
		}
	})
}

// npmRegistry holds one package, @scope/name, once it has been published.
func npmRegistry() http.HandlerFunc {
	type publication struct {
		Name        string                           `json:"name"`
		Tags        json.RawMessage                  `json:"dist-tags"`
		Versions    json.RawMessage                  `json:"versions"`
		Attachments map[string]struct{ Data []byte } `json:"_attachments"`
	}
	var published atomic.Pointer[publication]
	return func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch p := published.Load(); {
		case req.Method == http.MethodPut && req.RequestURI == "/@scope%2fname":
			p = new(publication)
			_ = json.NewDecoder(req.Body).Decode(p)
			published.Store(p)
			fmt.Fprint(w, "{}")
		case p != nil && req.RequestURI == "/@scope%2fname":
			_ = json.NewEncoder(w).Encode(p)
		case p != nil && strings.HasSuffix(req.RequestURI, ".tgz"):
			w.Header().Set("Content-Type", "application/octet-stream")
			for _, tarball := range p.Attachments {
				_, _ = w.Write(tarball.Data)
			}
		default:
			http.NotFound(w, req)
		}
	}
}

func TestProxyWithNpm(t *testing.T) {
	inAndOutOfSandbox(t, func(t *testing.T, u *proxyUser) {
		url, caFile := serveTLS(t, "localhost", u.demanding(npmRegistry()))
		u.put(".npmrc", fmt.Sprintf("registry=%s/\n%s/:_authToken=${NPM_TOKEN}\n", url, strings.TrimPrefix(url, "https:"))+
			"audit=false\nupdate-notifier=false\nfetch-retries=0\nreplace-registry-host=always\n")
		u.put("package.json", "{}")
		must(t, os.Mkdir(filepath.Join(u.workspace, "library"), 0o700))
		u.put("library/package.json", `{"name": "@scope/name", "version": "1.0.0"}`)
		u.put("library/index.js", "// the library\n")
		u.start(url, caFile, bearerKeys, "npm")

		u.want("@scope/name@1.0.0", "npm", "publish", "./library", "--cache=first")
		u.want("added 1 package", "npm", "install", "@scope/name", "--cache=second")
		if got := u.content("node_modules/@scope/name/index.js"); got != "// the library\n" {
			t.Errorf("installed %q", got)
		}
	})
}

func TestProxyWithAWS(t *testing.T) {
	moto := testmoto.Start(t)
	target, err := url.Parse(moto.URL)
	must(t, err)
	relay := httputil.NewSingleHostReverseProxy(target) // which keeps the signed Host
	relay.Transport = &http.Transport{DisableKeepAlives: true}
	endpoint, caFile := serveTLS(t, "127.0.0.1", relay)

	inAndOutOfSandbox(t, func(t *testing.T, u *proxyUser) {
		u.secrets["aws"] = moto.SecretAccessKey
		u.tongs(moto.SecretAccessKey, "secret", "set", "aws")
		u.start(endpoint, caFile, fmt.Sprintf(`sigv4 = { access_key_id = %q, secret_access_key = "{{local://aws}}", region = %q, service = "s3" }`,
			moto.AccessKeyID, testmoto.Region), "aws")
		aws := func(text string, args ...string) {
			t.Helper()
			arguments, err := json.Marshal(append([]string{"--endpoint-url", endpoint, "s3"}, args...))
			must(t, err)
			got, failed := u.call("exec", `{"command": "aws", "env": {"AWS_EC2_METADATA_DISABLED": "true"}, "args": `+string(arguments)+"}")
			if failed || !strings.Contains(got, `"exit_code":0`) || !strings.Contains(got, text) {
				t.Fatalf("aws s3 %q: %s", args, got)
			}
		}
		// The large one goes up in parts, and comes down in ranges.
		files := map[string]string{"large": incompressible(9 << 20), "notes.txt": "some text\n"}
		must(t, os.Mkdir(filepath.Join(u.workspace, "up"), 0o700))
		for name, content := range files {
			u.put("up/"+name, content)
		}
		bucket := fmt.Sprint("s3://sandbox-", u.sandbox)
		aws("make_bucket", "mb", bucket)
		aws("upload", "sync", "--no-progress", "up", bucket)
		aws("download", "sync", "--no-progress", bucket, "down")
		for name, content := range files {
			if u.content("down/"+name) != content {
				t.Errorf("%s differs", name)
			}
		}
	})
}
