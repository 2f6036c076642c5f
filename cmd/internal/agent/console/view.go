package console

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/tongs/tongs/cmd/internal/agent"
)

// size returns the cells of a terminal that may be written to. The last column is
// left free, as terminals differ in when they wrap.
func size(f *os.File) (width, height int) {
	width, height, err := term.GetSize(int(f.Fd()))
	if err != nil || width == 0 || height == 0 {
		return 99, 24
	}
	return max(width-1, 10), height
}

// A view draws on a raw terminal. What is final scrolls by; below it is a live part,
// the unfinished block and a status line, which is drawn over.
type view struct {
	screen *os.File
	out    io.Writer // the screen, with as much colour as it has and the person wants

	activity activity
	markdown markdown
	speaking bool // the last final line is the model's
	status   string
	since    time.Time
	live     []string
}

func newView(screen *os.File) *view {
	return &view{screen: screen, out: colorprofile.NewWriter(screen, os.Environ())}
}

// print adds final lines.
func (v *view) print(lines ...string) {
	v.erase()
	for _, line := range lines {
		fmt.Fprint(v.out, line+"\r\n")
	}
}

func (v *view) erase() {
	if len(v.live) > 0 {
		fmt.Fprint(v.screen, "\r"+ansi.CursorUp(len(v.live))+ansi.EraseScreenBelow)
	}
	v.live = nil
}

func (v *view) remark(message string) {
	width, _ := size(v.screen)
	v.print(remark(message, width)...)
}

func (v *view) await(status string) { v.status, v.since = status, time.Now() }

func (v *view) show(e agent.Event) {
	if text, ok := e.(agent.Text); ok {
		for _, block := range v.markdown.add(text.Text) {
			v.say(block)
		}
		return
	}
	v.say(v.markdown.finish())
	v.speaking = false
	width, _ := size(v.screen)
	v.print(v.activity.lines(e, width)...)
	switch e.(type) {
	case agent.Verdict:
		v.await("running")
	case agent.Result:
		v.await("thinking")
	}
}

func (v *view) say(block string) {
	lines := v.spoken(block)
	v.print(lines...)
	v.speaking = v.speaking || len(lines) > 0
}

func (v *view) spoken(block string) []string {
	if strings.TrimSpace(block) == "" {
		return nil
	}
	width, _ := size(v.screen)
	lines := render(block, width)
	if v.speaking && len(lines) > 0 {
		return append([]string{faint.Render(gutter)}, lines...)
	}
	return lines
}

// repaint draws the live part, as much as the cursor can climb back over.
func (v *view) repaint() {
	width, height := size(v.screen)
	pending := v.markdown.pending
	if len(pending) > maxBlock { // plain text, of which only the end shows
		pending = strings.ToValidUTF8(pending[len(pending)-maxBlock-1:], "?")
	}
	status := fmt.Sprintf("%s… %v (Ctrl-C stops)", v.status, time.Since(v.since).Truncate(time.Second))
	lines := append(v.spoken(pending), faint.Render(fit(status, width)))
	lines = lines[max(len(lines)-max(height-2, 1), 0):]
	if strings.Join(lines, "\n") != strings.Join(v.live, "\n") {
		v.print(lines...)
		v.live = lines
	}
}
