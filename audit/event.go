// Package audit records what was done with secrets.
//
// An [Event] goes to a [Sink]. A [Log] is the durable sink: hash-chained JSON
// Lines that several processes can append to. A [Ring] keeps the latest events
// in memory, and a [Bus] feeds several sinks at once.
//
// A call makes two events with the same Call id: one before it runs and one when
// it ends. If the first cannot be recorded, the call does not run.
package audit

import (
	"context"
	"time"
)

// An Event is one step of one call. It never holds a secret: whoever makes it
// masks Target and Detail first.
type Event struct {
	Time time.Time `json:"time"`
	// Session groups the calls of one client.
	Session string `json:"session"`
	// Client is whom the server has authenticated, if anyone.
	Client string `json:"client,omitempty"`
	// Call is shared by the events of one call.
	Call string `json:"call"`
	Tool string `json:"tool"`
	// Target is what the call acts on: a method and path, a command or a query.
	Target string `json:"target,omitempty"`
	// Refs are the references that the call is about to use, or has used.
	Refs    []string `json:"refs,omitempty"`
	Outcome Outcome  `json:"outcome"`
	// Verdict is the gate's allow, ask or deny, and Rule its grounds. A call that
	// started without an allow did so in the gate's audit mode.
	Verdict string `json:"verdict,omitempty"`
	Rule    string `json:"rule,omitempty"`
	// Detail is an HTTP status, an exit code, or the reason for a failure.
	Detail   string        `json:"detail,omitempty"`
	Duration time.Duration `json:"duration_ns"`
	// Status is that HTTP status or exit code as a number. It is not stored.
	Status int `json:"-"`
	// Masked tells whether anything was hidden from what the call returned.
	Masked bool `json:"masked"`
}

// An Outcome says how a call stands.
type Outcome string

// The outcomes of a call.
const (
	// Started is recorded before a call runs.
	Started Outcome = "started"
	// OK means that the call gave a result, even an HTTP error or a non-zero exit.
	OK Outcome = "ok"
	// Failed means that the call ran and gave no result.
	Failed Outcome = "failed"
	// Refused means that the call was not allowed to run. It has no Started event.
	Refused Outcome = "refused"
)

// A Sink records events. It must be safe for concurrent use.
type Sink interface {
	// Record returns nil only once e is recorded.
	Record(e Event) error
}

// A ContextSink is a [Sink] that wants the context of the call, as for a trace.
type ContextSink interface {
	// RecordContext takes the place of Record. The context is never cancelled.
	RecordContext(ctx context.Context, e Event) error
}

// Record gives e to sink, with ctx if that is a [ContextSink].
func Record(ctx context.Context, sink Sink, e Event) error {
	if s, ok := sink.(ContextSink); ok {
		return s.RecordContext(context.WithoutCancel(ctx), e)
	}
	return sink.Record(e)
}

// Discard is the sink for running without an audit trail.
var Discard Sink = discard{}

type discard struct{}

func (discard) Record(Event) error { return nil }
