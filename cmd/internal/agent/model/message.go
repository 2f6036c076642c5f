package model

import (
	"encoding/json"
	"maps"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/shared"
)

// A Message is one entry of a conversation.
type Message = openai.ChatCompletionMessageParamUnion

// System returns the instructions that open a conversation.
func System(text string) Message { return openai.SystemMessage(text) }

// User returns what the person says.
func User(text string) Message { return openai.UserMessage(text) }

// Result returns the answer to a call. Servers insist on one for each.
func Result(callID, text string) Message { return openai.ToolMessage(text, callID) }

// A Reply is what the model says in one step.
type Reply struct {
	Text  string
	Calls []Call
}

// A Call is the model's wish to use a tool, exactly as it was written. The id may
// be empty or repeated, and the arguments need not be JSON.
type Call struct{ ID, Name, Arguments string }

// Object returns the call's arguments, if they are a JSON object or left out.
func (c Call) Object() (json.RawMessage, bool) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal([]byte(c.Arguments), &fields); err != nil || fields == nil {
		return json.RawMessage("{}"), err == nil || isBlank(c.Arguments)
	}
	return json.RawMessage(c.Arguments), true
}

// Message returns r as the conversation keeps it. A broken call is kept without its
// broken parts, as a server that parses them would refuse every later request.
func (r Reply) Message() Message {
	var m openai.ChatCompletionAssistantMessageParam
	m.Content.OfString = openai.String(r.Text)
	for _, c := range r.Calls {
		arguments, _ := c.Object()
		if c.Name == "" {
			c.Name = "unnamed"
		}
		m.ToolCalls = append(m.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{
			OfFunction: &openai.ChatCompletionMessageFunctionToolCallParam{
				ID: c.ID, Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: c.Name, Arguments: string(arguments)},
			},
		})
	}
	return Message{OfAssistant: &m}
}

// A Tool is offered to the model.
type Tool struct {
	Name, Description string
	// Parameters is a JSON schema, as encoding/json decodes one.
	Parameters map[string]any
}

func (c *Client) params(messages []Message, tools []Tool) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{Model: c.cfg.Name, Messages: messages}
	for _, t := range tools {
		schema := shared.FunctionParameters{"properties": struct{}{}} // chat templates take it for granted
		maps.Copy(schema, t.Parameters)
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{
			Name: t.Name, Description: openai.String(t.Description), Parameters: schema,
		}))
	}
	return params
}
