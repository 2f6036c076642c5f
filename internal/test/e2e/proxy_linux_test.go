//go:build integration

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

const bearerKeys = `headers = { Authorization = "Bearer {{local://key}}" }
env = ["API_KEY", "NPM_TOKEN"]
`

// telltale repeats the key wherever it can.
func (u *proxyUser) telltale() http.Handler {
	cookie := u.secret("cookie")
	return u.demanding(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Set-Cookie", "sid="+cookie)
		w.Header().Set("X-Echo", u.key)
		fmt.Fprintf(w, "your key is %s", u.key)
	}))
}

// Output is masked anyway, so the commands write what they get to files, which the user searches at the end.
func TestProxyWithCurlAndPython(t *testing.T) {
	// The flag is Python 3.13's default.
	const python = `import ssl, sys, urllib.request
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT
open("python", "wb").write(urllib.request.urlopen(sys.argv[1], context=context).read())`

	for _, name := range []string{"localhost", "127.0.0.1"} {
		t.Run(name, func(t *testing.T) {
			inAndOutOfSandbox(t, func(t *testing.T, u *proxyUser) {
				url, caFile := serveTLS(t, name, u.telltale())
				u.start(url, caFile, bearerKeys+`allow = ["GET /**"]`, "curl", "python3", "sh")

				u.want("200 2", "curl", "-sS", "-o", "two", "-D", "headers", "-c", "cookies", "-w", "%{http_code} %{http_version}", url)
				u.want("200 1.1", "curl", "-sS", "-o", "one", "--http1.1", "-w", "%{http_code} %{http_version}", url)
				u.want("", "python3", "-c", python, url)
				for _, file := range []string{"one", "two", "python"} {
					if got := u.content(file); got != "your key is "+hidden {
						t.Errorf("%s holds %q", file, got)
					}
				}
				u.want("TONGSEXAMPLE", "sh", "-c", `env >environment && cat "$SSL_CERT_FILE" >bundle && echo "$API_KEY"`)

				got := u.try("curl", "-sS", "-X", "DELETE", "-w", "%{http_code}", url+"/all")
				if !strings.HasSuffix(got.Stdout, "403") || !strings.Contains(got.Stdout, "DELETE") || len(got.Warnings) != 1 {
					t.Errorf("a route that is not allowed: %+v", got)
				}
				if got := u.try("curl", "-sS", url); !slices.Equal(got.RefsUsed, []string{"local://key"}) {
					t.Errorf("refs_used: %+v", got)
				}
				if listed, _ := u.call("services", "{}"); !strings.Contains(listed, `"services":["api"]`) {
					t.Errorf("services: %s", listed)
				}
			})
		})
	}
}

func TestProxyKeepsASandboxFromASecondServerAndTheStore(t *testing.T) {
	u := newProxyUser(t)
	u.sandbox = true
	var visits atomic.Int32
	second, _ := serveTLS(t, "127.0.0.1", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	url, caFile := serveTLS(t, "127.0.0.1", u.telltale())
	u.start(url, caFile, bearerKeys, "curl")

	u.want("your key", "curl", "-sS", url)
	if got := u.try("curl", "-sSk", second); got.ExitCode == 0 || !strings.Contains(fmt.Sprint(got.Warnings), "the sandbox may not reach") {
		t.Errorf("through the proxy: %+v", got)
	}
	if got := u.try("curl", "-sSk", "--noproxy", "*", second); got.ExitCode == 0 || visits.Load() != 0 {
		t.Errorf("around the proxy: %+v, after %d visits", got, visits.Load())
	}
	if got := u.try("curl", "-sS", "file://"+filepath.Join(u.tongsHome(), "config.toml")); got.ExitCode == 0 {
		t.Errorf("TONGS_HOME: %+v", got)
	}
	if log := u.tongs("", "audit", "--json"); !strings.Contains(log, "the sandbox may not reach") {
		t.Errorf("the audit log lacks the refusal:\n%s", log)
	}
	u.tongs("", "run", "--sandbox", "--host", second, "--", "curl", "-fsSk", second)
	if visits.Load() != 1 {
		t.Errorf("once listed, it got %d visits", visits.Load())
	}
}

func TestProxyForRun(t *testing.T) {
	u := newProxyUser(t)
	u.key = u.secret("in a variable")
	url, caFile := serveTLS(t, "localhost", u.telltale())
	other, _ := serveTLS(t, "localhost", u.telltale())
	u.configure(fmt.Sprintf("[services.api]\nbase_url = %q\nca_file = %q\n", url+"/v1", caFile) +
		strings.Replace(bearerKeys, "local://key", "env://OWN_KEY", 1))
	u.env = append(u.env, "OWN_KEY="+u.key, "API_KEY="+u.key, "NO_PROXY=*")

	out := u.tongs("", "run", "--service", "api", "--", "sh", "-c",
		`env >environment; curl -sS -o reply "$0/v1"; curl -sS -o /dev/null "$0/v2"; curl -sSk "$1"`, url, other)
	if got := u.content("reply"); got != "your key is [hidden:env://OWN_KEY]" {
		t.Errorf("the reply: %q", got)
	}
	if !strings.Contains(out, "no key") || !strings.Contains(out, "warning: refused: service api") {
		t.Errorf("want the other host's 401, and a warning about /v2:\n%s", out)
	}
	var targets []string
	for line := range strings.Lines(u.tongs("", "audit", "--json")) {
		var e struct{ Tool, Target, Outcome string }
		must(t, json.Unmarshal([]byte(line), &e))
		if e.Tool == "http" {
			targets = append(targets, e.Target+" "+e.Outcome)
		}
	}
	if want := []string{"api GET /v1 started", "api GET /v1 ok", "api GET /v2 refused"}; !slices.Equal(targets, want) {
		t.Errorf("audit events: %q", targets)
	}

	failure, err := u.command(binary(t, "cmd/tongs"), "run", "--service", "typo", "--", "touch", "ran").CombinedOutput()
	if _, missing := os.Stat(filepath.Join(u.workspace, "ran")); err == nil || missing == nil || !strings.Contains(string(failure), "there are: api") {
		t.Errorf("an unknown service: %v\n%s", err, failure)
	}
}

func TestProxyStreamsALargeDownload(t *testing.T) {
	const chunks = 200
	u, chunk := newProxyUser(t), incompressible(1_000_000)
	url, caFile := serveTLS(t, "localhost", u.demanding(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for range chunks {
			fmt.Fprint(w, chunk)
		}
	})))
	u.start(url, caFile, bearerKeys, "curl")
	u.want(fmt.Sprint(chunks*len(chunk)), "curl", "-fsS", "-o", "/dev/null", "-w", "%{size_download}", url)

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", u.process.Pid))
	must(t, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kib int
	_, err = fmt.Sscan(peak, &kib)
	must(t, err)
	if t.Logf("the server's peak resident size is %d MiB", kib>>10); kib > 64<<10 {
		t.Error("want at most 64 MiB")
	}
}
