package dbsetup

import (
	"encoding/json"
	"net/url"
	"strings"
)

type mysql struct {
	Options
	target
}

func (mysql) plugin() string { return "mysql-database-plugin" }

func (m mysql) connection() fields {
	return fields{
		"connection_url":    "{{username}}:{{password}}@tcp(" + m.address() + ")/" + url.PathEscape(m.database) + "?" + m.query(),
		"tls_ca":            m.CA,
		"username_template": userTemplate,
	}
}

// In a grant a database's name is a pattern, so that my_app would cover myxapp.
var mysqlWildcards = strings.NewReplacer(`\`, `\\`, `_`, `\_`, `%`, `\%`)

func (m mysql) creation(a access) []string {
	rights := "SELECT, SHOW VIEW"
	if a == write {
		rights += ", INSERT, UPDATE, DELETE"
		if m.AllowCreate {
			rights += ", CREATE, CREATE TEMPORARY TABLES"
		}
	}
	return []string{
		`CREATE USER '{{name}}'@'%' IDENTIFIED BY '{{password}}'`,
		"GRANT " + rights + " ON " + quote("`", mysqlWildcards.Replace(m.database)) + `.* TO '{{name}}'@'%'`,
	}
}

// The user goes first, so that it cannot log in again behind the kill. Only
// MariaDB runs /*M! */. Only MySQL 8 runs /*!80000 */: it has no KILL USER, and
// loops nowhere but in a procedure.
func (mysql) revocation() []string {
	// The vault does not cut the statements of a JSON list at their semicolons.
	list, _ := json.Marshal([]string{
		`DROP USER IF EXISTS '{{name}}'@'%'`,
		`/*M! KILL USER '{{name}}' */`,
		"/*!80000 DROP PROCEDURE IF EXISTS `end-{{name}}` */",
		"/*!80000 CREATE PROCEDURE `end-{{name}}`() SQL SECURITY INVOKER " + mysqlKillLoop + " */",
		"/*!80000 CALL `end-{{name}}`() */",
		"/*!80000 DROP PROCEDURE `end-{{name}}` */",
	})
	return []string{string(list)}
}

// Error 1094 is a connection that has ended by itself.
const mysqlKillLoop = `BEGIN
  DECLARE victim BIGINT UNSIGNED DEFAULT 0;
  DECLARE CONTINUE HANDLER FOR 1094 BEGIN END;
  sweep: LOOP
    SET victim = (SELECT MIN(id) FROM information_schema.processlist WHERE user = '{{name}}' AND id > victim);
    IF victim IS NULL THEN LEAVE sweep; END IF;
    KILL victim;
  END LOOP;
END`
