package release

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// serve connects an MCP client to a program's server.
func (u *user) serve(program string, args ...string) *mcp.ClientSession {
	u.t.Helper()
	transport := &mcp.CommandTransport{Command: u.command(program, append([]string{"serve"}, args...)...)}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "release"}, nil).Connect(u.t.Context(), transport, nil)
	must(u.t, err)
	u.t.Cleanup(func() { _ = session.Close() }) // the test's end has killed it
	return session
}

// tools describes all that a server can offer.
func tools(t *testing.T) facts {
	f, u := facts{}, newUser(t)
	u.configure("[tools]\nsets = ['all']\nunconfined = true\n[databases.app]\nurl = '{{local://app}}'\n")
	for tool, err := range u.serve(binary(t, "tongs")).Tools(t.Context(), nil) {
		must(t, err)
		describeArgument(f, tool.Name+" arguments", schemaOf(t, tool.InputSchema))
		describeResult(f, tool.Name+" result", schemaOf(t, tool.OutputSchema))
	}
	return f
}

func schemaOf[T any](t *testing.T, value T) (s *jsonschema.Schema) {
	text, err := json.Marshal(value)
	must(t, err)
	must(t, json.Unmarshal(text, &s))
	return s
}

func typesOf(s *jsonschema.Schema) []string {
	if s.Type == "" && s.Types == nil {
		return []string{"array", "boolean", "integer", "null", "number", "object", "string"}
	}
	return slices.Sorted(slices.Values(append(strings.Fields(s.Type), s.Types...)))
}

// partsOf returns the schemas within s, by what they add to its path.
func partsOf(s *jsonschema.Schema) map[string]*jsonschema.Schema {
	parts := map[string]*jsonschema.Schema{}
	for name, property := range s.Properties {
		parts["."+name] = property
	}
	if s.Items != nil {
		parts["[]"] = s.Items
	}
	if more := s.AdditionalProperties; more != nil && more.Not == nil {
		parts[".*"] = more
	}
	return parts
}

// An argument may come to take more, and may not come to ask for more.
func describeArgument(f facts, path string, s *jsonschema.Schema) {
	f.offer("%s", path)
	for _, alternative := range slices.Concat(s.AnyOf, s.OneOf) {
		describeArgument(f, path, alternative)
	}
	if len(s.AnyOf)+len(s.OneOf) > 0 {
		return
	}
	for _, typ := range typesOf(s) {
		f.offer("%s takes %s", path, typ)
	}
	for _, name := range s.Required {
		f.demand(path, name)
	}
	for _, value := range s.Enum {
		f.demand(path, "a listed value")
		f.offer("%s lists %v", path, value)
	}
	for step, part := range partsOf(s) {
		describeArgument(f, path+step, part)
	}
}

// A result keeps its type, and the fields that it always has.
func describeResult(f facts, path string, s *jsonschema.Schema) {
	if s == nil {
		return
	}
	f.offer("%s is %s", path, strings.Join(typesOf(s), " or "))
	for _, name := range s.Required {
		f.offer("%s always has %s", path, name)
	}
	for step, part := range partsOf(s) {
		describeResult(f, path+step, part)
	}
}

func TestWhatBreaksAToolsCaller(t *testing.T) {
	const (
		none     = `{"type": "object"}`
		optional = `{"type": "object", "properties": {"a": {"type": "string"}}}`
		required = `{"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"]}`
		wider    = `{"type": "object", "properties": {"a": {"type": ["string", "null"]}}}`
		listed   = `{"type": "object", "properties": {"a": {"type": "string", "enum": ["x"]}}}`
	)
	for _, c := range []struct {
		old, now             string
		asArgument, asResult bool
	}{
		{none, optional, false, false},
		{none, required, true, false},
		{optional, none, true, true},
		{optional, required, true, false},
		{required, optional, false, true},
		{optional, wider, false, true},
		{optional, listed, true, false},
	} {
		breaks := func(describe func(facts, string, *jsonschema.Schema)) bool {
			old, now := facts{}, facts{}
			describe(old, "tool", schemaOf(t, json.RawMessage(c.old)))
			describe(now, "tool", schemaOf(t, json.RawMessage(c.now)))
			breaking, _ := compare(old, now)
			return len(breaking) > 0
		}
		if argument, result := breaks(describeArgument), breaks(describeResult); argument != c.asArgument || result != c.asResult {
			t.Errorf("from %s to %s: breaks as an argument: %t, as a result: %t", c.old, c.now, argument, result)
		}
	}
}
