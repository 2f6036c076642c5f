package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/cmd/internal/agent/model"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/mcpserver"
	app "github.com/tongs/tongs/mcpserver/host"
)

// A toolbox is one turn's connection to the server. The session outlives it. Closing
// it is what waits for an interrupted call to end.
type toolbox struct {
	*Conversation
	turn   Turn
	client *mcp.ClientSession
	judged chan judgement
	close  func()
}

type judgement struct {
	gate.Verdict
	err error
}

func (c *Conversation) connect(ctx context.Context, t Turn) (*toolbox, error) {
	ctx, cancel := context.WithCancel(ctx)
	b := &toolbox{Conversation: c, turn: t, judged: make(chan judgement)}
	peer := mcpserver.Peer{Session: c.session, Judged: func(v gate.Verdict, err error) {
		select {
		case b.judged <- judgement{v, err}:
		case <-ctx.Done():
		}
	}}
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	served := make(chan struct{})
	go func() {
		defer close(served)
		// The client hears of any error. Its messages are as large as a reply lets them be.
		_ = c.Host.Serve(ctx, &mcp.IOTransport{Reader: serverIn, Writer: serverOut, MaxLineLength: -1}, peer)
		_, _ = serverIn.Close(), serverOut.Close()
	}()
	client := mcp.NewClient(&mcp.Implementation{Name: "tongs-agent", Version: app.Version()}, nil)
	var err error
	if b.client, err = client.Connect(ctx, &mcp.IOTransport{Reader: clientIn, Writer: clientOut, MaxLineLength: -1}, nil); err != nil {
		cancel()
		<-served
		return nil, err
	}
	b.close = func() {
		cancel()
		<-served
		_ = b.client.Close() // the server has gone
	}
	return b, nil
}

func (b *toolbox) instructions() string { return b.client.InitializeResult().Instructions }

// Tools returns those that the model would be offered now.
func (c *Conversation) Tools(ctx context.Context) ([]model.Tool, error) {
	b, err := c.connect(ctx, Turn{})
	if err != nil {
		return nil, err
	}
	defer b.close()
	return b.list(ctx)
}

func (b *toolbox) list(ctx context.Context) (tools []model.Tool, _ error) {
	for tool, err := range b.client.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		schema, _ := tool.InputSchema.(map[string]any)
		tools = append(tools, model.Tool{Name: tool.Name, Description: tool.Description, Parameters: schema})
	}
	return tools, ctx.Err()
}

// answer returns what the model is told of a call, whatever becomes of it.
func (b *toolbox) answer(ctx context.Context, call model.Call) string {
	if ctx.Err() != nil {
		return "Error: not run, as the user interrupted."
	}
	arguments, isObject := call.Object()
	shown := json.RawMessage(b.hide(string(arguments)))
	if !isObject || !json.Valid(shown) { // a hidden number is no JSON
		shown, _ = json.Marshal(b.hide(call.Arguments)) // strings always encode
	}
	b.turn.Emit(Call{call.ID, b.hide(call.Name), shown})

	var result Result
	if isObject {
		result = b.run(ctx, call.ID, &mcp.CallToolParams{Name: call.Name, Arguments: arguments})
	} else {
		b.turn.Emit(Verdict{ID: call.ID, Rule: RuleInvalid})
		result = b.failure(fmt.Errorf("not run, as the arguments are not one JSON object; you wrote: %s", call.Arguments))
	}
	result.ID = call.ID
	if b.turn.Emit(result); result.Failed {
		return "Error: " + result.Content
	}
	return result.Content
}

func (b *toolbox) failure(err error) Result { return Result{Content: b.explain(err), Failed: true} }

// run makes a call. If the gate stops it and the person answers, it is made again,
// so that it is the gate that acts on the answer.
func (b *toolbox) run(ctx context.Context, id string, params *mcp.CallToolParams) Result {
	began := time.Now()
	result, waiting := b.try(ctx, id, params)
	if waiting != nil {
		if b.ask(ctx, *waiting) == "" {
			return result
		}
		began = time.Now()
		result, _ = b.try(ctx, id, params)
	}
	result.Content += b.askAfter(ctx, began)
	return result
}

// try makes a call once, and emits its verdict. It returns the call's request, if
// that waits for a person.
func (b *toolbox) try(ctx context.Context, id string, params *mcp.CallToolParams) (_ Result, waiting *gate.Request) {
	var (
		reply *mcp.CallToolResult
		err   error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		reply, err = b.client.CallTool(ctx, params)
	}()
	select {
	case j := <-b.judged: // the server waits for this to be heard
		v := Verdict{ID: id, Permit: j.err == nil, Rule: b.hide(j.Rule), Reason: b.explain(errors.New(j.Reason))}
		if stop, ok := errors.AsType[*gate.Stop](j.err); ok && stop.Decision == gate.Ask && stop.Request != nil {
			waiting, v.Request = stop.Request, stop.Request.ID
		}
		b.turn.Emit(v)
		<-done
	case <-done:
		if ctx.Err() == nil {
			b.turn.Emit(Verdict{ID: id, Rule: RuleInvalid})
		}
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return b.failure(errors.New("the user interrupted this call, which may have had some or all of its effect")), nil
	case err != nil:
		return b.failure(err), nil
	}
	var text strings.Builder
	for _, content := range reply.Content {
		if t, ok := content.(*mcp.TextContent); ok {
			text.WriteString(t.Text)
		}
	}
	return Result{Content: text.String(), Failed: reply.IsError}, waiting
}

// ask puts a request to the person, and returns the answer that the queue now has.
func (b *toolbox) ask(ctx context.Context, r gate.Request) gate.Answer {
	if b.turn.Ask == nil || ctx.Err() != nil {
		return ""
	}
	answer := b.turn.Ask(ctx, r)
	if answer == "" {
		return ""
	}
	if err := b.Host.Parts().Gate.Answer(ctx, r.ID, answer); err != nil {
		b.turn.Emit(Notice{"your answer was not recorded: " + b.explain(err)})
		return ""
	}
	return answer
}

// askAfter asks about the requests that the gate stopped while a command ran, and
// returns what the model should know. The command is not run again unbidden, as it
// has had its other effects.
func (b *toolbox) askAfter(ctx context.Context, began time.Time) (note string) {
	if b.turn.Ask == nil {
		return ""
	}
	requests, _ := b.Host.Parts().Gate.Requests(ctx) // whatever is missed stays for `tongs approve`
	for _, r := range requests {
		if r.Session != b.session.ID || r.Tool != "http" || r.Answer != "" || r.Asked.Before(began) {
			continue
		}
		switch b.ask(ctx, r) {
		case gate.Once, gate.Task:
			note += "\nThe user has now allowed " + r.Target + ". You may run the command again."
		case gate.No:
			note += "\nThe user has refused " + r.Target + ". Do not try it again."
		}
	}
	return note
}
