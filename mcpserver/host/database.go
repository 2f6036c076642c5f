package host

import (
	"fmt"
	"slices"

	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/db"
	"github.com/tongs/tongs/runner/db/mysql"
	"github.com/tongs/tongs/runner/db/postgres"
	"github.com/tongs/tongs/runner/db/redis"
)

// newDB returns nil if databases are switched off.
func (h *Home) newDB(r *runner.Runner, f *config.File) (*db.Client, error) {
	if !f.DB.On() {
		return nil, nil
	}
	cfg := f.DBConfig()
	cfg.Engines = append(slices.Clip(h.Engines), postgres.Engine{}, mysql.Engine{}, redis.Engine{})
	for name, d := range cfg.Databases {
		d.CAFile = h.inHome(d.CAFile)
		cfg.Databases[name] = d
	}
	client, err := db.New(r, cfg)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", h.ConfigPath(), err)
	}
	return client, nil
}

// adoptDB makes client current. The former one is closed once its queries have
// ended, and holds its leases until then.
func (h *Home) adoptDB(client *db.Client) {
	if former := h.db.Swap(client); former != nil {
		h.retiring.Go(func() error { former.Close(); return nil })
	}
}
