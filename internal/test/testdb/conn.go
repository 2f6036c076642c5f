package testdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9"
)

// A Conn is one connection. It never reconnects, so it shows when the server has ended it.
type Conn struct {
	do    func(ctx context.Context, statement string) ([]string, error)
	close func()
}

// Do runs a statement and returns its first column, with NULL as "". A Redis
// command is split at spaces, and gives its reply or that reply's elements.
func (c *Conn) Do(statement string) ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return c.do(ctx, statement)
}

// Close ends the connection.
func (c *Conn) Close() { c.close() }

// LogIn opens a connection, which the caller closes.
func (s *Server) LogIn(user, password string) (*Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	switch s.Engine {
	case Postgres:
		config, err := pgx.ParseConfig("postgres://" + s.Addr + "/app?sslmode=disable&password=none")
		if err != nil {
			return nil, err
		}
		config.User, config.Password, config.TLSConfig = user, password, s.tls
		config.DefaultQueryExecMode = pgx.QueryExecModeSimpleProtocol
		return sqlConn(ctx, stdlib.OpenDB(*config))
	case MariaDB:
		config := mysql.NewConfig()
		config.Net, config.Addr, config.DBName, config.Logger = "tcp", s.Addr, "app", &mysql.NopLogger{}
		config.User, config.Passwd, config.TLS = user, password, s.tls
		connector, err := mysql.NewConnector(config)
		if err != nil {
			return nil, err
		}
		return sqlConn(ctx, sql.OpenDB(connector))
	}
	return s.redisConn(ctx, user, password)
}

func sqlConn(ctx context.Context, db *sql.DB) (*Conn, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	do := func(ctx context.Context, statement string) ([]string, error) {
		rows, err := conn.QueryContext(ctx, statement)
		if err != nil {
			return nil, err
		}
		column, err := firstColumn(rows)
		return column, errors.Join(err, rows.Close(), rows.Err())
	}
	return &Conn{do: do, close: func() { _, _ = conn.Close(), db.Close() }}, nil
}

func firstColumn(rows *sql.Rows) (column []string, _ error) {
	names, _ := rows.Columns() // an error is Err's too
	cells, targets := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range cells {
		targets[i] = &cells[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		column = append(column, cells[0].String)
	}
	return column, nil
}

func (s *Server) redisConn(ctx context.Context, user, password string) (*Conn, error) {
	// The client logs each dial that fails, so find out quietly.
	probe, err := net.Dial("tcp", s.Addr)
	if err != nil {
		return nil, err
	}
	_ = probe.Close()
	client := redis.NewClient(&redis.Options{
		Addr: s.Addr, Username: user, Password: password, TLSConfig: s.tls, Protocol: 2, MaxRetries: -1, ReadTimeout: patience,
	})
	conn := client.Conn()
	c := &Conn{close: func() { _, _ = conn.Close(), client.Close() }}
	c.do = func(ctx context.Context, command string) (elements []string, _ error) {
		var args []any
		for word := range strings.FieldsSeq(command) {
			args = append(args, word)
		}
		reply, err := conn.Do(ctx, args...).Result()
		if errors.Is(err, redis.Nil) {
			return []string{""}, nil
		} else if err != nil {
			return nil, err
		}
		list, ok := reply.([]any)
		if !ok {
			list = []any{reply}
		}
		for _, element := range list {
			elements = append(elements, fmt.Sprint(element))
		}
		return elements, nil
	}
	// A user who may not PING has logged in all the same.
	if err := conn.Ping(ctx).Err(); err != nil && !redis.HasErrorPrefix(err, "NOPERM") {
		c.Close()
		return nil, err
	}
	return c, nil
}
