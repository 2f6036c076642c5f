package release

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// goAPI describes the packages that another module can import.
func goAPI(t *testing.T, env ...string) facts {
	var public []string
	for name := range strings.FieldsSeq(goTool(t, root, env, "list", "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "./...")) {
		if !isInternal(name) {
			public = append(public, name)
		}
	}
	compiled := map[string]string{}
	list := append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, public...)
	for line := range strings.Lines(goTool(t, root, env, list...)) {
		name, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		compiled[name] = file
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(name string) (io.ReadCloser, error) { return os.Open(compiled[name]) })
	d := newDescriber()
	for _, name := range public {
		p, err := packages.Import(name)
		must(t, err)
		d.pkg(p)
	}
	return d.facts
}

func isInternal(name string) bool { return slices.Contains(strings.Split(name, "/"), "internal") }

// A describer leaves out what no program can depend on, such as parameters' names.
type describer struct {
	facts
	seen map[*types.TypeName]bool
}

func newDescriber() describer { return describer{facts{}, map[*types.TypeName]bool{}} }

func shortPath(p *types.Package) string { return strings.TrimPrefix(p.Path(), module+"/") }

func nameOf(o types.Object) string {
	if o.Pkg() == nil {
		return o.Name()
	}
	return shortPath(o.Pkg()) + "." + o.Name()
}

func (d describer) pkg(p *types.Package) {
	d.offer("%s package %s", shortPath(p), p.Name())
	for _, name := range p.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch o := p.Scope().Lookup(name).(type) {
		case *types.Const:
			d.offer("%s const %s = %s", nameOf(o), d.spell(o.Type()), o.Val().ExactString())
		case *types.Var:
			d.offer("%s var %s", nameOf(o), d.spell(o.Type()))
		case *types.Func:
			d.offer("%s %s", nameOf(o), d.spell(o.Type()))
		case *types.TypeName:
			d.named(o)
		}
	}
}

func (d describer) named(o *types.TypeName) {
	if d.seen[o] {
		return
	}
	d.seen[o] = true
	name := nameOf(o)
	typ, ok := o.Type().(*types.Named)
	if !ok {
		d.offer("%s = %s", name, d.spell(o.Type()))
		return
	}
	head := name + d.typeParams(typ.TypeParams())
	switch under := typ.Underlying().(type) {
	case *types.Struct:
		d.offer("%s struct", head)
		d.fields(name, under)
	case *types.Interface:
		d.offer("%s interface", head)
		d.offer("%s", name)
		for m := range under.Methods() {
			d.demand(name, m.Name())
		}
	default:
		d.offer("%s %s", head, d.spell(under))
	}
	if !types.IsInterface(typ) && types.Comparable(typ) {
		d.offer("%s comparable", name)
	}
	for receiver, set := range map[string]types.Type{"method": typ, "pointer method": types.NewPointer(typ)} {
		for m := range types.NewMethodSet(set).Methods() {
			if m.Obj().Exported() {
				d.offer("%s.%s %s %s", name, m.Obj().Name(), receiver, d.spell(m.Type()))
			}
		}
	}
}

func (d describer) fields(owner string, s *types.Struct) {
	for i := range s.NumFields() {
		f := s.Field(i)
		if f.Embedded() { // even one that is not exported promotes its fields
			d.offer("%s embeds %s", owner, d.spell(f.Type()))
		}
		if !f.Exported() {
			continue
		}
		d.offer("%s.%s field %s", owner, f.Name(), d.spell(f.Type()))
		for _, format := range []string{"json", "toml"} {
			if key, _, _ := strings.Cut(reflect.StructTag(s.Tag(i)).Get(format), ","); key != "" {
				d.offer("%s.%s %s %s", owner, f.Name(), format, key)
			}
		}
	}
}

func (d describer) typeParams(list *types.TypeParamList) string {
	var constraints []string
	for p := range list.TypeParams() {
		constraints = append(constraints, d.spell(p.Constraint()))
	}
	return bracketed(constraints)
}

