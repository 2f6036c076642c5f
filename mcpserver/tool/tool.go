package tool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/internal/canonical"
	"github.com/tongs/tongs/internal/jsonmap"
	"github.com/tongs/tongs/runner"
)

// A Tool is one thing that a model can call. [Typed] makes one from two structs.
type Tool struct {
	Name        string
	Description string
	Annotations *Annotations
	// InputSchema is the JSON Schema of an object. OutputSchema, if set, is that of Result.Structured.
	InputSchema, OutputSchema json.RawMessage
	// Prepare is given arguments that fit the schema. It must have no effect. An error
	// refuses the call. Of the op, only Plan and Run are needed: its result is masked.
	Prepare func(ctx context.Context, arguments json.RawMessage) (runner.Op[Result], error)

	// validator may take more than the schema shown, for which it was made.
	validator *jsonschema.Resolved
	shown     json.RawMessage
	err       error // of deriving the schemas
}

// Annotations are MCP's hints to a client. The gate does not read them.
type Annotations struct {
	DestructiveHint *bool
	IdempotentHint  bool
	OpenWorldHint   *bool
	ReadOnlyHint    bool
	Title           string
}

// A Result is what a tool returns, in the form of MCP's.
type Result struct {
	// Structured is a JSON object.
	Structured json.RawMessage `json:"structuredContent,omitempty"`
	// Content, if set, is an array of MCP content blocks, such as texts and images.
	Content json.RawMessage `json:"content,omitempty"`
	// IsError marks a result that tells the model of a failure.
	IsError bool `json:"isError,omitempty"`

	// reply is set for api_call, whose result the runner has masked already.
	reply *reply
}

// String returns what to show a model that reads only text. That is JSON, but
// api_call's body follows it after a blank line, so that it is not escaped.
func (r Result) String() string {
	if r.reply != nil {
		return r.reply.head + r.reply.body
	}
	return cmp.Or(string(r.Structured), string(r.Content))
}

// Quoted returns what String does as a JSON string, at less cost than encoding that.
func (r Result) Quoted() json.RawMessage {
	if r.reply == nil {
		return jsonmap.Quote(r.String())
	}
	head := jsonmap.Quote(r.reply.head)
	return slices.Concat(head[:len(head)-1], r.reply.quoted[1:])
}

// Typed is a tool whose arguments and result are structs, from which its schemas are derived.
// Models are shown an input schema without lists of types, which some APIs refuse.
type Typed[In, Out any] struct {
	Name        string
	Description string
	Annotations *Annotations
	// Plan, if set, checks a call before it is recorded or run, and says what it
	// would do. It must have no effect. An error refuses the call.
	Plan func(ctx context.Context, in In) (runner.Plan, error)
	// Run does the work. Its result and its error are masked. A call that it makes to
	// a runner with ctx is judged again if it does more than Plan said.
	Run func(ctx context.Context, in In) (Out, error)
}

// Tool returns t for [Set.Add], which reports any fault in it.
func (t Typed[In, Out]) Tool() Tool {
	tool := newTool(t.Name, t.Description, t.Annotations, func(ctx context.Context, in In) (op runner.Op[Out], err error) {
		if t.Plan != nil {
			op.Plan, err = t.Plan(ctx, in)
		}
		op.Run = func(ctx context.Context, _ *runner.Call) (Out, error) { return t.Run(ctx, in) }
		return op, err
	})
	if t.Run == nil {
		tool.err = errors.New("it has no Run function")
	}
	return tool
}

func newTool[In, Out any](name, description string, hints *Annotations, prepare func(context.Context, In) (runner.Op[Out], error)) Tool {
	in, out := schemaOf[In](), schemaOf[Out]()
	return Tool{
		Name: name, Description: description, Annotations: hints,
		InputSchema: in.portable, OutputSchema: out.text, validator: in.validator, shown: in.portable, err: cmp.Or(in.err, out.err),
		Prepare: func(ctx context.Context, arguments json.RawMessage) (runner.Op[Result], error) {
			var args In
			if err := json.Unmarshal(arguments, &args); err != nil {
				return runner.Op[Result]{}, fmt.Errorf("invalid arguments: %w", err)
			}
			op, err := prepare(ctx, args)
			return runner.Op[Result]{Plan: op.Plan, Diagnostic: op.Diagnostic, Run: func(ctx context.Context, call *runner.Call) (r Result, _ error) {
				result, err := op.Run(ctx, call)
				if reply, ok := any(result).(runner.CallResult); ok && name == apiCallName {
					return resultOf(reply), err
				}
				if err == nil {
					r.Structured, err = jsonmap.Encode(result)
				}
				return r, err
			}}, err
		},
	}
}

