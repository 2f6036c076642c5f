package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/internal/found"
	"github.com/tongs/tongs/internal/session"
	"github.com/tongs/tongs/lease"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/runner/service"
)

const (
	// maxText bounds the target and the detail of an event.
	maxText = 2 << 10
	// maxRefused bounds the bytes of the references that a refused call asked for. The agent
	// chooses them, and could otherwise make an event too large to record, or fill the log.
	maxRefused = 2 << 10
)

// A Call is an [Op] that is running: its way to its secrets, and its audit record. Each
// secret is known to the sanitizer before it is handed out. A Call ends when Run returns.
// Only Mask, Hid and Note are safe for concurrent use.
type Call struct {
	runner *Runner
	caller Caller
	parent *Call
	began  time.Time
	plan   Plan
	// arguments are what the model has written, and so knows.
	arguments string
	sanitizer callSanitizer
	found     *found.Session
	minted    int
	isCommand bool
	// command, known, unseen and policy are its [launch]'s, and clock is its time-out.
	command       string
	known, unseen bool
	policy        flow.Policy
	clock         *clock
	// byPerson marks a [Job], which is not judged.
	byPerson bool
	// lasting marks a background command, which the agent can steer after its verdict.
	lasting bool
	judged  gate.Call
	allowed allowance
	started bool

	// api is the service that its requests go to.
	api      *api
	scope    ref.Scope // empty, and so closed, before the call has started and after it has ended
	holds    []lease.Hold
	leased   map[ref.Ref]lease.Hold
	warnings []string
	// output masks what a command prints.
	output mask.Sanitizer
	// proxyWarnings, if set, takes what its command's proxy has to tell so far.
	proxyWarnings func() []string
	// postscript follows the call's error. It is a command's output, which does not belong in the log.
	postscript string

	mu         sync.Mutex  // children add to the rest
	event      audit.Event // not yet masked
	used       []string    // sorted
	given      []string    // the values themselves
	marked     []string    // the labels that the proxy has put in its command's replies
	brought    flow.Label  // by its children
	saved      bool        // its command has put what they brought in the workspace
	repository string      // that gh has last asked about

	aliases []service.Alias // of its GraphQL requests; mu guards them too
}

func (r *Runner) newCall(ctx context.Context, tool string) (context.Context, *Call) {
	f := frameOf(ctx)
	c := &Call{runner: r, caller: f.Caller, parent: f.call, began: time.Now(), leased: map[ref.Ref]lease.Hold{}}
	c.event = audit.Event{Call: session.NewID(), Tool: tool}
	c.event.Session, c.event.Client = session.Of(ctx)
	c.sanitizer, c.found = callSanitizer{c}, r.sessionOf(c.event.Session)
	c.output = c.sanitizer
	return context.WithValue(ctx, session.Key{}, frame{f.Caller, c}), c
}

func (c *Call) describe(plan Plan) {
	c.plan, c.event.Target = plan, plan.Target
	for _, r := range plan.Refs {
		c.event.Refs = append(c.event.Refs, r.String())
	}
	slices.Sort(c.event.Refs)
	c.event.Refs = slices.Compact(c.event.Refs)
}

// start records the call, and only then opens its scope.
func (c *Call) start(ctx context.Context) error {
	e := c.event
	e.Outcome = audit.Started
	if err := c.record(ctx, e); err != nil {
		return fmt.Errorf("not run, as the audit log cannot be written: %w", err)
	}
	c.started, c.scope = true, ref.Only(c.plan.Refs...)
	return nil
}

// end closes the scope, releases the credentials, records the outcome and returns err masked.
func (c *Call) end(ctx context.Context, err error) error {
	c.scope = nil
	for _, hold := range c.Keep() {
		hold.Release()
	}
	err = c.MaskError(err)
	c.mu.Lock()
	e := c.event
	c.mu.Unlock()
	e.Duration = time.Since(c.began)
	switch {
	case err == nil:
		e.Outcome, e.Refs = audit.OK, c.usedRefs()
	case c.started:
		e.Outcome, e.Refs, e.Detail = audit.Failed, c.usedRefs(), err.Error()
	default:
		e.Outcome, e.Refs, e.Detail = audit.Refused, firstFew(e.Refs), err.Error()
		if stop, ok := errors.AsType[*gate.Stop](err); ok {
			e.Verdict, e.Rule = string(stop.Decision), stop.Rule
		}
	}
	// The call has had its effect, and its start is on record. Withholding the
	// result would only invite a second run; the next start will fail instead.
	_ = c.record(ctx, e)
	if err != nil && c.postscript != "" {
		return fmt.Errorf("%w%s", err, c.Mask(c.postscript, mask.Options{}))
	}
	return err
}

// record masks e now, as the sanitizer may know more at the end of a call than at its start.
func (c *Call) record(ctx context.Context, e audit.Event) error {
	e.Time, e.Refs = time.Now().UTC(), slices.Clone(e.Refs)
	texts := []*string{&e.Target, &e.Detail, &e.Rule} // a remote gate names its own rule
	for i := range e.Refs {
		texts = append(texts, &e.Refs[i])
	}
	for _, text := range texts {
		if *text != "" {
			*text = mask.Head(c.runner.sanitizer, *text, maxText).String()
		}
	}
	return audit.Record(c.ungated(ctx), c.runner.sink, e)
}

// firstFew counts the references that it leaves out.
func firstFew(refs []string) []string {
	size := 0
	for i, name := range refs {
		if size += len(name); size > maxRefused {
			return append(refs[:i:i], fmt.Sprintf("(%d more)", len(refs)-i))
		}
	}
	return refs
}

// NoteUse records that the call, and so its parents, had the value of r. Fetching it does so.
func (c *Call) NoteUse(r ref.Ref) {
	for name := r.String(); c != nil; c = c.parent {
		c.mu.Lock()
		if i, found := slices.BinarySearch(c.used, name); !found {
			c.used = slices.Insert(c.used, i, name)
		}
		c.mu.Unlock()
	}
}

func (c *Call) usedRefs() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return append([]string{}, c.used...)
}

// Mask returns a part of the call's output as it may be shown.
func (c *Call) Mask(text string, opts mask.Options) string {
	text, report := mask.String(c.sanitizer, text, opts)
	c.Hid(report)
	return text
}

// MaskField is Mask for a value of structured data, as in [mask.Field].
func (c *Call) MaskField(path []string, value string) string {
	value, report := mask.Field(c.sanitizer, path, value, mask.Options{})
	c.Hid(report)
	return value
}

// Hid records what was hidden from the call's output by other means than Mask.
func (c *Call) Hid(report mask.Report) {
	for ; c != nil && len(report) > 0; c = c.parent {
		c.mu.Lock()
		c.event.Masked = true
		c.mu.Unlock()
	}
}

// Note adds to the detail of the call's last audit event.
func (c *Call) Note(detail string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.event.Detail != "" {
		detail = c.event.Detail + "; " + detail
	}
	c.event.Detail = detail
}

// noteStatus records an HTTP status or an exit code.
func (c *Call) noteStatus(kind string, status int) {
	c.Note(fmt.Sprint(kind, " ", status))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.event.Status = status
}

// Warnings returns what the caller should be told beside the result.
func (c *Call) Warnings() []string { return c.warnings }

// warn tells both the caller and the audit log.
func (c *Call) warn(warning string) {
	if !slices.Contains(c.warnings, warning) {
		c.warnings = append(c.warnings, warning)
		c.Note(warning)
	}
}
