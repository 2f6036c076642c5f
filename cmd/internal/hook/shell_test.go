package hook

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
)

// Whatever an agent types after it, even if no shell would take it, a plain read is stopped.
func TestNoLaterLineHidesARead(t *testing.T) {
	p := newProject(t)
	pieces := append(strings.Fields(`cat sudo env eval sh -c - -v cd for in do done x= $x ${x:-a} ${x[1]} ${!x} ${x@Q} $((1/0)) $( ) ( { }
		{1..3} ' " \ | && ; < > << <<< <( >& E * ** ~ @( [ [[ ]] tongs grep --key`), " ", " ", " ", "\n", `""`)
	proptest.Check(t, func(t *rapid.T) {
		rest := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12).Draw(t, "rest"), "")
		p.refusal(rest) // must not panic
		if got := p.refusal("cat .env\n" + rest); !strings.Contains(got, "is blocked") {
			t.Fatalf("got %q", got)
		}
	})
}

// A command that swells when expanded is refused, or passes, without filling the memory.
func TestExpansionIsBounded(t *testing.T) {
	p := newProject(t)
	for _, command := range []string{
		"echo {1..999999999}", "echo " + strings.Repeat("{a,b}", 40), "x=aaaaaaaa;" + strings.Repeat("x=$x$x;", 60),
		strings.Repeat("echo {1..9999};", 5000), "cat <<E\nE", "sh <<E\nE",
	} {
		if got := p.refusal(command + "\ncat .env"); got == "" {
			t.Errorf("%.40q hid a read", command)
		}
	}
}
