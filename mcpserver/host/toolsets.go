package host

import (
	"fmt"

	"github.com/tongs/tongs/mcpserver"
	"github.com/tongs/tongs/mcpserver/host/config"
)

func (a *App) addToolsets(cfg *mcpserver.Config, f *config.File) error {
	if err := f.Web.Validate(); err != nil {
		return fmt.Errorf("[web] %w", err)
	}
	cfg.Web, cfg.UnconfinedScripts = f.Web, f.Tools.Unconfined
	for _, set := range f.Tools.Sets {
		cfg.Toolsets |= set
	}
	if a.Toolsets != nil {
		cfg.Toolsets = *a.Toolsets
	}
	return nil
}
