//go:build integration

package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// A board is a running tongs dashboard.
type board struct {
	t            *testing.T
	link, origin string
	keyboard     io.Writer
	links        *bufio.Scanner
	stop         func()
}

func (u *user) dashboard(args ...string) *board {
	t := u.t
	cmd := u.command(binary(t, "cmd/tongs"), append([]string{"dashboard"}, args...)...)
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	cmd.Stderr = &u.heard
	must(t, cmd.Start())
	d := &board{t: t, keyboard: stdin, links: bufio.NewScanner(stdout), stop: sync.OnceFunc(func() {
		must(t, cmd.Process.Signal(os.Interrupt))
		if err := cmd.Wait(); err != nil {
			t.Errorf("tongs dashboard: %v\n%s", err, &u.heard)
		}
	})}
	t.Cleanup(d.stop)
	d.link = d.nextLink()
	d.origin, _, _ = strings.Cut(d.link, "/#")
	return d
}

func (d *board) nextLink() string {
	if !d.links.Scan() {
		d.t.Fatal("tongs dashboard printed no link")
	}
	return d.links.Text()
}

// A browser is Chromium with a fresh profile, which can reach only 127.0.0.1. Every
// response that it gets joins the user's transcript, and is so searched for secrets.
// Any message in its console fails the test, unless that is an expected HTTP status or network error.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func (u *user) browser(statuses ...string) *browser {
	t := u.t
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.NoSandbox, chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.NoInheritEnv, chromedp.Env("HOME="+t.TempDir(), "PATH="+os.Getenv("PATH"),
			"DBUS_SESSION_BUS_ADDRESS=disabled:", "DBUS_SYSTEM_BUS_ADDRESS=disabled:"),
		chromedp.Flag("disable-features", "MediaRouter,Translate,AutofillServerCommunication,DnsOverHttps"),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	ctx, _ = chromedp.NewContext(ctx)
	var watching sync.WaitGroup
	var bodies transcript
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx) // quit ends it either way
		quit()
		cancel()
		watching.Wait()
		if _, _ = io.WriteString(&u.heard, bodies.String()); !strings.Contains(bodies.String(), "<h1>") {
			t.Error("no response was recorded, so none was searched for secrets")
		}
	})
	console, responses := chromedp.Console(ctx), chromedp.Events(ctx, fetch.RequestPaused)
	watching.Go(func() {
		for m, err := range console {
			if err == nil && !slices.ContainsFunc(statuses, func(status string) bool {
				return strings.Contains(m.Text, "status of "+status) || strings.Contains(m.Text, "resource: "+status)
			}) {
				t.Errorf("in the console: %s", m)
			}
		}
	})
	watching.Go(func() {
		for paused, err := range responses {
			if err != nil {
				return
			}
			// For a request that the page has given up, either call may fail or never return.
			watching.Go(func() {
				got, _ := chromedp.Call(ctx, fetch.GetResponseBody, fetch.GetResponseBodyParams{RequestID: paused.RequestID})
				fmt.Fprintln(&bodies, paused.Request.URL, string(got.Body))
				for _, h := range paused.ResponseHeaders {
					fmt.Fprintln(&bodies, h.Name, h.Value)
				}
				_, _ = chromedp.Call(ctx, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: paused.RequestID})
			})
		}
	})
	_, err := chromedp.Call(ctx, fetch.Enable, fetch.EnableParams{Patterns: []*fetch.RequestPattern{{RequestStage: fetch.RequestStageResponse}}})
	must(t, err)
	return &browser{t, ctx}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
	b.until(`!!document.querySelector("h1")`)
}

func inPage[T any](b *browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	must(b.t, err)
	return value
}

// until waits for an expression to be true, also across a navigation.
func (b *browser) until(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if ok, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](expression)); ok && err == nil {
			return
		}
	}
	b.t.Fatalf("never true: %s\nThe page says:\n%s", expression, inPage[string](b, "document.body.innerText"))
}

// sees waits for texts to be in an element.
func (b *browser) sees(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(fmt.Sprintf(`document.querySelector(%q).innerText.includes(%q)`, selector, text))
	}
}

// centre scrolls to an element, and returns where it is.
func (b *browser) centre(selector string) (x, y float64) {
	b.t.Helper()
	b.until(fmt.Sprintf(`document.querySelector(%q).checkVisibility()`, selector))
	at := inPage[[2]float64](b, fmt.Sprintf(`(e => {
		e.scrollIntoView({block: "nearest"});
		const r = e.getBoundingClientRect();
		return [r.x + r.width/2, r.y + r.height/2];
	})(document.querySelector(%q))`, selector))
	return at[0], at[1]
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.do(chromedp.MouseClickXY(b.centre(selector)))
}

func (b *browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b *browser) allow(permission, origin string) {
	b.t.Helper()
	_, err := chromedp.CallBrowser(b.ctx, cdpbrowser.SetPermission, cdpbrowser.SetPermissionParams{
		Permission: &cdpbrowser.PermissionDescriptor{Name: permission}, Setting: cdpbrowser.PermissionSettingGranted, Origin: origin,
	})
	must(b.t, err)
}

func (b *browser) paste(text string) {
	b.t.Helper()
	inPage[bool](b, fmt.Sprintf(`navigator.clipboard.writeText(%q).then(() => true)`, text))
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Commands: []string{"paste"}})
	must(b.t, err)
}

func (b *browser) setOffline(offline bool) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, network.EmulateNetworkConditionsByRule, network.EmulateNetworkConditionsByRuleParams{
		MatchedNetworkConditions: []*network.Conditions{{Offline: offline, DownloadThroughput: -1, UploadThroughput: -1}},
	})
	must(b.t, err)
}

// awaitPolls lets the page poll, so that whatever it was about to do has been done.
func (b *browser) awaitPolls(n int) {
	b.t.Helper()
	const polls = `performance.getEntriesByName(location.origin + "/ui/approvals/count").length`
	b.until(fmt.Sprint(polls, " >= ", inPage[int](b, polls)+n))
}

// tabTo presses Tab until an element has the focus, and shows that it has.
func (b *browser) tabTo(selector string) {
	b.t.Helper()
	for range 40 {
		if inPage[bool](b, fmt.Sprintf(`document.activeElement.matches(%q) && getComputedStyle(document.activeElement).outlineStyle != "none"`, selector)) {
			return
		}
		b.press("\t")
	}
	b.t.Fatalf("Tab does not reach %s", selector)
}
