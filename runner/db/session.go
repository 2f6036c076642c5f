package db

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tongs/tongs/internal/lazy"
	"github.com/tongs/tongs/runner"
)

// Each call has a transaction and a session of its own. A server would answer BEGIN
// or SET with success, and the next call would then act as if neither had been sent.
// These patterns catch that mistake in a statement's words. They guard nothing: read
// mode, and the clearing of a session, do not depend on them.
var (
	transactionControl = startsWith(`BEGIN|START TRANSACTION|COMMIT|END|ROLLBACK|ABORT|PREPARE TRANSACTION|XA`)
	// selfContained statements only start like those of the other kinds.
	selfContained = startsWith(`BEGIN NOT ATOMIC|(COMMIT|ROLLBACK) PREPARED|ROLLBACK (WORK |TRANSACTION )?TO|XA RECOVER|` +
		`SET @ @ (GLOBAL|PERSIST|PERSIST_ONLY)|SET (GLOBAL|PERSIST|PERSIST_ONLY|STATEMENT) \w+|SET (PASSWORD|DEFAULT ROLE)`)
	// sessionState is of use only to a statement that follows.
	sessionState = map[string]func() *regexp.Regexp{
		"postgres": startsWith(`SET|RESET|SAVEPOINT|LOCK|PREPARE|DECLARE|LISTEN|LOAD|DISCARD|` +
			`CREATE (OR REPLACE )?(GLOBAL |LOCAL )?TEMP(ORARY)?|SELECT [^']* INTO TEMP(ORARY)?|` +
			`SELECT` + onlyCalls(`(PG_CATALOG \. )?(SET_CONFIG|PG_(TRY_)?ADVISORY_(XACT_)?LOCK(_SHARED)?)`)),
		"mysql": startsWith(`SET|USE|SAVEPOINT|LOCK|UNLOCK|PREPARE|HANDLER|FLUSH .* (READ LOCK|FOR EXPORT)|` +
			`CREATE (OR REPLACE )?TEMPORARY|SELECT [^']* INTO @|(SELECT|DO)` + onlyCalls(`GET_LOCK`)),
	}

	wordOrSign = lazy.Regexp(`^(?:\w+|(?s:.))`)
	// runComment opens a comment whose content MySQL runs.
	runComment = lazy.Regexp(`^/\*M?!\d*`)
)

// onlyCalls matches a list of calls to functions, and then the statement's end.
func onlyCalls(functions string) string {
	return `( ` + functions + ` \( ([^()]|\([^()]*\))*\)( AS \w+)?( ,)?)+( ;)?$`
}

func startsWith(words string) func() *regexp.Regexp { return lazy.Regexp(`^(?:` + words + `)(?: |$)`) }

// checkSession refuses SQL that is meant to act on a later call. Redis names such commands itself.
func checkSession(engine string, steps []Step) error {
	state := sessionState[engine]
	if state == nil {
		return nil
	}
	for i, step := range steps {
		words := leadingWords(step.Query, engine == "mysql")
		switch {
		case selfContained().MatchString(words):
		case transactionControl().MatchString(words):
			return fmt.Errorf("%w: each call is a transaction of its own, which a write commits at once, so no statement can begin, commit or undo one; "+
				`nothing was run, and earlier writes stand. Put the statements that belong together in one call, as "query" and "then"`, runner.ErrRefused)
		case i == len(steps)-1 && state().MatchString(words):
			return fmt.Errorf("%w: no setting, lock, cursor, prepared statement or temporary table lasts to the next call; "+
				`nothing was run. Put the statements that need it after it in the same call, in "then"`, runner.ErrRefused)
		}
	}
	return nil
}

// leadingWords returns the first words and signs of sql, in upper case, one space apart and without comments.
func leadingWords(sql string, mysql bool) string {
	const enough = 256
	var words []string
	for sql = strings.TrimSpace(sql); sql != "" && len(words) < enough; sql = strings.TrimSpace(sql) {
		switch {
		case mysql && runComment().MatchString(sql):
			sql = sql[len(runComment().FindString(sql)):]
		case strings.HasPrefix(sql, "/*"):
			sql = afterComment(sql, !mysql)
		case mysql && (strings.HasPrefix(sql, "--") || sql[0] == '#'):
			_, sql, _ = strings.Cut(sql, "\n")
		case strings.HasPrefix(sql, "--"):
			sql = strings.TrimLeftFunc(sql, func(c rune) bool { return c != '\n' && c != '\r' })
		case sql[0] == ';' && words == nil:
			sql = sql[1:]
		default:
			word := wordOrSign().FindString(sql)
			words, sql = append(words, strings.ToUpper(word)), sql[len(word):]
		}
	}
	return strings.Join(words, " ")
}

// afterComment skips the /* comment */ that sql starts with.
func afterComment(sql string, nests bool) string {
	for i, depth := 2, 1; i+1 < len(sql); i++ {
		switch pair := sql[i : i+2]; {
		case pair == "*/" && depth == 1:
			return sql[i+2:]
		case pair == "*/":
			depth, i = depth-1, i+1
		case pair == "/*" && nests:
			depth, i = depth+1, i+1
		}
	}
	return ""
}
