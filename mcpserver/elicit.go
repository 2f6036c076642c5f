package mcpserver

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/firewall/gate/approval"
)

const (
	approvalInput = "approval"
	choiceField   = "choice"
	// maxQuestions bounds those that a client has left unanswered.
	maxQuestions = 256
)

// A question is an elicitation that is out. It is kept here under a random state,
// as a client can send an answer that nobody asked for.
type question struct {
	request         gate.Request
	tool, arguments string
}

// elicit turns the gate's stop of a call into a question, if the client can put one to
// a person. Otherwise, and for a call that already answers one, it returns nil.
func (c *connection) elicit(req *mcp.CallToolRequest, arguments string, err error) *mcp.CallToolResult {
	stop, stopped := errors.AsType[*gate.Stop](err)
	if !stopped || stop.Decision != gate.Ask || stop.Request == nil || !c.Elicit || !showsForms(req) ||
		req.Params.RequestState != "" || len(req.Params.InputResponses) > 0 {
		return nil
	}
	state := rand.Text()
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.questions) >= maxQuestions {
		clear(c.questions) // their requests are still in the queue
	}
	c.questions[state] = question{*stop.Request, req.Params.Name, arguments}

	// There is no default, as some clients accept a form without showing it.
	choice := &jsonschema.Schema{Type: "string", Title: "Allow it?", Description: approval.Choices(*stop.Request)}
	for _, answer := range stop.Request.Answers() {
		choice.Enum = append(choice.Enum, string(answer))
	}
	return &mcp.CallToolResult{RequestState: state, InputRequests: mcp.InputRequestMap{approvalInput: &mcp.ElicitParams{
		Mode: "form", Message: approval.Describe(*stop.Request, approval.Glance),
		RequestedSchema: &jsonschema.Schema{
			Type: "object", Properties: map[string]*jsonschema.Schema{choiceField: choice}, Required: []string{choiceField},
		},
	}}}
}

func showsForms(req *mcp.CallToolRequest) bool {
	can := req.ClientCapabilities()
	return can != nil && can.Elicitation != nil && (can.Elicitation.Form != nil || can.Elicitation.URL == nil)
}

// takeAnswer passes on the choice that a call brings, if it answers a question about
// that very call. Anything else leaves the request in the queue.
func (c *connection) takeAnswer(ctx context.Context, keeper *gate.Keeper, req *mcp.CallToolRequest, arguments string) error {
	c.mu.Lock()
	q, asked := c.questions[req.Params.RequestState]
	delete(c.questions, req.Params.RequestState)
	c.mu.Unlock()
	reply, _ := req.Params.InputResponses[approvalInput].(*mcp.ElicitResult)
	if !asked || q.tool != req.Params.Name || q.arguments != arguments || reply == nil || reply.Action != "accept" {
		return nil
	}
	choice, _ := reply.Content[choiceField].(string)
	if !slices.Contains(q.request.Answers(), gate.Answer(choice)) {
		return nil
	}
	if err := keeper.Answer(ctx, q.request.ID, gate.Answer(choice)); !errors.Is(err, gate.ErrNoRequest) {
		return err
	}
	return nil // the gate will queue it anew
}

type refusalKey struct{}

// keepRefusal gives an older client the gate's refusal when its elicitation fails
// or is answered with an empty form. The SDK would send a protocol error, which
// does not say how else to approve.
func keepRefusal(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		var refusal *mcp.CallToolResult
		result, err := next(context.WithValue(ctx, refusalKey{}, &refusal), method, req)
		if err != nil && refusal != nil {
			return refusal, nil
		}
		return result, err
	}
}
