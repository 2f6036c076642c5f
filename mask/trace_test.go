package mask_test

import (
	"maps"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
	"github.com/tongs/tongs/mask"
)

var onlyMarkers = regexp.MustCompile(`\A(\[hidden:[^\]]+\][\r\n]*)*\z`)

func TestATraceAccountsForAllOfTheOutput(t *testing.T) {
	m := knowing(t, values...)
	proptest.Check(t, func(t *rapid.T) {
		// The lead takes some texts past the point at which a stream drops its start.
		lead := strings.Repeat(filler, rapid.IntRange(0, 2).Draw(t, "lead"))
		text := lead + strings.Join(rapid.SliceOfN(fragment, 0, 8).Draw(t, "fragments"), "")
		opts := mask.Options{KnownOnly: rapid.Bool().Draw(t, "known only"), KeepLines: rapid.Bool().Draw(t, "keep lines")}
		got, hidden, kept := m.Trace(text, opts)
		if want, report := mask.String(m, text, opts); got != want || !maps.Equal(hidden, report) {
			t.Fatal("tracing changed the output")
		}
		var in, out int
		for _, run := range append(kept, mask.Run{In: len(text), Out: len(got)}) {
			if run.In < in || (run.In == in) != (run.Out == out) || !onlyMarkers.MatchString(got[out:run.Out]) {
				t.Fatalf("%+v does not follow on markers from %d and %d", run, in, out)
			}
			if in, out = run.In+run.Len, run.Out+run.Len; text[run.In:in] != got[run.Out:out] {
				t.Fatalf("%+v was not left as it was", run)
			}
		}
	})
}
