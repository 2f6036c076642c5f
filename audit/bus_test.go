package audit

import (
	"errors"
	"os"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
)

func TestBusReachesEverySinkAndFailsWithAny(t *testing.T) {
	closed, _ := filled(t, Options{}, 0)
	check(t, closed.Close())
	before, after := NewRing(1), NewRing(1)
	if err := NewBus(before, closed, after).Record(event(1)); !errors.Is(err, os.ErrClosed) {
		t.Errorf("Record = %v", err)
	}
	wantEvents(t, before.Events(), events(1, 1))
	wantEvents(t, after.Events(), events(1, 1))
}

func TestFullFeedMissesEvents(t *testing.T) {
	bus := NewBus()
	recordAll(t, bus, event(1))
	feed, cancel := bus.Subscribe(2)
	recordAll(t, bus, events(2, 9)...)
	cancel()
	cancel()
	recordAll(t, bus, event(10))
	var got []Event
	for e := range feed {
		got = append(got, e)
	}
	wantEvents(t, got, events(2, 3))
}

func TestFeedsComeAndGoDuringCalls(t *testing.T) {
	ring := NewRing(1000)
	bus := NewBus(ring)
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for n := range 100 {
				_, cancel := bus.Subscribe(0)
				if err := bus.Record(event(n)); err != nil {
					t.Error(err)
				}
				cancel()
			}
		})
	}
	callers.Wait()
	if got := len(ring.Events()); got != 400 || len(bus.feeds) != 0 {
		t.Errorf("%d events, %d feeds left", got, len(bus.feeds))
	}
}

func TestRingKeepsTheLatest(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		size, n := rapid.IntRange(-1, 8).Draw(t, "size"), rapid.IntRange(0, 30).Draw(t, "events")
		ring := NewRing(size)
		recordAll(t, ring, events(1, n)...)
		wantEvents(t, ring.Events(), events(max(n-max(size, 1), 0)+1, n))
	})
}

func TestRingSharesNoMemory(t *testing.T) {
	ring, e := NewRing(1), event(1)
	recordAll(t, ring, e)
	e.Refs[0] = "changed by the caller"
	ring.Events()[0].Refs[0] = "changed by a reader"
	wantEvents(t, ring.Events(), events(1, 1))
}
