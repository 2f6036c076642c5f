package host

import (
	"fmt"
	"path/filepath"

	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/db"
	"github.com/tongs/tongs/runner/db/mysql"
	"github.com/tongs/tongs/runner/db/postgres"
	"github.com/tongs/tongs/runner/db/redis"
)

// newDB returns nil if databases are switched off.
func (a *App) newDB(r *runner.Runner, f *config.File) (*db.Client, error) {
	if !f.DB.On() {
		return nil, nil
	}
	cfg := f.DBConfig()
	cfg.Engines = []db.Engine{postgres.Engine{}, mysql.Engine{}, redis.Engine{}}
	for name, d := range cfg.Databases {
		if d.CAFile != "" && !filepath.IsAbs(d.CAFile) { // or the workspace would decide whom to trust
			d.CAFile = filepath.Join(a.Home, d.CAFile)
			cfg.Databases[name] = d
		}
	}
	client, err := db.New(r, cfg)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.ConfigPath(), err)
	}
	return client, nil
}

// adoptDB makes client current. The former one is closed once its queries have
// ended, and holds its leases until then.
func (a *App) adoptDB(client *db.Client) {
	if former := a.db.Swap(client); former != nil {
		a.retiring.Go(func() error { former.Close(); return nil })
	}
}
