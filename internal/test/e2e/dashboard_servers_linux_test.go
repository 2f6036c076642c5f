//go:build integration

package e2e

import (
	"testing"

	"github.com/tongs/tongs/internal/test/testdb"
)

func TestDashboardListsALeaseWhileItIsHeld(t *testing.T) {
	u := newLeasedUser(t, testdb.Redis, nil)
	d, b := u.dashboard(), u.browser()
	b.open(d.link)
	b.open(d.origin + "/services")
	b.sees("#leases", "None is held")
	b.click(`[aria-label="Check vault"]`)
	b.sees("#resolvers", "signed in until")

	s := u.serve()
	s.runs("db_query", u.load)
	b.sees("#leases", "vault://database/creds/app")
	s.end()
	b.sees("#leases", "None is held")
}

func TestDashboardRotatesASecretInTheVault(t *testing.T) {
	f := newFleet(t)
	f.configure(f.config)
	rotate := func(statuses ...string) *browser {
		d, b := f.dashboard(), f.browser(statuses...)
		b.open(d.link)
		b.open(d.origin + "/services")
		b.click("#open-rotate-0")
		b.press(f.secret("next") + "\r")
		return b
	}
	rotate("422").sees("#rotate-0 .error", "denied")
	f.env = append(f.env, "BAO_TOKEN="+f.vault.Root.Token())
	rotate().sees("#toast", "Replaced vault://team/api/KEY")
}

func TestDashboardOutlastsAFaultInRedis(t *testing.T) {
	f := newFleet(t)
	f.configure(f.config)
	d, b := f.dashboard(), f.browser("500")
	b.open(d.link)
	b.open(d.origin + "/approvals")
	b.sees("main", "No call is waiting")

	f.redis.Exec(t, "ACL SETUSER default -@read -@scripting")
	b.sees("main", "This page cannot be shown")
	f.redis.Exec(t, "ACL SETUSER default +@all")
	b.sees("main", "No call is waiting")

	ada := f.reach(f.addReplica(), f.mint("ada"))
	b.sees("#request-"+ada.stopped("api_call", apiCall("chat", "DELETE", "/messages")), "Waiting", "client ada", "chat DELETE /messages")
}
