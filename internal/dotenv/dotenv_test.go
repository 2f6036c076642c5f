package dotenv

import (
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"

	"github.com/tongs/tongs/internal/test/testsecret"
)

// An assignment is an entry with its meaning.
type assignment struct {
	Name, Value string
	Line        int
}

// parse reads in Tongs' own dialect.
func parse(r io.Reader) (all []assignment, _ error) {
	f, err := Read(r)
	if err != nil {
		return nil, err
	}
	if err := Own.Check(f); err != nil {
		return nil, err
	}
	for _, e := range Own.Entries(f) {
		if !e.Bare {
			all = append(all, assignment{e.Name, Own.decode(e), e.Line})
		}
	}
	return all, nil
}

var values = map[string]string{
	`A=plain`:             "plain",
	`A=`:                  "",
	`A=""`:                "",
	"  export\tA = b c  ": "b c",
	`A=b=c==`:             "b=c==",
	`A=b # note`:          "b",
	`A= # it's a note`:    "",
	`A=b#c`:               "b#c",
	`A=#b`:                "#b",
	`A=it's`:              "it's",
	`A='It\'s'`:           "It's",
	"DEBUG\nA=b":          "b",
	`A=C:\new`:            `C:\new`,
	`A=$B ${C} $(d)`:      "$B ${C} $(d)",
	`A="$B # c"# note`:    "$B # c",
	`A = " b "`:           " b ",
	`A="\n\r\t\"\$\\n\d"`: "\n\r\t\"$\\n\\d",
	`A="b\\"`:             `b\`,
	`A='\n"b"\'`:          `\n"b"\`,
	"A=`'b' \"c\"\\n`":    `'b' "c"\n`,
	"A=\"b\n\n# c\nD=e\"": "b\n\n# c\nD=e",
	"A='b\r\nc'\r\n":      "b\nc",
	"# caf\xe9\nA=é":      "é",
}

func TestValues(t *testing.T) {
	for text, want := range values {
		got, err := parse(strings.NewReader(text))
		if err != nil || len(got) != 1 || got[0].Name != "A" || got[0].Value != want {
			t.Errorf("Parse(%q) = %+v, %v; want A=%q", text, got, err, want)
		}
	}
}

func TestHoweverTheFileIsSaved(t *testing.T) {
	const clean = "# note\nA=1\n\nexport b.c-d='é\ny'\nexport=2\nA=3\n"
	want := []assignment{{"A", "1", 2}, {"b.c-d", "é\ny", 4}, {"export", "2", 6}, {"A", "3", 7}}
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	saved := []string{clean, crlf, "\ufeff" + crlf, strings.ReplaceAll(clean, "\n", "\r"), strings.TrimSpace(clean)}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		if err != nil {
			t.Fatal(err)
		}
		saved = append(saved, text)
	}
	for _, text := range saved {
		if got, err := parse(strings.NewReader(text)); err != nil || !slices.Equal(got, want) {
			t.Errorf("Parse(%q) = %+v, %v", text, got, err)
		}
	}
}

func TestErrorsNameTheLineAndQuoteNothing(t *testing.T) {
	secret := testsecret.New("dotenv")
	for line, says := range map[string]string{
		"@":          "want NAME=value",
		"B: @":       "want NAME=value",
		"=@":         "want NAME=value",
		"@+/==":      "want NAME=value",
		"set B=@":    "want NAME=value",
		`B="@`:       "never closed",
		`B="@\"`:     "never closed",
		"B='@'@":     "text follows",
		"B='@\nC=''": "text follows",
		"B=@\xe9":    "not UTF-8",
		"B=“@”":      "typographic quote",
		"B\x00=\x00": "UTF-16 without a byte order mark",
	} {
		got, err := parse(strings.NewReader("A='1\n2'\n" + strings.ReplaceAll(line, "@", secret) + "\n"))
		message := fmt.Sprint(err)
		if got != nil || !strings.HasPrefix(message, "line 3: ") || !strings.Contains(message, says) || strings.Contains(message, secret[:6]) {
			t.Errorf("%q gave %v, %v; want an error that says %q", line, got, err, says)
		}
	}
}

func TestSizeLimit(t *testing.T) {
	got, err := parse(strings.NewReader("A=" + strings.Repeat("x", maxSize-2)))
	if err != nil || len(got[0].Value) != maxSize-2 {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := parse(rand.Reader); !strings.Contains(fmt.Sprint(err), "larger than 4 MiB") {
		t.Errorf("endless input: %v", err)
	}
}

var escape = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\r", `\r`)

// comesBack reports whether value survives being written in double quotes.
func comesBack(name, value string) bool {
	got, err := parse(strings.NewReader(name + `="` + escape.Replace(value) + `" # "note"`))
	return err == nil && slices.Equal(got, []assignment{{name, value, 1}})
}

func TestAnyTextCanBeQuoted(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		if value := rapid.StringOf(rapid.RuneFrom([]rune("\\\"'`#$= \t\r\nnré"))).Draw(t, "value"); !comesBack("A", value) {
			t.Errorf("%q did not come back", value)
		}
	})
}

