package runner

import (
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/internal/lazy"
	"github.com/tongs/tongs/internal/workspace"
	"github.com/tongs/tongs/runner/internal/profile"
)

// A download labels the workspace for good, so that what it read does not shed its label by way of a
// file. A change of files alone proves none: tests and servers keep logs and caches, and an editor
// saves meanwhile. So the command's line must say that it saves, and only the places that it names count.

var (
	// savesNothing matches what only looks like saving.
	savesNothing = lazy.Regexp(`>&|[=-]>|(>+|-o|--output)[ =]*/dev/null`)
	savingWord   = lazy.Regexp(`(?i)^(>|-[a-z]{0,5}o|--(out|dest|remote-name).*|download.*|get-object|wget|clone|cp|copy|sync|tee|tar|unzip)(\.exe)?$`)
	lineWord     = lazy.Regexp(`>|[^\s>;|&()'"=]+`)
)

// A download is where a command says that it saves. It is zero for any other.
type download struct {
	dir   string
	paths []string
}

func downloadOf(cmd *exec.Cmd) download {
	line := savesNothing().ReplaceAllString(strings.Join(cmd.Args[1:], " "), " ")
	words := lineWord().FindAllString(line, -1)
	if !slices.ContainsFunc(append(words, filepath.Base(cmd.Path)), savingWord().MatchString) {
		return download{}
	}
	d := download{dir: cmd.Dir}
	for _, name := range slices.Concat(cmd.Args[1:], words) {
		if strings.Contains(name, "://") { // it is saved under its last name
			name, _, _ = strings.Cut(name, "?")
			name = path.Base(name)
		}
		if filepath.IsAbs(name) {
			d.paths = append(d.paths, name)
		} else if name != "" {
			d.paths = append(d.paths, filepath.Join(cmd.Dir, name))
		}
	}
	d.paths = slices.Compact(slices.Sorted(slices.Values(d.paths)))
	return d
}

// landed also looks for a new entry in the command's folder, whose name a server may have chosen.
func (d download) landed(w workspace.Workspace, since time.Time) bool {
	return d.dir != "" && (w.ChangedSince(since, d.dir, false) ||
		slices.ContainsFunc(d.paths, func(path string) bool { return w.ChangedSince(since, path, true) }))
}

// noteSaved has the workspace take on the label of what a command has read, if it has saved that.
func (c *Call) noteSaved(from profile.Source, d download, began time.Time) {
	if c.judged.Tool == "" || c.caller.Gate.Mode() == gate.Off || from == profile.Project {
		return
	}
	saved := from == profile.Strangers || !c.broughtSoFar().Within(flow.Label{}) && d.landed(c.runner.workspace, began)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.saved = saved
}
