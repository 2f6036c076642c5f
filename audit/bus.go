package audit

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// A Bus is a [Sink] that passes each event to other sinks and to subscribers.
type Bus struct {
	sinks []Sink

	mu    sync.Mutex
	feeds []chan Event
}

// NewBus returns a bus that feeds sinks, in that order.
func NewBus(sinks ...Sink) *Bus { return &Bus{sinks: slices.Clone(sinks)} }

// Record offers e to every sink and subscriber, and fails if any sink fails.
func (b *Bus) Record(e Event) error { return b.RecordContext(context.Background(), e) }

// RecordContext implements [ContextSink].
func (b *Bus) RecordContext(ctx context.Context, e Event) error {
	var err error
	for _, sink := range b.sinks {
		err = errors.Join(err, Record(ctx, sink, e))
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, feed := range b.feeds {
		select {
		case feed <- e.kept():
		default:
		}
	}
	return err
}

// Subscribe returns a live feed of the events recorded from now on, and a
// function that closes it. A feed never holds up a call: while buffer events
// are waiting in it, it misses new ones. Whatever must see them all is a [Sink].
func (b *Bus) Subscribe(buffer int) (events <-chan Event, cancel func()) {
	feed := make(chan Event, max(buffer, 1))
	b.mu.Lock()
	defer b.mu.Unlock()
	b.feeds = append(b.feeds, feed)
	return feed, sync.OnceFunc(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.feeds = slices.DeleteFunc(b.feeds, func(f chan Event) bool { return f == feed })
		close(feed)
	})
}
