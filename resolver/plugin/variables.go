package plugin

import (
	"slices"
	"strings"
)

// SecretVariables implements [resolver.Declarer]. They are those that the plugin
// inherits, and those that its settings name by env://.
func (c *Client) SecretVariables() []string {
	// A pattern for all variables names none.
	names := slices.DeleteFunc(slices.Clone(c.cfg.Inherit), func(glob string) bool { return strings.Trim(glob, "*") == "" })
	refs, _ := References(c.cfg.Settings) // New has checked them
	for _, r := range refs {
		if r.Scheme() == "env" {
			names = append(names, r.Path())
		}
	}
	return names
}
