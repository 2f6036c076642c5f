package dashboard

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/tongs/tongs/internal/teach"
	"github.com/tongs/tongs/mcpserver"
	app "github.com/tongs/tongs/mcpserver/host"
	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/runner/service"
)

// A setup is a configuration and the parts made from it.
type setup struct {
	file     *config.File
	services map[string]service.Service
	parts    mcpserver.Config
	refs     []ref.Ref
	// Stale tells why the file on disk is not the one in use.
	Stale error
}

// setups keeps to the latest good configuration, as a server does, so that a typo
// does not keep a person from answering that server's calls.
type setups struct {
	app       *app.App
	workspace string
	store     teach.Store

	mu      sync.Mutex
	text    []byte // as last read, good or bad
	refusal error  // of text
	good    setup
}

func (s *setups) current() setup {
	s.mu.Lock()
	defer s.mu.Unlock()
	text, err := config.Read(s.app.ConfigPath())
	if err == nil && (s.good.file == nil || !bytes.Equal(text, s.text)) {
		s.text, s.refusal = text, s.assemble(text)
	}
	current := s.good
	current.Stale = cmp.Or(err, s.refusal)
	return current
}

func (s *setups) assemble(text []byte) error {
	parts, err := s.app.Assemble(text, s.workspace)
	if err != nil {
		return err
	}
	file, err := config.Parse(text)
	if err != nil {
		return err
	}
	cfg, err := file.Runner()
	if err != nil {
		return err
	}
	refs, err := app.Referenced(file)
	if err != nil {
		return err
	}
	if former := s.good.parts.Runner; former != nil {
		former.CloseIdleConnections()
	}
	s.good = setup{file: file, services: cfg.Services, parts: parts, refs: refs}
	return nil
}

// taught returns the current setup once the sanitizer knows the store's values and
// those of the variables in use. Without that, nothing is shown.
func (s *setups) taught(ctx context.Context) (setup, error) {
	current := s.current()
	resolvers := current.parts.Resolvers
	err := cmp.Or(s.store.Teach(ctx, s.app.Sanitizer, resolvers), teach.Variables(ctx, s.app.Sanitizer, resolvers, current.refs))
	if err != nil {
		return current, fmt.Errorf("nothing is shown, as it could not be masked: %w", err)
	}
	return current, nil
}
