package resolver_test

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"text/template"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/resolver"
)

// formats returns every verb, valid or not, under each flag.
func formats() []string {
	var all []string
	for _, verb := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" {
		for _, flags := range []string{"", "+", "#", " ", "-60", "060", ".5"} {
			all = append(all, "%"+flags+string(verb))
		}
	}
	return all
}

// holders returns s in each place where a program might keep it.
func holders(s resolver.Secret) map[string]any {
	type exported struct{ S resolver.Secret }
	type unexported struct{ s resolver.Secret }
	type embedded struct{ resolver.Secret }
	p := &s
	return map[string]any{
		"itself":                s,
		"pointer":               p,
		"pointer to pointer":    &p,
		"exported field":        exported{s},
		"unexported field":      unexported{s},
		"pointer to holder":     &unexported{s},
		"embedded":              embedded{s},
		"unexported pointer":    struct{ s *resolver.Secret }{p},
		"unexported interface":  struct{ s fmt.Stringer }{s},
		"unexported credential": struct{ c resolver.Credential }{resolver.Value(s)},
		"slice":                 []resolver.Secret{s},
		"credential":            resolver.Value(s),
	}
}

func wantHidden(t *testing.T, what, out, value string) {
	t.Helper()
	start := value[:5] // what a precision leaves
	for _, format := range []string{"%s", "%x", "%X", "% x", "%d"} {
		if strings.Contains(out, strings.Trim(fmt.Sprintf(format, []byte(start)), "[]")) {
			t.Errorf("%s shows the value: %s", what, out)
		}
	}
}

func TestFmtNeverShowsTheValue(t *testing.T) {
	value := testsecret.New("fmt")
	for name, holder := range holders(resolver.NewSecret(value)) {
		for _, format := range append(formats(), "no verb") {
			wantHidden(t, name+" under "+format, fmt.Sprintf(format, holder), value)
			wantHidden(t, name+" in an error under "+format, fmt.Errorf(format, holder).Error(), value)
		}
	}
}

func TestFmtShowsTheMarker(t *testing.T) {
	s := resolver.NewSecret(testsecret.New("marker"))
	for _, format := range formats() {
		if strings.ContainsAny(format, "Tpw") { // fmt answers these itself
			continue
		}
		for _, arg := range []any{s, &s, resolver.Secret{}} {
			if got := fmt.Sprintf(format, arg); got != "[hidden]" {
				t.Errorf("%s of %T gives %s", format, arg, got)
			}
		}
	}
	if got := fmt.Sprint(holders(s)["unexported field"]); !strings.Contains(got, s.String()) {
		t.Errorf("an unexported field prints as %s", got)
	}
}

func TestEncodersNeverShowTheValue(t *testing.T) {
	value := testsecret.New("encoders")
	for encoder, encode := range map[string]func(*bytes.Buffer, any){
		"slog text": func(b *bytes.Buffer, v any) { slog.New(slog.NewTextHandler(b, nil)).Info("", "v", v) },
		"slog JSON": func(b *bytes.Buffer, v any) { slog.New(slog.NewJSONHandler(b, nil)).Info("", "v", v) },
		"JSON":      func(b *bytes.Buffer, v any) { fmt.Fprint(b, json.NewEncoder(b).Encode(v)) },
		"XML":       func(b *bytes.Buffer, v any) { fmt.Fprint(b, xml.NewEncoder(b).Encode(v)) },
		"template": func(b *bytes.Buffer, v any) {
			fmt.Fprint(b, template.Must(template.New("").Parse("{{.}}")).Execute(b, v))
		},
	} {
		for name, holder := range holders(resolver.NewSecret(value)) {
			var out bytes.Buffer
			encode(&out, holder)
			wantHidden(t, encoder+" of "+name, out.String(), value)
			if (name == "itself" || name == "exported field") && !strings.Contains(out.String(), "[hidden]") {
				t.Errorf("%s of %s lacks the marker: %s", encoder, name, &out)
			}
		}
	}
}

func TestRevealAndEqual(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.SampledFrom([]byte{0, 'a', 0xff}), 0, 2)
		a, b := string(values.Draw(t, "a")), string(values.Draw(t, "b"))
		s := resolver.NewSecret(a)
		if s.Reveal() != a || s.Equal(resolver.NewSecret(b)) != (a == b) || s.Equal(resolver.Secret{}) != (a == "") {
			t.Fatalf("%q and %q", a, b)
		}
	})
}
