package host

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/tongs/tongs/runner"
)

// apis returns the tables of two services at one server, and its certificate.
func apis(t *testing.T) (pay, own string, certificate []byte) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "served") }))
	secure := httptest.NewTLSServer(nil)
	t.Cleanup(api.Close)
	secure.Close()
	const table = "services.%s = { base_url = %q, headers.X-Key = '{{env://KEY}}' }\n"
	return fmt.Sprintf(table, "pay", api.URL), fmt.Sprintf(table, "own", api.URL),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})
}

const callPay, callOwn = `{"service": "pay", "path": "/"}`, `{"service": "own", "path": "/"}`

func (h *Host) retryNow() {
	h.watcher.mu.Lock()
	defer h.watcher.mu.Unlock()
	h.watcher.retry = retry{}
}

func TestAFaultyEntryDisablesOnlyItself(t *testing.T) {
	pay, own, _ := apis(t)
	for want, entry := range map[string]string{
		"service lost":   "services.lost = { base_url = 'https://example.com', ca_file = 'missing.pem' }",
		"service denied": "services.denied = { base_url = 'https://example.com', headers.X-Key = '{{env://UNREADABLE}}' }",
		"service bare":   "services.bare.template = 'github'",
		"command a/b":    "commands.'a/b' = {}",
		"database books": "databases.books = { url = '{{env://DB}}', ca_file = 'missing.pem' }",
		"MCP server bad": "mcp.bad = {}",
		"resolver vault": "resolvers.vault = { plugin = 'openbao', sha256 = 'short' }",
	} {
		h, call := open(t, pay+own, Options{})
		contains(t, call(t.Context(), "api_call", callPay), "served")
		configure(h.Home.Dir, own+entry)
		contains(t, call(t.Context(), "api_call", callPay), "is not set up")
		contains(t, call(t.Context(), "api_call", callOwn), "served")
		contains(t, call(t.Context(), "status", "{}"), want+" is not in use")
	}
}

func TestAFaultyEntryIsTriedAgain(t *testing.T) {
	pay, own, certificate := apis(t)
	h, call := open(t, own, Options{})
	configure(h.Home.Dir, own+pay[:len(pay)-2]+", ca_file = 'ca.pem' }")
	contains(t, call(t.Context(), "api_call", callPay), "service pay is not in use")
	before := h.Runner()
	if h.retryNow(); h.Runner() != before {
		t.Error("an attempt that changed nothing has replaced the runner")
	}
	must(0, os.WriteFile(filepath.Join(h.Home.Dir, "ca.pem"), certificate, 0o600))
	h.retryNow()
	contains(t, call(t.Context(), "api_call", callPay), "served")
	if _, _, fault := h.Configuration(); fault != nil {
		t.Error(fault)
	}
}

func TestAnyOtherFaultHaltsAllCalls(t *testing.T) {
	pay, _, _ := apis(t)
	for want, line := range map[string]string{
		"line 2: unknown key": "servces.x = 1",
		"line 2":              "[broken",
		"[firewall]":          "firewall.block = ['!x']",
		"[gate]":              "gate.ca_file = 'ca.pem'",
		"[scanner]":           "scanner.rules = 'missing.toml'",
		"[state]":             "state.url = 'redis://127.0.0.1:1'",
	} {
		h, call := open(t, pay, Options{})
		configure(h.Home.Dir, pay+line)
		for name, arguments := range map[string]string{"api_call": callPay, "services": "{}", "read_file": `{"path": "x"}`, "status": `{"service": "pay"}`} {
			got := call(t.Context(), name, arguments)
			contains(t, got, "no call runs until the configuration is mended")
			contains(t, got, want)
		}
		if _, err := h.Runner().Call(t.Context(), runner.CallRequest{Service: "pay", Path: "/"}); !errors.Is(err, runner.ErrRefused) {
			t.Errorf("the runner gave %v", err)
		}
		configure(h.Home.Dir, pay)
		contains(t, call(t.Context(), "api_call", callPay), "served")
	}
}

func TestAHaltEndsWithItsCause(t *testing.T) {
	pay, _, _ := apis(t)
	h, call := open(t, pay, Options{})
	blocker := filepath.Join(h.Home.AuditDir(), "access.jsonl")
	must(0, errors.Join(os.Remove(blocker), os.Mkdir(blocker, 0o700)))
	configure(h.Home.Dir, pay+"audit.max_files = 3")
	contains(t, call(t.Context(), "api_call", callPay), "open the audit log")
	must(0, os.Remove(blocker))
	h.retryNow()
	contains(t, call(t.Context(), "api_call", callPay), "served")
}

// So it is with the runner behind a command that goes on and on.
func TestAnOldRunnerLosesWhatIsTakenAway(t *testing.T) {
	pay, own, _ := apis(t)
	for text, want := range map[string]string{
		own + pay + "# a remark": "served",
		own:                      "no longer allows",
		own + pay[:len(pay)-2] + ", allow = ['GET /other'] }": "no longer allows",
		own + pay[:len(pay)-len("KEY}}' }\n")] + "NEW}}' }":   "no longer allows",
		pay + "[broken": "cannot be read",
	} {
		h, _ := open(t, pay+own, Options{})
		old := h.Runner()
		configure(h.Home.Dir, text)
		contains(t, fmt.Sprint(old.Call(t.Context(), runner.CallRequest{Service: "pay", Path: "/"})), want)
	}
}