func bracketed(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return "[" + strings.Join(list, ", ") + "]"
}

// spell writes a type. It describes each of the module's own on the way, as a program
// can use the members of one that it cannot name.
func (d describer) spell(typ types.Type) string {
	switch typ := types.Unalias(typ).(type) {
	case *types.Named:
		if p := typ.Obj().Pkg(); p != nil && strings.HasPrefix(p.Path(), module) {
			d.named(typ.Origin().Obj())
		}
		var arguments []string
		for argument := range typ.TypeArgs().Types() {
			arguments = append(arguments, d.spell(argument))
		}
		return nameOf(typ.Obj()) + bracketed(arguments)
	case *types.Pointer:
		return "*" + d.spell(typ.Elem())
	case *types.Slice:
		return "[]" + d.spell(typ.Elem())
	case *types.Map:
		return "map[" + d.spell(typ.Key()) + "]" + d.spell(typ.Elem())
	case *types.Signature:
		return d.signature(typ)
	default:
		return strings.ReplaceAll(types.TypeString(typ, shortPath), "interface{}", "any")
	}
}

func (d describer) signature(s *types.Signature) string {
	spell := func(tuple *types.Tuple) (list []string) {
		for v := range tuple.Variables() {
			list = append(list, d.spell(v.Type()))
		}
		return list
	}
	in, out := spell(s.Params()), spell(s.Results())
	if s.Variadic() {
		in[len(in)-1] = "..." + strings.TrimPrefix(in[len(in)-1], "[]")
	}
	text := "func" + d.typeParams(s.TypeParams()) + "(" + strings.Join(in, ", ") + ")"
	if len(out) > 0 {
		text += " (" + strings.Join(out, ", ") + ")"
	}
	return text
}

func TestWhatBreaksAGoProgram(t *testing.T) {
	describe := func(t *testing.T, source string) facts {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "", "package p;"+source, 0)
		must(t, err)
		p, err := new(types.Config).Check(path.Join(module, "p"), files, []*ast.File{file}, nil)
		must(t, err)
		d := newDescriber()
		d.pkg(p)
		return d.facts
	}
	for _, c := range []struct {
		old, now string
		breaks   bool
	}{
		{"func F()", "", true},
		{"func F(int)", "func F(int64)", true},
		{"func F()", "func F(...int)", true},
		{"func F([]int)", "func F(...int)", true},
		{"func F()", "func F() error", true},
		{"func F[T any](T) {}", "func F[T comparable](T) {}", true},
		{"const C = 1", "const C = 2", true},
		{"var V int", "const V int = 0", true},
		{"type I interface{ A() }", "type I interface{ A(); B() }", true},
		{"type I interface{ A() }", "type I interface{ A(); b() }", true},
		{"type I interface{ A() }", "type I interface{ A(); error }", true},
		{"type I interface{}", "type I interface{ A() }", true},
		{"type I interface{ A(); B() }", "type I interface{ A() }", true},
		{"type S struct{ A int }", "type S struct{ a int }", true},
		{"type S struct{ A int }", "type S struct{ A int; b []int }", true},
		{"type S struct{ A int `json:\"a\"` }", "type S struct{ A int `json:\"b\"` }", true},
		{"type S struct{ e }; type e struct{ A int }", "type S struct{ e }; type e struct{}", true},
		{"type S int; func (S) M()", "type S int; func (*S) M()", true},
		{"type s int; func (s) M(); func F() *s", "type s int; func F() *s", true},

		{"func F()", "func F(); func G()", false},
		{"func F(a func(b int))", "func F(c func(d int))", false},
		{"func f()", "", false},
		{"", "type I interface{ A() }", false},
		{"type S struct{ A int }", "type S struct{ B, A, c int }; func (S) M()", false},
		{"type S int; func (*S) M()", "type S int; func (S) M()", false},
	} {
		if breaking, _ := compare(describe(t, c.old), describe(t, c.now)); len(breaking) > 0 != c.breaks {
			t.Errorf("from %q to %q: breaking is %q", c.old, c.now, breaking)
		}
	}
}
