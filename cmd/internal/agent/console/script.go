package console

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/colorprofile"

	"github.com/tongs/tongs/cmd/internal/agent"
	"github.com/tongs/tongs/internal/screen"
)

// A Printer writes events for a script. Its error is that of the script's output.
type Printer func(agent.Event) error

// Plain writes what the model says to out, and its calls to log. How a turn has
// failed is left to the caller.
func Plain(out io.Writer, log *os.File) Printer {
	var (
		activity activity
		midLine  bool
	)
	coloured := colorprofile.NewWriter(log, os.Environ())
	return func(e agent.Event) (err error) {
		if e, ok := e.(agent.Text); ok {
			text := prose(e.Text)
			midLine = !strings.HasSuffix(text, "\n")
			_, err = io.WriteString(out, text)
			return err
		}
		if midLine {
			_, err = io.WriteString(out, "\n")
			midLine = false
		}
		if _, last := e.(agent.End); !last {
			width, _ := size(log)
			for _, line := range activity.lines(e, width) {
				fmt.Fprintln(coloured, line)
			}
		}
		return err
	}
}

// JSON writes each event as one line: its fields, after its "type".
func JSON(out io.Writer) Printer {
	return func(e agent.Event) error {
		fields, err := json.Marshal(e)
		if err == nil {
			_, err = fmt.Fprintf(out, "{\"type\":%q,%s\n", e.Kind(), screen.JSON(string(fields[1:])))
		}
		return err
	}
}
