package console

import (
	"regexp"
	"strings"

	"charm.land/glamour/v2"
	markup "charm.land/glamour/v2/ansi"
	"charm.land/glamour/v2/styles"
	"github.com/charmbracelet/x/ansi"
)

// gutter starts every line of the model's, and no line of Tongs' own.
const gutter = "│ "

// maxBlock bounds what is rendered at once. A larger block is shown as plain text.
const maxBlock = 32 << 10

// Private characters stand in for some others while a block is rendered. No text
// holds one, as prose has escaped it. The renderer would make an escape sequence of
// "&#27;[8m", and drop the tag of Vec<String>, backslashes in code, and "[name]: …".
var (
	shield   = strings.NewReplacer("&", "\ue000", "<", "\ue001", `\|`, "\ue002\ue004", `\`, "\ue002", "]:", "]\ue003")
	unshield = strings.NewReplacer("\ue000", "&", "\ue001", "<", "\ue002", `\`, "\ue003", ":", "\ue004", "|")
)

var (
	// The renderer makes hyperlinks, whose targets a terminal would hide.
	hyperlink = regexp.MustCompile("\x1b]8;[^\a\x1b]*(\a|\x1b\\\\)")
	colouring = regexp.MustCompile("\x1b\\[[0-9;]*m")
	fence     = regexp.MustCompile("^[ \t]*(```+|~~~+)")
)

// markdown cuts a stream of text into blocks that can be rendered on their own.
type markdown struct {
	pending string
	scanned int    // how much of pending has been looked at, in whole lines
	fence   string // that of the open code block
	gap     bool   // the last line was blank
}

// add takes the next piece, and returns the blocks that it has completed.
func (m *markdown) add(text string) (blocks []string) {
	m.pending += strings.ReplaceAll(prose(text), "\t", "    ")
	for {
		line, _, whole := strings.Cut(m.pending[m.scanned:], "\n")
		// An indented line after a gap still belongs to the list above it.
		if m.gap && line != "" && line[0] != ' ' {
			blocks, m.pending, m.scanned, m.gap = append(blocks, m.pending[:m.scanned]), m.pending[m.scanned:], 0, false
		}
		if !whole {
			return blocks
		}
		m.scanned += len(line) + 1
		if found := fence.FindStringSubmatch(line); found != nil && m.fence == "" {
			m.fence = found[1]
		} else if found != nil && strings.HasPrefix(found[1], m.fence) && strings.TrimSpace(line) == found[1] {
			m.fence = ""
		}
		m.gap = m.fence == "" && strings.TrimSpace(line) == ""
	}
}

// finish returns the last block.
func (m *markdown) finish() string {
	block := m.pending
	*m = markdown{}
	return block
}

// render returns an escaped block as lines of at most width cells, each behind the gutter.
func render(block string, width int) (lines []string) {
	width = max(width-ansi.StringWidth(gutter), 1)
	text := block
	if len(block) <= maxBlock {
		if styled, err := style(block, width); err == nil {
			text = styled
		}
	}
	// Wrapped here, or the terminal would start a line that has no gutter.
	for line := range strings.Lines(ansi.Hardwrap(text, width, true)) {
		line = ansi.Truncate(line, ansi.StringWidth(strings.TrimRight(ansi.Strip(line), " \n")), "") // less padding
		line = strings.TrimSuffix(line, "\n")
		if lines != nil || ansi.Strip(line) != "" {
			lines = append(lines, faint.Render(gutter)+line+ansi.ResetStyle)
		}
	}
	for len(lines) > 0 && ansi.Strip(lines[len(lines)-1]) == gutter {
		lines = lines[:len(lines)-1]
	}
	return lines
}

// style lets nothing through but text and the renderer's own colours.
func style(block string, width int) (string, error) {
	renderer, err := glamour.NewTermRenderer(glamour.WithStyles(theme()), glamour.WithWordWrap(width), glamour.WithPreservedNewLines())
	if err != nil {
		return "", err
	}
	text, err := renderer.Render(shield.Replace(block))
	text = unshield.Replace(hyperlink.ReplaceAllString(text, ""))
	var out strings.Builder
	done := 0
	for _, at := range colouring.FindAllStringIndex(text, -1) {
		out.WriteString(prose(text[done:at[0]]) + text[at[0]:at[1]])
		done = at[1]
	}
	return out.String() + prose(text[done:]), err
}

// theme uses the terminal's own colours, and so need not ask for its background.
func theme() markup.StyleConfig {
	const blue, cyan = "4", "6"
	t := styles.ASCIIStyleConfig
	t.Document = markup.StyleBlock{}
	t.Heading.Bold, t.Heading.Color = new(true), new(blue)
	t.Strong = markup.StylePrimitive{Bold: new(true)}
	t.Emph = markup.StylePrimitive{Italic: new(true)}
	t.Strikethrough = markup.StylePrimitive{CrossedOut: new(true)}
	t.Link = markup.StylePrimitive{Underline: new(true)}
	t.Code = markup.StyleBlock{StylePrimitive: markup.StylePrimitive{Color: new(cyan)}}
	t.CodeBlock.Color = new(cyan)
	t.List.LevelIndent = 2
	t.Table = styles.DarkStyleConfig.Table
	return t
}