// local returns an op that stays on this machine.
func local[Out any](target string, files flow.Access, run func(context.Context, *runner.Call) (Out, error)) runner.Op[Out] {
	return runner.Op[Out]{Plan: runner.Plan{Target: target, Action: flow.Action{Effect: flow.Local, Files: files}}, Run: run}
}

type schema struct {
	text, portable json.RawMessage
	validator      *jsonschema.Resolved
	err            error
}

// schemas holds one for each type, as the tools are made anew at each reload.
var schemas sync.Map

func schemaOf[T any]() (s schema) {
	if known, ok := schemas.Load(reflect.TypeFor[T]()); ok {
		return known.(schema)
	}
	derived, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: looseSchemas})
	if err == nil && derived.Type != "object" {
		err = fmt.Errorf("%T is not a struct", *new(T))
	}
	if s.err = err; err == nil {
		s.text, _ = json.Marshal(derived) // it was made to be
		narrow := derived.CloneSchemas()
		makePortable(narrow)
		s.portable, _ = json.Marshal(narrow)
		s.validator, s.err = derived.Resolve(nil)
	}
	schemas.Store(reflect.TypeFor[T](), s)
	return s
}

func (t *Tool) compile() (err error) {
	var input jsonschema.Schema
	var output struct{ Type string }
	switch {
	case t.err != nil:
		return t.err
	case t.Prepare == nil:
		return errors.New("it has no Prepare function")
	case json.Unmarshal(t.InputSchema, &input) != nil || input.Type != "object",
		t.OutputSchema != nil && (json.Unmarshal(t.OutputSchema, &output) != nil || output.Type != "object"):
		return errors.New(`a schema must be JSON Schema with the type "object"`)
	case bytes.Equal(t.InputSchema, t.shown):
		return nil
	}
	t.validator, err = input.Resolve(nil)
	return err
}

// prepare validates the arguments, and binds the op to them.
func (t *Tool) prepare(ctx context.Context, arguments json.RawMessage, limit int) (op runner.Op[Result], _ error) {
	arguments, exact, err := normalize(arguments, t.validator.Schema().Required, limit)
	var loose any // what the validator reads
	if err == nil {
		err = json.Unmarshal(arguments, &loose)
	}
	if err == nil {
		err = t.validator.Validate(loose)
	}
	if err != nil {
		return op, errors.New("invalid arguments: " + strings.TrimPrefix(err.Error(), "validating root: "))
	}
	op, err = t.Prepare(ctx, arguments)
	if op.Arguments, op.Mask = exact, maskResult; t.Name == apiCallName { // which no host's tool can have
		op.Mask = runner.Masked[Result]
	}
	return op, err
}

// normalize also returns the one spelling of the arguments that an approval is bound to.
func normalize(arguments json.RawMessage, required []string, limit int) (_ json.RawMessage, exact string, _ error) {
	if len(arguments) > limit {
		return nil, "", fmt.Errorf("they are larger than the limit of %d bytes", limit)
	}
	if len(arguments) == 0 || string(arguments) == "null" {
		arguments = json.RawMessage("{}")
	}
	arguments = withoutNulls(arguments, required)
	exact, err := canonical.JSON(arguments)
	return arguments, exact, err
}

// withoutNulls drops the optional arguments that are null, which is how many
// models leave one out. What is no object is left to the validator.
func withoutNulls(arguments json.RawMessage, required []string) json.RawMessage {
	var fields map[string]json.RawMessage
	if !bytes.Contains(arguments, []byte("null")) || json.Unmarshal(arguments, &fields) != nil {
		return arguments
	}
	maps.DeleteFunc(fields, func(name string, value json.RawMessage) bool {
		return string(value) == "null" && !slices.Contains(required, name)
	})
	var members [][]byte // joined here, as json.Marshal would respell a body
	for name, value := range fields {
		quoted, _ := json.Marshal(name)
		members = append(members, slices.Concat(quoted, []byte(":"), value))
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
}
