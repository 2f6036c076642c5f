package runner

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
)

func TestEndsKeepsHeadAndTailHoweverWritesAreSplit(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		limit := rapid.OneOf(rapid.IntRange(70, 200), rapid.Just(math.MaxInt)).Draw(t, "limit")
		e, whole := newEnds(limit), ""
		for _, piece := range rapid.SliceOfN(rapid.StringMatching(`[a-z]{0,9}|[a-z]{100,450}`), 0, 12).Draw(t, "writes") {
			_, _ = e.Write([]byte(piece))
			whole += piece
		}
		got := e.String()
		if len(whole) <= limit {
			if got != whole || e.isCut() {
				t.Fatalf("got %q", got)
			}
			return
		}
		parts := strings.Split(got, "\n")
		note := fmt.Sprintf("[… %d bytes left out …]", len(whole)-len(parts[0])-len(parts[2]))
		if len(got) > limit || len(e.tail) > 2*limit || parts[0] != whole[:limit/2] || parts[1] != note || !strings.HasSuffix(whole, parts[2]) {
			t.Fatalf("got %q", got)
		}
	})
}
