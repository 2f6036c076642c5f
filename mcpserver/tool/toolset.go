package tool

import (
	"fmt"
	"strings"
)

// Toolsets selects the tools that work on the workspace, for a client that has none
// of its own. Join sets with |. The zero value selects none.
type Toolsets uint8

const (
	searching Toolsets = 1 << iota
	editing
	running
	fetching
)

// The toolsets.
const (
	// ToolsRead is list_files, glob and grep.
	ToolsRead Toolsets = searching
	// ToolsFiles adds write_file and edit_file to [ToolsRead].
	ToolsFiles Toolsets = ToolsRead | editing
	// ToolsCode adds bash and run_python to [ToolsFiles].
	ToolsCode Toolsets = ToolsFiles | running
	// ToolsSafe adds web_fetch to [ToolsFiles].
	ToolsSafe Toolsets = ToolsFiles | fetching
	// ToolsAll is all of them.
	ToolsAll Toolsets = ToolsCode | ToolsSafe
)

var toolsetsByName = map[string]Toolsets{
	"none": 0, "read": ToolsRead, "files": ToolsFiles, "code": ToolsCode, "safe": ToolsSafe, "all": ToolsAll,
}

// String returns the one name of t. Any union of sets has one.
func (t Toolsets) String() string {
	for name, set := range toolsetsByName {
		if set == t {
			return name
		}
	}
	return fmt.Sprintf("Toolsets(%d)", uint8(t))
}

// MarshalText implements [encoding.TextMarshaler].
func (t Toolsets) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText joins the sets that a text such as "read, code" names. The names are
// none, read, files, code, safe and all.
func (t *Toolsets) UnmarshalText(text []byte) error {
	var sets Toolsets
	for name := range strings.SplitSeq(string(text), ",") {
		name = strings.TrimSpace(name)
		set, known := toolsetsByName[strings.ToLower(name)]
		if !known && name != "" {
			return fmt.Errorf("%q is no toolset; they are none, read, files, code, safe and all", name)
		}
		sets |= set
	}
	*t = sets
	return nil
}
