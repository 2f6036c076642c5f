package tool

import (
	"context"

	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/db"
)

type dbQueryArgs struct {
	Database string     `json:"database" jsonschema:"a name from the services tool"`
	Query    string     `json:"query" jsonschema:"one SQL statement, or one Redis command line such as HGETALL user:1"`
	Params   []db.Value `json:"params,omitempty" jsonschema:"values for $1, $2 (PostgreSQL) or ? (MySQL), or further arguments (Redis); bytes as {\"base64\": \"...\"}"`
	MaxRows  int        `json:"max_rows,omitempty" jsonschema:"100 by default"`
	Write    bool       `json:"write,omitempty" jsonschema:"needed to change anything, and only for a writable database; commits at once"`
}

func (v *version) dbQuery() Tool {
	const about = "Run one statement on a PostgreSQL, MySQL or Redis database. Tongs signs in and hides secrets in the result. " +
		"Read-only unless write is set. No transaction or setting lasts from one call to the next. " +
		"Decimals, very large integers, times and JSON come back as strings."
	hints := &Annotations{Title: "Query a database", DestructiveHint: new(true), OpenWorldHint: new(true)}
	return newTool("db_query", about, hints, func(_ context.Context, args dbQueryArgs) (runner.Op[db.Result], error) {
		return v.DB.Prepare(db.Request(args))
	})
}

func (cfg Config) databases() map[string]db.Database {
	if cfg.DB == nil {
		return nil
	}
	return cfg.DB.Databases()
}
