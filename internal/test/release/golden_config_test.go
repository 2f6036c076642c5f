package release

import (
	"encoding"
	"reflect"
	"strings"
	"testing"

	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/runner/service"
)

// configuration describes the keys of config.toml, and the templates that it may name.
func configuration(*testing.T) facts {
	f := facts{}
	describeTable(f, "", reflect.TypeFor[config.File]())
	for _, template := range service.Templates() {
		f.offer("services.*.template takes %s", template.Name)
	}
	return f
}

func describeTable(f facts, prefix string, table reflect.Type) {
	for _, field := range reflect.VisibleFields(table) {
		if key, _, _ := strings.Cut(field.Tag.Get("toml"), ","); key != "" && key != "-" {
			describeKey(f, prefix+key, field.Type)
		}
	}
}

func describeKey(f facts, path string, typ reflect.Type) {
	switch kind := typ.Kind(); {
	case kind == reflect.String, reflect.PointerTo(typ).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		f.offer("%s text", path)
	case kind == reflect.Pointer:
		describeKey(f, path, typ.Elem())
	case kind == reflect.Slice:
		describeKey(f, path+"[]", typ.Elem())
	case kind == reflect.Map:
		describeKey(f, path+".*", typ.Elem())
	case kind == reflect.Struct:
		describeTable(f, path+".", typ)
	case kind == reflect.Bool:
		f.offer("%s boolean", path)
	default:
		f.offer("%s number", path)
	}
}
