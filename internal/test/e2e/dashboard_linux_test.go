//go:build integration

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tongs/tongs/internal/test/testsecret"
)

// The life of a service, by keyboard alone.
func TestDashboardAddsRotatesAndRemovesAService(t *testing.T) {
	u := newUser(t)
	first, second := u.secret("first"), u.secret("second")
	var accepted atomic.Value
	accepted.Store(first)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") != "Bearer "+accepted.Load().(string) {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, req.Header.Get("Authorization"))
	}))
	t.Cleanup(api.Close)
	d, b := u.dashboard(), u.browser("422")
	activate := func(selector string) {
		t.Helper()
		b.tabTo(selector)
		b.press(kb.Enter)
	}
	b.open(d.link)
	b.sees("main", "No calls yet")
	activate(`nav [href="/services"]`)
	b.sees("main", "No services yet")

	activate("#open-add")
	b.press("\tcode hub\t" + api.URL + "\t" + first + kb.Enter)
	b.sees("#add .error", "a name of up to 64")
	b.press(kb.Escape)
	b.until(`document.querySelector("#add [name=secret]").value == ""`)
	activate("#open-add")
	b.press("\thub\t" + api.URL + "\t" + first + kb.Enter)
	b.sees("#services", "hub", api.URL, "local://hub", "Not checked")
	activate("#check-0")
	b.sees("#services", "the credential works")

	accepted.Store(second)
	b.press(kb.Enter) // the focus has stayed
	b.sees("#services", "401")
	activate("#open-rotate-0")
	b.press(second + kb.Enter)
	b.sees("#services", "Not checked")

	activate(`nav [href="/"]`)
	b.sees(".calls", "service add", "service rotate", "dashboard")
	u.serve().runs("api_call", apiCall("hub", "GET", "/repos/<script>alert(1)</script>"))
	b.sees(".calls tbody tr", "api_call", "/repos/", "alert", "200", "masked", "local://hub")
	b.sees("#chain", "Intact")
	b.tabTo("[name=q]")
	b.press("ROTATE")
	b.until(`document.querySelectorAll(".calls tbody tr").length == 1 && location.search.includes("q=ROTATE")`)

	b.open(d.origin + "/services")
	activate("#open-remove-0")
	activate("#remove-0 .danger")
	b.sees("main", "No services yet")
	u.says(`service rm +ok`, "audit")
}

func TestDashboardApprovesAStoppedCall(t *testing.T) {
	u, tg := newGatedUser(t, "")
	d, b := u.dashboard(), u.browser()
	b.open(d.link)
	b.open(d.origin + "/approvals")
	b.sees("main", "No call is waiting")

	s := u.serve()
	s.runs("api_call", readIssues)
	post := fmt.Sprintf(`{"service": "chat", "method": "POST", "path": "/messages", "body": "<img src=x onerror=alert(1)> \u202egnp.exe \u001b[2J %s"}`, u.secrets["key"])
	card := "#request-" + s.stopped("api_call", post)
	b.sees(card, "Waiting", "chat POST /messages", "onerror=alert(1)", `\u202egnp.exe \u001b[2J [hidden:local://key]`, "tracker")
	b.until(`document.title.startsWith("(1) ") && !document.querySelector("main img, .settling")`)
	tg.saw()
	b.tabTo(card + " [value=once]")
	b.press(kb.Enter)
	b.sees(card, "Allowed once")
	s.runs("api_call", post)
	tg.saw("POST /messages")
	b.sees(card, "Closed")
	u.says(`approve +ok .*POST /messages \(once\)`, "audit")

	card = "#request-" + s.stopped("api_call", postChat)
	b.until(fmt.Sprintf(`!!document.querySelector("%s:not(.settling)")`, card))
	b.click(card + " [value=no]")
	b.sees(card+" .state", "Refused")
	s.stopped("api_call", postChat, "refused")
	tg.saw()
}

