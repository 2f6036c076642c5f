package mysql

import (
	"context"
	"database/sql/driver"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tongs/tongs/runner/db"
)

func encode(params []db.Value) []driver.NamedValue {
	args := make([]driver.NamedValue, len(params))
	for i, param := range params {
		args[i] = driver.NamedValue{Ordinal: i + 1, Value: encodeValue(param)}
	}
	return args
}

// encodeValue sends a number that is no 64-bit integer as text, which keeps its digits.
func encodeValue(v db.Value) driver.Value {
	switch v.Kind {
	case db.Null:
		return nil
	case db.Bool:
		return v.Text == "true"
	case db.Bytes:
		return append([]byte{}, v.Text...)
	case db.Number:
		if n, err := strconv.ParseInt(v.Text, 10, 64); err == nil {
			return n
		}
		if n, err := strconv.ParseUint(v.Text, 10, 64); err == nil {
			return n
		}
	}
	return v.Text
}

func decode(typeName string, value driver.Value) db.Value {
	switch v := value.(type) {
	case nil:
		return db.Value{}
	case []byte:
		kind := db.Text
		if strings.HasSuffix(typeName, "BLOB") || strings.HasSuffix(typeName, "BINARY") ||
			typeName == "BIT" || typeName == "GEOMETRY" || typeName == "VECTOR" {
			kind = db.Bytes
		}
		return db.Value{Kind: kind, Text: string(v)}
	}
	return db.Value{Kind: db.Number, Text: fmt.Sprint(value)} // the shortest digits that give the same number
}

// The most digits that a DECIMAL has, in all and after the point.
const maxPrecision, maxScale = 65, 30

// decimalType returns the DECIMAL that v needs. It returns "" for what the driver
// can bind, and for a number that has an exponent or fits in none.
func decimalType(v db.Value) string {
	if _, asText := encodeValue(v).(string); v.Kind != db.Number || !asText || strings.ContainsAny(v.Text, "eE") {
		return ""
	}
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(v.Text, "-"), ".")
	if len(whole)+len(fraction) > maxPrecision || len(fraction) > maxScale {
		return ""
	}
	return fmt.Sprintf("DECIMAL(%d,%d)", len(whole)+len(fraction), len(fraction))
}

// query runs s, which has been prepared. The driver cannot bind a DECIMAL, and
// arithmetic would read its text as a DOUBLE. So a statement that has one gets its
// parameters through variables, which keep their types.
func (c *conn) query(ctx context.Context, prepared driver.Stmt, s db.Statement) (driver.Rows, error) {
	if !slices.ContainsFunc(s.Params, func(v db.Value) bool { return decimalType(v) != "" }) {
		return prepared.(driver.StmtQueryContext).QueryContext(ctx, encode(s.Params))
	}
	set, variables := "SET @tongs_query = ?", make([]string, len(s.Params))
	for i, param := range s.Params {
		variables[i] = fmt.Sprint("@tongs_", i)
		if as := decimalType(param); as != "" {
			set += ", " + variables[i] + " = CAST(? AS " + as + ")"
		} else {
			set += ", " + variables[i] + " = ?"
		}
	}
	setter, err := c.PrepareContext(ctx, set)
	if err != nil {
		return nil, err
	}
	values := append([]db.Value{{Kind: db.Text, Text: s.Text}}, s.Params...)
	if _, err := setter.(driver.StmtExecContext).ExecContext(ctx, encode(values)); err != nil {
		return nil, err
	}
	if err := c.exec(ctx, "PREPARE tongs FROM @tongs_query"); err != nil {
		return nil, err
	}
	return c.QueryContext(ctx, "EXECUTE tongs USING "+strings.Join(variables, ", "), nil)
}
