package dashboard

import (
	"context"
	"errors"
	"slices"

	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/firewall/gate/approval"
)

type approvalsPage struct {
	Stale      error
	Unreadable error
	Enforced   bool
	Requests   []stopped
}

// A stopped call is a request, worded as `tongs approve` words it.
type stopped struct {
	gate.Request
	Parts   []string
	Choices []choice
}

type choice struct {
	Answer         gate.Answer
	Label, Meaning string
}

var answerWords = map[gate.Answer]struct{ button, state, done string }{
	"":        {state: "Waiting"},
	gate.Once: {"Allow once", "Allowed once", "Allowed once. Ask the agent to make the call again within 5 minutes."},
	gate.Task: {"Allow for the task", "Task allowed", "Allowed for 30 minutes. Ask the agent to make the call again."},
	gate.No:   {"Refuse", "Refused", "Refused."},
}

func (s stopped) State() string { return answerWords[s.Answer].state }

func (s *Server) approvals(ctx context.Context, r request) (approvalsPage, error) {
	page := approvalsPage{Stale: r.Stale, Enforced: r.file.Gate.Mode == gate.Enforce}
	requests, err := r.parts.Gate.Requests(ctx)
	if errors.Is(err, gate.ErrUnreadable) {
		page.Unreadable, err = err, nil
	}
	var answered []stopped
	for _, asked := range requests {
		card := stopped{Request: asked, Parts: slices.DeleteFunc(approval.Arguments(asked), func(part string) bool { return part == "" })}
		for _, answer := range asked.Answers() {
			card.Choices = append(card.Choices, choice{answer, answerWords[answer].button, approval.Meaning(asked, answer)})
		}
		if asked.Answer == "" {
			page.Requests = append(page.Requests, card)
		} else {
			answered = append(answered, card)
		}
	}
	page.Requests = append(page.Requests, answered...)
	return page, err
}

func (s *Server) waiting(ctx context.Context, r request) (int, error) {
	requests, err := r.parts.Gate.Requests(ctx)
	if errors.Is(err, gate.ErrUnreadable) { // the page tells of it
		err = nil
	}
	return len(slices.DeleteFunc(requests, func(asked gate.Request) bool { return asked.Answer != "" })), err
}

// answer names a request by its id, which stands for one exact call. The keeper audits it.
func (s *Server) answer(ctx context.Context, r request) (string, error) {
	answer := gate.Answer(r.field("answer"))
	return answerWords[answer].done, r.parts.Gate.Answer(ctx, r.field("id"), answer)
}
