//go:build integration

package db_test

import (
	"testing"
	"time"

	"github.com/tongs/tongs/internal/test/testdb"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/runner/db"
)

func TestRedis(t *testing.T) {
	s := testdb.Start(t, testdb.Redis, testdb.Options{})
	r := asAdmin(t, s, 0)
	r.want(write(`SET "a key"`, `{"base64":"AP8="}`), `[["OK"]]`)
	r.want(read(`mget 'a key' missing`), `[[{"base64":"AP8="}],[null]]`)
	r.want(write("INCRBY n", "9007199254740993"), `[["9007199254740993"]]`)
	r.ok(write("HSET h password", jsonOf(s.AdminPassword)))
	r.want(read("HGETALL h"), `[["password","[hidden:test://url]"]]`)
	r.ok(write("ZADD z 1.5 a inf b"))
	r.want(read("ZRANGE z 0 -1 WITHSCORES"), `[[["a",1.5]],[["b","inf"]]]`)
	r.want(read("OBJECT ENCODING n"), `[["int"]]`)
	r.want(read("KEYS nothing*"), `[]`)
	r.fails(read("GET h"), "WRONGTYPE")

	for _, command := range []string{"SET n 1", "GETDEL n", "FLUSHALL", "SORT z STORE n", "XGROUP DESTROY a b", `EVAL_RO "return 1" 0`} {
		r.fails(read(command), "needs write")
	}
	for _, command := range []string{
		"BLPOP l 0", "XREAD BLOCK 0 STREAMS s $", "SUBSCRIBE c", "PUBLISH c m", "MONITOR", "config get *", "ACL LIST", "SHUTDOWN",
		"SELECT 1", "AUTH x", "HELLO 2", "MULTI", "WATCH n", "CLIENT REPLY OFF", "RESET", "WAIT 1 0", "CONFIG", "NOSUCH",
	} {
		r.fails(read(command), "refused")
		r.fails(write(command), "refused")
	}
	r.fails(write("CONFIG", `"GET"`, `"*"`), "refused")
	r.fails(read("config get *"), `"CONFIG GET" is marked`)
	r.fails(read("XGROUP DESTROY a b"), `"XGROUP DESTROY" is not a read-only command`)
	r.want(read("GET n"), `[["9007199254740993"]]`)

	r.ok(write(`EVAL "for i = 1, 20000 do redis.call('RPUSH', 'l', string.rep('a ', 250)) end" 0`))
	if got := r.ok(read("LRANGE l 0 -1")); len(got.Rows) != 100 || !got.Truncated {
		t.Errorf("got %d rows, truncated %t", len(got.Rows), got.Truncated)
	}
	r.ok(write("SETRANGE large 2000000 a"))
	for _, command := range []string{"GET large", "MGET large large"} {
		if got := r.ok(read(command)); len(got.Rows) != 1 || !got.Truncated {
			t.Errorf("%s: got %d rows, truncated %t", command, len(got.Rows), got.Truncated)
		}
	}
	r.ok(write("SETRANGE large 9000000 a"))
	r.fails(read("GET large"), "larger than 8 MiB")

	s.Exec(t, "ACL SETUSER narrow on >"+password+" ~* +@read", "ACL SETUSER default on >"+password+" ~* +@all")
	narrow := newRig(t, stored{"url": s.URLFor("narrow", password)}, storedURL, db.Config{Engines: engines})
	narrow.fails(read("GET n"), "+command|info")
	alone := db.Database{URL: ref.MustParseTemplate("redis://" + s.Addr + "/1"), Credential: ref.MustParse("test://password")}
	newRig(t, stored{"password": password}, alone, db.Config{Engines: engines}).want(read("DBSIZE"), "[[0]]")

	s.Exec(t, "CLIENT PAUSE 3000 WRITE")
	asAdmin(t, s, time.Second).fails(write("SET n 1"), "stopped after 1s; the write may or may not")
}

func TestAScanNeverSkipsElements(t *testing.T) {
	r := asAdmin(t, testdb.Start(t, testdb.Redis, testdb.Options{}), 0)
	r.ok(write(`EVAL "for i = 1, 3000 do local k = string.rep('key ', 20) .. i; redis.call('SET', k, 1); redis.call('SADD', 's', k) end" 0`))
	r.fails(read("SCAN 0 COUNT 2000"), "smaller COUNT")
	r.fails(read("sscan s 0 COUNT 2000"), "smaller COUNT")
	r.fails(db.Request{Database: "app", Query: "SCAN 0", MaxRows: 1}, "max_rows of 2")

	seen := map[string]bool{}
	for cursor := "0"; cursor != "0" || len(seen) == 0; {
		page := r.ok(read("SCAN " + cursor + " COUNT 200"))
		cursor = page.Rows[0][0].Text
		for _, key := range page.Rows[1][0].Items {
			seen[key.Text] = true
		}
	}
	if len(seen) != 3001 {
		t.Errorf("saw %d keys", len(seen))
	}
}
