package dashboard

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tongs/tongs/audit"
)

// leaseSilence is how long a lease is listed after its last event. The log does not
// say when one expires, and a process that is killed records no revocation.
const leaseSilence = 24 * time.Hour

// A leaseKey is as closely as the log tells leases apart: it holds no lease's id.
type leaseKey struct{ Ref, Session string }

type lease struct {
	leaseKey
	Count int
	// Step is the last one, and Failed tells how it went.
	Step   string
	Failed bool
	Last   time.Time
}

func (t *tally) addLease(e audit.Event) {
	key := leaseKey{e.Refs[0], e.Session}
	l, known := t.leases[key]
	if !known && (len(t.leases) >= maxLeases || len(key.Ref)+len(key.Session) > 4*maxName) {
		return
	}
	switch {
	case e.Target == "acquire":
		l.Count++
	case e.Target == "revoke" && e.Outcome == audit.OK:
		l.Count--
	default: // it is held, though it may have been acquired before the oldest event kept
		l.Count = max(l.Count, 1)
	}
	if l.Count <= 0 {
		delete(t.leases, key)
		return
	}
	t.leases[key] = lease{key, l.Count, e.Target, e.Outcome != audit.OK, e.Time}
}

type leaseList struct {
	Audited, Ready bool
	Leases         []lease
}

func (s *Server) leases(_ context.Context, r request) (list leaseList, _ error) {
	s.history.look(func(t *tally, now standing) {
		list = leaseList{r.file.Audit.On(), !now.Since.IsZero(), slices.Collect(maps.Values(t.leases))}
	})
	slices.SortFunc(list.Leases, func(a, b lease) int { return cmp.Or(cmp.Compare(a.Ref, b.Ref), cmp.Compare(a.Session, b.Session)) })
	return list, nil
}
