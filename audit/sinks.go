package audit

import (
	"encoding/json"
	"io"
	"slices"
	"sync"
)

// A Ring is a [Sink] that keeps the latest events in memory.
type Ring struct {
	size int

	mu     sync.Mutex
	events []Event
	oldest int
}

// NewRing returns a ring that keeps n events, and at least one.
func NewRing(n int) *Ring { return &Ring{size: n} }

// Record keeps e, in place of the oldest event if r is full. It never fails.
func (r *Ring) Record(e Event) error {
	e = e.kept()
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.events) < max(r.size, 1) {
		r.events = append(r.events, e)
		return nil
	}
	r.events[r.oldest] = e
	r.oldest = (r.oldest + 1) % len(r.events)
	return nil
}

// Events returns a copy of the events, oldest first.
func (r *Ring) Events() []Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	events := slices.Concat(r.events[r.oldest:], r.events[:r.oldest])
	for i := range events {
		events[i].Refs = slices.Clone(events[i].Refs)
	}
	return events
}

// A Stream is a [Sink] for a log collector. It is safe for concurrent use.
type Stream struct {
	mu  sync.Mutex
	out io.Writer
}

// NewStream returns a Stream that writes each event as one line of JSON, in one write.
// The lines are those of a [Log], without the hash chain.
func NewStream(out io.Writer) *Stream { return &Stream{out: out} }

// Record implements [Sink].
func (s *Stream) Record(e Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return json.NewEncoder(s.out).Encode(struct {
		Version int `json:"v"`
		Event
	}{formatVersion, e.kept()})
}
