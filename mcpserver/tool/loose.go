package tool

import (
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/tongs/tongs/mask/detect"
	"github.com/tongs/tongs/runner/db"
)

// Models write 50 where a string is wanted, and an object for a JSON body. These
// types take such values as the text that they were written in.
type (
	scalar  string
	scalars []scalar
	payload struct {
		text       scalar
		structured bool
	}
)

var looseSchemas = map[reflect.Type]*jsonschema.Schema{
	reflect.TypeFor[scalar](): {Types: []string{"string", "number", "boolean"}},
	reflect.TypeFor[scalars](): {
		Types: []string{"string", "number", "boolean", "array"},
		Items: &jsonschema.Schema{Types: []string{"string", "number", "boolean"}},
	},
	reflect.TypeFor[payload](): {Types: []string{"string", "object", "array"}, Items: &jsonschema.Schema{}},

	reflect.TypeFor[db.Value](): {Types: []string{"string", "number", "boolean", "null", "object", "array"}, Items: &jsonschema.Schema{}},

	reflect.TypeFor[ignoreRules]():     {Types: []string{"boolean", "array"}, Items: &jsonschema.Schema{Type: "string"}},
	reflect.TypeFor[detect.Severity](): {Type: "string"},
}

func (s *scalar) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

func (p *payload) UnmarshalJSON(data []byte) error {
	p.structured = data[0] != '"'
	return p.text.UnmarshalJSON(data)
}

func (s *scalars) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]scalar)(s))
	}
	*s = make(scalars, 1)
	return (*s)[0].UnmarshalJSON(data)
}

func stringMap(in map[string]scalar) map[string]string {
	out := make(map[string]string, len(in))
	for name, value := range in {
		out[name] = string(value)
	}
	return out
}
