package redis

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
	"github.com/tongs/tongs/runner/db"
)

func TestCommandLine(t *testing.T) {
	for line, want := range map[string][]string{
		" GET \t a\r\n":         {"GET", "a"},
		`SET it's '"a b"\n' ""`: {"SET", "it's", `"a b"\n`, ""},
		"DEL a\nGET b":          nil, `GET "a`: nil, `GET 'a`: nil, `GET "a"b`: nil, `GET "\q"`: nil,
	} {
		if got, err := commandLine(db.Statement{Text: line}); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%q: got %q, %v", line, got, err)
		}
	}
	proptest.Check(t, func(t *rapid.T) {
		word := string(rapid.SliceOf(rapid.Byte()).Draw(t, "word"))
		got, err := commandLine(db.Statement{Text: "ECHO " + strconv.Quote(word), Params: []db.Value{{Kind: db.Text, Text: word}}})
		if err != nil || !slices.Equal(got, []string{"ECHO", word, word}) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestACutReplyGivesNoPartOfAValue(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		data := fmt.Appendf(nil, "*2\r\n:1\r\n$%d\r\n%s\r\n", len(text), text)
		if v, err := (&reply{data: data}).value(0); err != nil || v.Items[1].Text != text {
			t.Fatalf("got %+v, %v", v, err)
		}
		if v, err := (&reply{data: data[:rapid.IntRange(0, len(data)-1).Draw(t, "end")]}).value(0); !errors.Is(err, db.ErrRowSize) {
			t.Fatalf("got %+v, %v", v, err)
		}
	})
}
