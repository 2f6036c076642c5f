package dashboard

import (
	"context"
	"fmt"

	"github.com/tongs/tongs/mcpserver"
	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/runner/service"
)

// A setup is a configuration and the parts made from it.
type setup struct {
	file     *config.File
	services map[string]service.Service
	parts    mcpserver.Config
	// Stale tells why the file on disk is not the one in use.
	Stale error
}

// current keeps to the latest good configuration, as a server does, so that a typo
// does not keep a person from answering that server's calls.
func (s *Server) current() setup {
	text, parts, stale := s.host.Configuration()
	file, _ := config.Parse(text) // it is in use
	return setup{file, parts.Runner.Services(), parts, stale}
}

// preloaded returns the current setup once the sanitizer knows the store's values.
// Without that, nothing is shown.
func (s *Server) preloaded(ctx context.Context) (setup, error) {
	current := s.current()
	if err := current.parts.Runner.Preload(ctx); err != nil {
		return current, fmt.Errorf("nothing is shown, as it could not be masked: %w", err)
	}
	return current, nil
}