func FuzzParse(f *testing.F) {
	for text := range values {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		entries, err := parse(strings.NewReader(text))
		if err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Errorf("%q names no line", err)
		}
		last := 0
		for _, e := range entries {
			if e.Line <= last || !comesBack(e.Name, e.Value) {
				t.Errorf("%+v is out of order, or does not come back", e)
			}
			last = e.Line
		}
	})
}

func TestWithChangesOnlyTheValue(t *testing.T) {
	for before, after := range map[string]string{
		"# caf\xe9\r\n  export A = old  # note\n\rB=2": "# caf\xe9\r\n  export A = é  # note\n\rB=2",
		"\ufeffA='old'#note":                           "\ufeffA='é'#note",
		"\xff\xfeA\x00=\x00o\x00\r\x00\n\x00":          "\xff\xfeA\x00=\x00\xe9\x00\r\x00\n\x00",
		"\xfe\xff\x00A\x00=\x00o":                      "\xfe\xff\x00A\x00=\x00\xe9",
		"A=\"one\r\ntwo\"\r\nB=2\r\n":                  "A=\"é\"\r\nB=2\r\n",
		"\xff\xfeA\x00=\x001\x00\n\x00#\x00\x00\xd8":   "its UTF-16 is damaged: save the file again",
	} {
		f, err := Read(strings.NewReader(before))
		if err != nil {
			t.Fatal(err)
		}
		e := Own.Entries(f)[0]
		edited, err := f.With([]Edit{{e.Start, e.End(), "é"}})
		if got := fmt.Sprint(err); err != nil && got != after || err == nil && string(edited.Bytes()) != after {
			t.Errorf("%q became %+v, %v; want %q", before, edited, err, after)
		}
	}
}

func allDialects() []*Dialect {
	return []*Dialect{Own, Container, plainDotenv, node, expand10, expand13, expand1000, next, vite7, vite8, compose, shell, python, godotenv}
}

var awkward = rapid.StringOfN(rapid.RuneFrom([]rune("\\\"'`#${}= \t\nnAé")), 1, 12, -1)

func TestNoCharacterOfASecretIsSpecial(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		secret, quote := awkward.Draw(t, "secret"), rapid.SampledFrom([]string{"", "'", `"`}).Draw(t, "quote")
		f := &File{Text: "A=" + quote + "{{x}}" + quote}
		for _, d := range allDialects() {
			if got := d.Load([]*File{f}, nil, map[string]string{"{{x}}": secret})["A"]; got != secret {
				t.Errorf("%s gives %q", d.Name, got)
			}
		}
	})
}

func TestWhatIsSpelledReadsBack(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		value := awkward.Draw(t, "value")
		for _, d := range allDialects() {
			quote, body, ok := Spell(value, []string{"", "'", `"`, "`"}, []*Dialect{d})
			if ok && d.Value(quote, body) != value || !ok && (d == Own || d == shell || d == compose) {
				t.Errorf("%s: %s%s%[2]s, %v", d.Name, quote, body, ok)
			}
		}
	})
}

func TestExpansionIsBounded(t *testing.T) {
	defer func(usual budget) { maxExpanded = usual }(maxExpanded)
	maxExpanded = 64 << 10
	text := "SELF=x${SELF}\nV0=0123456789\n"
	for i := range 60 {
		text += fmt.Sprintf("V%d=${V%d}${V%[2]d}\n", i+1, i)
	}
	for _, d := range allDialects() {
		if got := d.Load([]*File{{Text: text}}, nil, nil)["V60"]; d.variables != nil && IsKnown(got) {
			t.Errorf("%s gives %d bytes", d.Name, len(got))
		}
	}
}

func TestAShellsCommandsAreNotRun(t *testing.T) {
	for _, value := range []string{"$(id)", "`id`", `"a$(id -u)"`, "$1", "a$$", "${A#b}", "$'a'", "~root"} {
		if f := (&File{Text: "A=" + value}); shell.Check(f) == nil && IsKnown(shell.Load([]*File{f}, nil, nil)["A"]) {
			t.Errorf("%s is taken for a value", value)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for text := range values {
		f.Add(text + "\nB=${A:-$A}")
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Read(strings.NewReader(text))
		if err != nil {
			return
		}
		for _, d := range allDialects() {
			for _, e := range d.Entries(file) {
				if file.Text[e.Start:e.End()] != e.Body || len(d.Variables(e)) > len(e.Body) {
					t.Errorf("%s: %+v is not where it says", d.Name, e)
				}
			}
			for name, value := range d.Load([]*File{file}, nil, map[string]string{"{{x}}": "y"}) {
				if IsKnown(value) && strings.Contains(value, "\x00") {
					t.Errorf("%s: %s is %q", d.Name, name, value)
				}
			}
		}
	})
}
