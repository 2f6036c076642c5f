package dashboard

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mcpserver/host"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/scanner"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A rig is a dashboard on a home of its own, and a browser that has come in.
type rig struct {
	*Server
	t       testing.TB
	handler http.Handler
	pass    http.Header
	// found is what a scan yields.
	found []scanner.Finding
}

// newRig does not follow the audit log: see [rig.serve].
func newRig(t testing.TB, config string) *rig {
	t.Setenv("TONGS_KEY_STORAGE", "file")
	a, err := host.NewHome(host.Options{Dir: t.TempDir()})
	must(t, err)
	t.Cleanup(func() { must(t, a.Close()) })
	must(t, os.WriteFile(a.ConfigPath(), []byte(config), 0o600))
	r := &rig{t: t}
	r.Server, err = Listen(a, Options{Listen: "127.0.0.1:0", Workspace: t.TempDir(), Scan: r.replay})
	must(t, err)
	t.Cleanup(func() { _ = r.listener.Close() }) // Serve may have
	r.handler = r.routes()
	r.pass = passOf(t, enter(r.handler, r.Link()))
	return r
}

func (r *rig) replay(_ context.Context, yield func(scanner.Finding) bool) (scanner.Summary, error) {
	for _, f := range r.found {
		yield(f)
	}
	return scanner.Summary{}, nil
}

func (r *rig) serve() {
	done := make(chan error)
	go func() { done <- r.Serve(r.t.Context()) }()
	r.t.Cleanup(func() { must(r.t, <-done) })
}

func send(h http.Handler, method, address string, header http.Header, body io.Reader) *httptest.ResponseRecorder {
	req, reply := httptest.NewRequestWithContext(context.Background(), method, address, body), httptest.NewRecorder()
	req.Header = header
	h.ServeHTTP(reply, req)
	return reply
}

// enter does what the page's script does with a link.
func enter(h http.Handler, link string) *httptest.ResponseRecorder {
	origin, token, _ := strings.Cut(link, "/#enter=")
	return send(h, http.MethodPost, origin+"/enter", http.Header{"Origin": {origin}, keyHeader: {token}}, nil)
}

// passOf returns the headers that a browser sends once it is in.
func passOf(t testing.TB, entered *httptest.ResponseRecorder) http.Header {
	t.Helper()
	cookie, err := http.ParseSetCookie(entered.Header().Get("Set-Cookie"))
	must(t, err)
	return http.Header{"Cookie": {cookie.Name + "=" + cookie.Value}, keyHeader: {entered.Body.String()}}
}

func (r *rig) get(path string) string {
	r.t.Helper()
	reply := send(r.handler, http.MethodGet, r.auth.origin()+path, r.pass, nil)
	if reply.Code != http.StatusOK {
		r.t.Fatalf("GET %s: %d %s", path, reply.Code, reply.Body)
	}
	return reply.Body.String()
}

// post sends a form, given as names and values in turn.
func (r *rig) post(path string, fields ...string) *httptest.ResponseRecorder {
	form, header := url.Values{}, r.pass.Clone()
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	header.Set("Origin", r.auth.origin())
	header.Set("Content-Type", "application/x-www-form-urlencoded")
	return send(r.handler, http.MethodPost, r.auth.origin()+path, header, strings.NewReader(form.Encode()))
}

// await returns a page once it holds a text.
func (r *rig) await(path, text string) (page string) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if page = r.get(path); strings.Contains(page, text) {
			return page
		}
	}
	r.t.Fatalf("%s never says %q:\n%s", path, text, page)
	return ""
}

// keep makes up a secret and stores it as local://name.
func (r *rig) keep(name string) string {
	value := testsecret.New(r.t.Name() + name)
	must(r.t, r.app.Store.Store(r.t.Context(), ref.MustParse("local://"+name), resolver.NewSecret(value)))
	return value
}

// record writes to the log as another process would, in files of a few events each.
func (r *rig) record(events ...audit.Event) {
	log, err := audit.Open(r.app.AuditDir(), audit.Options{MaxFileSize: 8 << 10, MaxFiles: 100})
	must(r.t, err)
	for _, e := range events {
		if e.Time.IsZero() {
			e.Time = time.Now()
		}
		must(r.t, log.Record(e))
	}
	must(r.t, log.Close())
}

// editLog rewrites the log's current file.
func (r *rig) editLog(edit func(string) string) {
	name := filepath.Join(r.app.AuditDir(), "access.jsonl")
	text, err := os.ReadFile(name)
	must(r.t, err)
	must(r.t, os.WriteFile(name, []byte(edit(string(text))), 0o600))
}

func contains(t testing.TB, page string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(page, text) {
			t.Errorf("%q is not in:\n%s", text, page)
		}
	}
}

func lacks(t testing.TB, page string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(page, text) {
			t.Errorf("%q is in:\n%s", text, page)
		}
	}
}
