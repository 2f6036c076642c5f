package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/internal/screen"
	"github.com/tongs/tongs/ref"
)

// A consent is a question that only a person at a terminal can answer.
type consent struct {
	// These are for the audit log.
	tool, target string
	refs         []ref.Ref
	// lines are shown before the question, in place of refs.
	lines []string
	// reason says why it takes a person, and declined what a no means.
	reason, question, declined string
	// onScreen needs standard output to be the terminal too.
	onScreen bool
}

// withConsent runs act once the person has agreed and the audit log has recorded that.
func (c cli) withConsent(q consent, act func() error) error {
	log, err := c.Log()
	if err != nil {
		return err
	}
	event := audit.Event{Session: rand.Text(), Call: rand.Text(), Tool: q.tool, Target: q.target}
	for _, r := range q.refs {
		event.Refs = append(event.Refs, r.String())
	}
	record := func(outcome audit.Outcome, cause error) error {
		if event.Time, event.Outcome = time.Now(), outcome; cause != nil {
			event.Detail = cause.Error()
		}
		return cmp.Or(cause, log.Record(event))
	}
	if !canAsk() || q.onScreen && !isTerminal(os.Stdout) {
		return record(audit.Refused, fmt.Errorf("%s, so only a person can run it, in their own terminal", q.reason))
	}
	if q.lines == nil {
		q.lines = event.Refs
	}
	for _, line := range q.lines {
		fmt.Fprintln(os.Stderr, " ", screen.Line(line))
	}
	if !confirm(screen.Line(q.question)) {
		return record(audit.Refused, errors.New(q.declined))
	}
	if err := record(audit.Started, nil); err != nil {
		return fmt.Errorf("%s, as it could not be audited: %w", q.declined, err)
	}
	if err := act(); err != nil {
		return record(audit.Failed, err)
	}
	return record(audit.OK, nil)
}
