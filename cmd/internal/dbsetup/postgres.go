package dbsetup

import (
	"fmt"
	"net/url"
	"strings"
)

type postgres struct {
	Options
	target
}

func (postgres) plugin() string { return "postgresql-database-plugin" }

func (p postgres) connection() fields {
	return fields{
		"connection_url":    "postgres://{{username}}:{{password}}@" + p.address() + "/" + url.PathEscape(p.database) + "?" + p.query(),
		"tls_ca":            p.CA,
		"username_template": userTemplate,
		// The vault then sends a hash, so no leased password reaches the server's log.
		"password_authentication": "scram-sha-256",
	}
}

func (p postgres) creation(a access) []string {
	quoted := make([]string, len(p.Schemas))
	for i, schema := range p.Schemas {
		quoted[i] = quote(`"`, schema)
	}
	schemas := strings.Join(quoted, ", ")
	grant := func(what, where string) string { return "GRANT " + what + " " + where + ` TO "{{name}}"` }
	statements := []string{
		// The time holds even if the vault is down when the lease ends.
		`CREATE ROLE "{{name}}" LOGIN PASSWORD '{{password}}' VALID UNTIL '{{expiration}}'`,
		// An admin who is no superuser can end only the sessions of its own roles.
		`GRANT "{{name}}" TO CURRENT_USER`,
		`ALTER ROLE "{{name}}" SET search_path = ` + schemas,
		grant("CONNECT ON DATABASE", quote(`"`, p.database)),
		grant("USAGE ON SCHEMA", schemas),
		grant("SELECT ON ALL TABLES IN SCHEMA", schemas),
	}
	if a == write {
		statements = append(statements,
			grant("INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA", schemas),
			grant("USAGE ON ALL SEQUENCES IN SCHEMA", schemas))
		if p.AllowCreate {
			statements = append(statements, grant("CREATE ON SCHEMA", schemas))
		}
	}
	return statements
}

// The vault opens a transaction, which must end so that the block can commit: the
// ban on logging in has to be seen at once, and to stay if the clean-up fails.
func (p postgres) revocation() []string {
	return []string{"COMMIT", fmt.Sprintf(postgresRevocation, "tongs-"+p.Name+"-owner")}
}

// Sessions are ended before the ban too, as one can hold a lock on its role, and
// after the drop, for a login that was under way. What the user owns goes to a role
// with no rights: under the admin, its views and functions would run as the admin.
const postgresRevocation = `DO $$
DECLARE
  who oid := (SELECT oid FROM pg_catalog.pg_roles WHERE rolname = '{{name}}');
BEGIN
  IF who IS NULL THEN RETURN; END IF;
  PERFORM pg_catalog.pg_terminate_backend(pid) FROM pg_catalog.pg_stat_activity WHERE usesysid = who;
  ALTER ROLE "{{name}}" NOLOGIN;
  COMMIT;
  FOR try IN 1..200 LOOP
    PERFORM pg_catalog.pg_stat_clear_snapshot();
    PERFORM pg_catalog.pg_terminate_backend(pid) FROM pg_catalog.pg_stat_activity WHERE usesysid = who;
    EXIT WHEN NOT FOUND;
    IF try = 200 THEN RAISE 'a session of {{name}} does not end'; END IF;
    PERFORM pg_catalog.pg_sleep(0.025);
  END LOOP;
  IF EXISTS (SELECT FROM pg_catalog.pg_shdepend WHERE refobjid = who AND deptype = 'o') THEN
    IF NOT EXISTS (SELECT FROM pg_catalog.pg_roles WHERE rolname = '%[1]s') THEN
      CREATE ROLE "%[1]s" NOLOGIN;
      GRANT "%[1]s" TO CURRENT_USER;
    END IF;
    REASSIGN OWNED BY "{{name}}" TO "%[1]s";
  END IF;
  DROP OWNED BY "{{name}}";
  DROP ROLE "{{name}}";
  COMMIT;
  PERFORM pg_catalog.pg_terminate_backend(pid) FROM pg_catalog.pg_stat_activity WHERE usesysid = who;
END
$$`
