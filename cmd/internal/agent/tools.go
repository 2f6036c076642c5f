package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tongs/tongs/cmd/internal/agent/model"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/mask"
)

// Tools returns those that the model would be offered now.
func (c *Conversation) Tools() (tools []model.Tool) {
	for _, t := range c.session.Tools() {
		offered := model.Tool{Name: t.Name, Description: t.Description}
		_ = json.Unmarshal(t.InputSchema, &offered.Parameters) // the set has checked it
		tools = append(tools, offered)
	}
	return tools
}

// answer returns what the model is told of a call, whatever becomes of it.
func (c *Conversation) answer(ctx context.Context, t Turn, call model.Call) string {
	if ctx.Err() != nil {
		return "Error: not run, as the user interrupted."
	}
	arguments, isObject := call.Object()
	shown, _, err := mask.JSON(c.Sanitizer, arguments, mask.Options{KnownOnly: true})
	if !isObject || err != nil {
		shown, _ = json.Marshal(c.hide(call.Arguments)) // strings always encode
	}
	t.Emit(Call{call.ID, c.hide(call.Name), shown})

	result := Result{Failed: true}
	if isObject {
		result = c.run(ctx, t, call, arguments)
	} else {
		t.Emit(Verdict{ID: call.ID, Rule: RuleInvalid})
		result.Content = c.explain(fmt.Errorf("not run, as the arguments are not one JSON object; you wrote: %s", call.Arguments))
	}
	result.ID = call.ID
	if t.Emit(result); result.Failed {
		return "Error: " + result.Content
	}
	return result.Content
}

// run makes a call, emits each verdict on it, and asks the person if the gate stops it.
func (c *Conversation) run(ctx context.Context, t Turn, call model.Call, arguments json.RawMessage) Result {
	session, judged, began := c.session, false, time.Now()
	session.Judged = func(v gate.Verdict, err error) {
		event := Verdict{ID: call.ID, Permit: err == nil, Rule: c.hide(v.Rule), Reason: c.explain(errors.New(v.Reason))}
		if waiting := gate.Pending(err); waiting != nil {
			event.Request = waiting.ID
		}
		judged = true
		t.Emit(event)
	}
	session.Approve = func(ctx context.Context, r gate.Request) gate.Answer {
		if t.Ask == nil || r.Tool == proxied {
			return ""
		}
		return t.Ask(ctx, r)
	}
	reply, err := session.Call(ctx, call.Name, arguments)
	if !judged {
		t.Emit(Verdict{ID: call.ID, Rule: RuleInvalid})
	}
	result := Result{Content: reply.String(), Failed: err != nil || reply.IsError}
	switch {
	case err != nil && ctx.Err() != nil && gate.Pending(err) == nil:
		result.Content = "the user interrupted this call, which may have had some or all of its effect"
	case err != nil:
		result.Content = err.Error()
	}
	result.Content += c.askAfter(ctx, t, began)
	return result
}

// proxied is the tool of a request that a running command sends.
const proxied = "http"

// askAfter asks about the requests that the gate stopped while a command ran, and
// returns what the model should know. The command is not run again unbidden, as it
// has had its other effects.
func (c *Conversation) askAfter(ctx context.Context, t Turn, began time.Time) (note string) {
	if t.Ask == nil {
		return ""
	}
	requests, _ := c.Host.Tools().Config().Gate.Requests(ctx) // whatever is missed stays for `tongs approve`
	for _, r := range requests {
		if r.Session != c.session.ID || r.Tool != proxied || r.Answer != "" || r.Asked.Before(began) || ctx.Err() != nil {
			continue
		}
		answer := t.Ask(ctx, r)
		if answer == "" {
			continue
		}
		switch err := c.session.Answer(ctx, r.ID, answer); {
		case err != nil:
			t.Emit(Notice{"your answer was not recorded: " + c.explain(err)})
		case answer == gate.No:
			note += "\nThe user has refused " + r.Target + ". Do not try it again."
		default:
			note += "\nThe user has now allowed " + r.Target + ". You may run the command again."
		}
	}
	return note
}
