package console

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
)

func blocksOf(pieces ...string) (blocks []string) {
	var m markdown
	for _, piece := range pieces {
		blocks = append(blocks, m.add(piece)...)
	}
	return append(blocks, m.finish())
}

func linesOf(text string, width int) (lines []string) {
	for _, block := range blocksOf(text) {
		lines = append(lines, render(block, width)...)
	}
	return lines
}

func TestRenderingLosesNoText(t *testing.T) {
	for text, want := range map[string]string{
		"a **bold** word":                     "a bold word",
		"Use Vec<String> here":                "Use Vec<String> here",
		"<script>rm -rf</script>":             "<script>rm -rf</script>",
		"a <!-- quiet --> b":                  "a <!-- quiet --> b",
		"[hidden:local://key]: works":         "[hidden:local://key]: works",
		`Open C:\Users\_me`:                   `Open C:\Users\_me`,
		"```\nsed 's/\\*\\|\\\\/&amp;/'\n```": `sed 's/\*\|\\/&amp;/'`,
		"| a |\n|---|\n| `x\\|y` |":           `x\|y`,
		"[docs](https://example.com/a?b&c=d)": "docs https://example.com/a?b&c=d",
		"&#27;[8m":                            "&#27;[8m",
		"👩‍💻 müde 日本語":                        "👩‍💻 müde 日本語",
	} {
		if got := ansi.Strip(strings.Join(linesOf(text, 80), "\n")); !strings.Contains(got, want) {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestBlocksEndOnlyWhereTheyCanStandAlone(t *testing.T) {
	want := []string{"One.\n\n", "- a\n\n  still a\n\n", "````\n```\n\ncode\n````\n\n", "Last"}
	text := strings.Join(want, "")
	for _, pieces := range [][]string{{text}, strings.Split(text, "")} {
		if got := blocksOf(pieces...); !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	}
}

var hostile = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	"\n", "\n\n", "\r", "\t", " ", "    ", "word", strings.Repeat("wide日", 9), "# ", "- ", "1. ", "> ", "**", "`", "```\n", "|a|b|\n|-|-|\n", "|",
	"[a](", "![a](", "https://example.com/", ")", "<b>", "&#27;[7m", "&#x1b;", "&NewLine;", "%1b", `\`, "\ue000#27;",
	"\x1b[7m", "\x1b[2J", "\x1b]52;c;YQ==\a", "\u009b", "\b", "\u202e", "\u2028", "\xff", "Your answer: ",
}), 0, 40), func(parts []string) string { return strings.Join(parts, "") })

func TestAModelCannotLeaveItsGutter(t *testing.T) {
	reversedOrConcealed := regexp.MustCompile("\x1b\\[([0-9]+;)*[78][;m]")
	proptest.Check(t, func(t *rapid.T) {
		text, width := hostile.Draw(t, "text"), rapid.IntRange(10, 100).Draw(t, "width")
		for _, line := range linesOf(text, width) {
			plain := colouring.ReplaceAllString(line, "")
			if !strings.HasPrefix(plain, gutter) || ansi.StringWidth(plain) > width || plain != prose(plain) ||
				strings.ContainsAny(plain, "\n\t") || reversedOrConcealed.MatchString(line) {
				t.Fatalf("the line %q", line)
			}
		}
	})
}
