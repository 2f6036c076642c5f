package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
)

// A dialect is a mix of the ways in which servers stream calls.
type dialect struct{ index, id, name string }

func (d dialect) stream(t *rapid.T, calls []Call) string {
	var out strings.Builder
	for i, c := range calls {
		for rest, first := []rune(c.Arguments), true; len(rest) > 0; first = false {
			n := rapid.IntRange(0, len(rest)).Draw(t, "piece")
			var f fragment
			f.Index = map[string]*int{"counts": &i, "always 0": new(0)}[d.index]
			f.Function.Arguments, rest = loose(rest[:n]), rest[n:]
			if first || d.name == "repeated" && d.id != "always new" { // a name with a new id is a new call
				f.Function.Name = c.Name
			}
			if first && d.id == "once" || d.id == "repeated" {
				f.ID = fmt.Sprint("id", i)
			} else if d.id == "always new" {
				f.ID = fmt.Sprint("id", out.Len())
			}
			data, _ := json.Marshal(f)
			fmt.Fprintf(&out, `data: {"choices": [{"delta": {"tool_calls": [%s]}}]}`+"\n\n", data)
		}
	}
	return out.String() + "data: [DONE]"
}

func assemble(stream string) (Reply, error) {
	a := assembly{heard: func(string) {}}
	if err := a.read(&http.Response{Body: io.NopCloser(strings.NewReader(stream))}); err != nil {
		return Reply{}, err
	}
	return a.reply()
}

func TestAStreamGivesAllItsCallsOrNone(t *testing.T) {
	call := rapid.Custom(func(t *rapid.T) Call {
		arguments, _ := json.Marshal(rapid.MapOfN(rapid.StringN(0, 3, -1), rapid.StringN(0, 9, -1), 0, 2).Draw(t, "arguments"))
		return Call{Name: rapid.SampledFrom([]string{"grep", "bash"}).Draw(t, "tool"), Arguments: string(arguments)}
	})
	proptest.Check(t, func(t *rapid.T) {
		calls := rapid.SliceOfN(call, 1, 4).Draw(t, "calls")
		stream := dialect{
			rapid.SampledFrom([]string{"counts", "always 0", "none"}).Draw(t, "index"),
			rapid.SampledFrom([]string{"once", "repeated", "always new", "none"}).Draw(t, "id"),
			rapid.SampledFrom([]string{"once", "repeated"}).Draw(t, "name"),
		}.stream(t, calls)
		reply, err := assemble(stream)
		if err != nil || !slices.EqualFunc(reply.Calls, calls, func(a, b Call) bool { return a.Name == b.Name && a.Arguments == b.Arguments }) {
			t.Fatalf("got %q, %v from\n%s", reply.Calls, err, stream)
		}
		if _, err := assemble(stream[:rapid.IntRange(0, len(stream)-1).Draw(t, "cut")]); !errors.Is(err, errBrokenOff) {
			t.Fatalf("a stream that was cut gave %v", err)
		}
	})
}
