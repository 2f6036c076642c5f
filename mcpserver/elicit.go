package mcpserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/firewall/gate/approval"
	"github.com/tongs/tongs/mcpserver/tool"
)

const (
	approvalInput = "approval"
	choiceField   = "choice"
	// maxQuestions bounds those that a client has left unanswered.
	maxQuestions = 256
	// roundTrips is the first version of MCP in which a server sends no requests.
	roundTrips = "2026-07-28"
)

// questions puts stopped calls to the person at a client, by elicitation.
//
// An older client is asked while the call waits. A newer one gets the question as the
// call's result, and makes the call again with the answer. Meanwhile the question is kept
// here under a random state, as a client can send an answer that nobody asked for.
type questions struct {
	mu   sync.Mutex
	open map[string]question // by state
}

type question struct {
	gate.Request
	// late tells that the tool had begun, and that it was one of its own calls that was stopped.
	late bool
}

// around makes a call, and turns its error into a question or a result. q may be nil.
func (q *questions) around(ctx context.Context, req *mcp.CallToolRequest, session tool.Session, call func(tool.Session) (*mcp.CallToolResult, error)) (*mcp.CallToolResult, error) {
	can := req.ClientCapabilities()
	asks := q != nil && can != nil && can.Elicitation != nil && (can.Elicitation.Form != nil || can.Elicitation.URL == nil)
	if asks && req.ProtocolVersion() < roundTrips {
		asks, session.Approve = false, func(ctx context.Context, r gate.Request) gate.Answer {
			reply, _ := req.Session.Elicit(ctx, form(r)) // without one, the refusal says how else to approve
			return answerTo(r, reply)
		}
	}
	if asks && (req.Params.RequestState != "" || len(req.Params.InputResponses) > 0) {
		asks = false
		if asked, answer := q.takeAnswer(ctx, req, session); asked.late {
			return failure(fmt.Errorf("the user has answered %q about %s %s. The tool was not run again, as it has had a part of its "+
				"effect; if they allowed it, and the rest is safe to repeat, call it again", cmp.Or(answer, "nothing"), asked.Tool, asked.Target)), nil
		}
	}
	var stopped question
	if asks { // heard here, as a tool may turn its child's error into a result
		session.Judged = func(_ gate.Verdict, err error) { stopped.late = err == nil }
		session.Approve = func(_ context.Context, r gate.Request) gate.Answer { stopped.Request = r; return "" }
	}
	result, err := call(session)
	if stopped.ID != "" && (err != nil || result.IsError) {
		return q.ask(stopped), nil //nolint:nilerr // the question takes the refusal's place
	}
	if _, isProtocol := errors.AsType[*jsonrpc.Error](err); err != nil && !isProtocol {
		return failure(err), nil
	}
	return result, err
}

func failure(err error) *mcp.CallToolResult {
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: err.Error()}}}
}

func (q *questions) ask(asked question) *mcp.CallToolResult {
	result := new(mcp.CallToolResult)
	_ = json.Unmarshal([]byte(`{"resultType": "input_required"}`), result) // the SDK sets it only for a tool's own handler
	result.RequestState, result.InputRequests = rand.Text(), mcp.InputRequestMap{approvalInput: form(asked.Request)}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open == nil || len(q.open) >= maxQuestions { // their requests are still in the queue
		q.open = map[string]question{}
	}
	q.open[result.RequestState] = asked
	return result
}

// takeAnswer passes on the choice that a call brings, which counts only for the request
// that was shown. Anything else leaves that in the queue.
func (q *questions) takeAnswer(ctx context.Context, req *mcp.CallToolRequest, session tool.Session) (question, gate.Answer) {
	q.mu.Lock()
	asked, ok := q.open[req.Params.RequestState]
	delete(q.open, req.Params.RequestState)
	q.mu.Unlock()
	if !ok {
		return asked, ""
	}
	reply, _ := req.Params.InputResponses[approvalInput].(*mcp.ElicitResult)
	answer := answerTo(asked.Request, reply)
	if answer != "" {
		_ = session.Answer(ctx, asked.ID, answer) // or the gate stops the call anew
	}
	req.Params.RequestState, req.Params.InputResponses = "", nil // they are not for the tool
	return asked, answer
}

func form(r gate.Request) *mcp.ElicitParams {
	// There is no default, as some clients accept a form without showing it.
	choice := &jsonschema.Schema{Type: "string", Title: "Allow it?", Description: approval.Choices(r)}
	for _, answer := range r.Answers() {
		choice.Enum = append(choice.Enum, string(answer))
	}
	return &mcp.ElicitParams{
		Mode: "form", Message: approval.Describe(r, approval.Glance),
		RequestedSchema: &jsonschema.Schema{
			Type: "object", Properties: map[string]*jsonschema.Schema{choiceField: choice}, Required: []string{choiceField},
		},
	}
}

func answerTo(r gate.Request, reply *mcp.ElicitResult) gate.Answer {
	if reply == nil || reply.Action != "accept" {
		return ""
	}
	if choice, _ := reply.Content[choiceField].(string); slices.Contains(r.Answers(), gate.Answer(choice)) {
		return gate.Answer(choice)
	}
	return ""
}