func TestDashboardClickCannotApproveAnotherCall(t *testing.T) {
	u, _ := newGatedUser(t, "")
	leaving, staying := u.serve(), u.serve()
	first := leaving.stopped("api_call", apiCall("chat", "DELETE", "/first"))
	second := staying.stopped("api_call", apiCall("chat", "DELETE", "/other"))
	d, b := u.dashboard(), u.browser()
	b.open(d.link)
	b.open(d.origin + "/approvals")
	b.until(`!document.querySelector(".settling")`)
	x, y := b.centre("#request-" + first + " [value=once]")

	// The page itself clicks, the moment that a request appears.
	inPage[bool](b, `new MutationObserver(([change]) => change.addedNodes[0].querySelector("[value=once]").click())
		.observe(document.getElementById("requests"), {childList: true}), true`)
	leaving.end()
	third := staying.stopped("api_call", apiCall("chat", "DELETE", "/third"))
	b.sees("#request-"+first, "Closed")
	b.do(chromedp.MouseClickXY(x, y))
	b.until(fmt.Sprintf(`!!document.querySelector("#request-%s:not(.settling)")`, third))
	u.says(second+` .* waiting .*\n`+third+` .* waiting `, "approve", "list")
}

func TestDashboardLinkAndCookie(t *testing.T) {
	u := newUser(t)
	var stolen atomic.Value
	neighbour := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/ui/" {
			stolen.Store(req.Header.Get("Cookie"))
		}
		fmt.Fprint(w, "<h1>Another port</h1>")
	}))
	t.Cleanup(neighbour.Close)
	d, b := u.dashboard(), u.browser("401")
	b.open(d.origin)
	b.sees("main", "not signed in")
	// The answer to the link comes only after the page's next poll is due.
	inPage[bool](b, `(send => fetch = async (path, options) => {
		if (path == "/enter") await new Promise(done => setTimeout(done, 1200));
		return send(path, options);
	})(fetch), true`)
	inPage[string](b, fmt.Sprintf("location.href = %q", d.link))
	b.sees("main", "No calls yet")
	if got := inPage[string](b, "location.href"); got != d.origin+"/" {
		t.Errorf("the address bar shows %s", got)
	}

	b.open(neighbour.URL + "/ui/")
	b.until(`localStorage.length == 0 && document.cookie == ""`)
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, d.origin+"/ui/activity", nil)
	must(t, err)
	req.Header.Set("Cookie", stolen.Load().(string))
	reply, err := http.DefaultClient.Do(req)
	must(t, err)
	defer reply.Body.Close()
	if !strings.HasPrefix(req.Header.Get("Cookie"), "tongs-") || reply.StatusCode != http.StatusUnauthorized {
		t.Errorf("with the cookie %q alone: %s", req.Header.Get("Cookie"), reply.Status)
	}

	other := u.browser("401")
	other.open(d.link)
	other.sees("main", "That link has been used")
	_, err = io.WriteString(d.keyboard, "\n")
	must(t, err)
	inPage[string](other, fmt.Sprintf("location.href = %q", d.nextLink()))
	other.sees("main", "No calls yet")
}

func TestDashboardScansAndCopiesRules(t *testing.T) {
	u := newUser(t)
	token := "sk_live_" + testsecret.New(t.Name())
	must(t, os.WriteFile(filepath.Join(u.workspace, "<b>.env"), []byte("\nSTRIPE_KEY="+token+"\n"), 0o600))
	d, b := u.dashboard(), u.browser()
	b.open(d.link)
	b.open(d.origin + "/scan")
	b.sees("main", "Not scanned yet")
	b.click("#scan")
	b.sees("#findings", "<b>.env", "line 2", "stripe")
	_, err := chromedp.CallBrowser(b.ctx, cdpbrowser.SetPermission, cdpbrowser.SetPermissionParams{
		Permission: &cdpbrowser.PermissionDescriptor{Name: "clipboard-read"}, Setting: cdpbrowser.PermissionSettingGranted, Origin: d.origin,
	})
	must(t, err)
	b.click("details:nth-of-type(2) summary")
	b.click("[data-copies=rules-1]")
	b.sees("#toast", "Copied")
	if got := inPage[string](b, "navigator.clipboard.readText()"); got != "/<b>.env\n" {
		t.Errorf("the clipboard holds %q", got)
	}
	must(t, os.Remove(filepath.Join(u.workspace, "<b>.env")))
	u.secrets["token"] = token
	b.click("#scan")
	b.sees("main", "No secrets found")
}
