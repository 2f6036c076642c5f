package dashboard

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/tongs/tongs/audit"
)

// BenchmarkMillionEvents serves pages from a month's log, rotated as shipped.
func BenchmarkMillionEvents(b *testing.B) {
	const events = 1_000_000
	r := newRig(b, "")
	r.keep("github")
	log, err := audit.Open(r.app.AuditDir(), audit.Options{})
	must(b, err)
	now := time.Now()
	record := func(i int) {
		must(b, log.Record(audit.Event{
			Time: now.Add(time.Duration(min(i-events, 0)) * 2500 * time.Millisecond), Session: "k3v7qzt2m4xa", Call: fmt.Sprint(i / 2),
			Tool: "api_call", Target: fmt.Sprint("github GET /repos/acme/storefront/issues/", i/2), Refs: []string{"local://github"},
			Outcome: []audit.Outcome{audit.Started, audit.OK}[i%2],
		}))
	}
	for i := range events {
		record(i)
	}
	b.Cleanup(func() { must(b, log.Close()) })

	var follower *audit.Follower
	b.Run("read and verify", func(b *testing.B) {
		for b.Loop() {
			follower = r.history.readAll(b.Context())
		}
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.HeapAlloc)/1e6, "MB-kept")
		contains(b, r.get("/ui/activity"), ">Intact<", "1,000,000 events")
	})
	var oldest string
	for e, err := range audit.Backward(r.app.AuditDir(), "", "issues/1000") {
		must(b, err)
		oldest = e.Cursor
	}
	for _, page := range []struct{ name, query, want string }{
		{"newest page", "span=month", "issues/499999<"},
		{"oldest pages", "before=" + oldest, "issues/999<"},
		{"search with no match", "q=nowhere", "No call matches"},
	} {
		b.Run(page.name, func(b *testing.B) {
			for b.Loop() {
				contains(b, r.get("/ui/activity?"+page.query), page.want)
			}
		})
	}
	b.Run("new event", func(b *testing.B) {
		if follower == nil {
			follower = r.history.readAll(b.Context())
		}
		for i := events; b.Loop(); i++ {
			record(i)
			r.history.readMore(b.Context(), follower)
		}
	})
}
