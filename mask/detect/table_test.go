package detect

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strings"
	"testing"
)

func TestPrintedTables(t *testing.T) {
	for name, shape := range map[string]string{
		"vault": "== Secret Path ==\nsecret/data/db\n\n====== Data ======\nKey         Value\n---         -----\n" +
			"api_key     «{hex:32}»\nhost        db1234.internal\npassword    «{alpha:9}»\nusername    admin2024\n",
		"psql":            " id | login |  password  | password_hash\n----+-------+------------+----\n  1 | al1ce | «a|b{digit:6}» | {hex:32}\n  2 | bob   |            |\n  3 |       | «{alpha:9}» | x\n(3 rows)\n",
		"psql, one":       " password\n----------\n «{alpha:9}»\n(1 row)\n\nunrelated1234\n",
		"psql, expanded":  "-[ RECORD 1 ]-----\nlogin    | alice2024\npassword | «Pw{digit:6}»\n-[ RECORD 2 ]-----\npassword | «Pw{digit:6}»\nlogin    | bob\n",
		"mysql":           "+----+-----------+\n| id | api_token |\n+----+-----------+\n|  1 | «{alnum:24}» |\n|  2 | NULL |\n+----+-----------+\n2 rows in set\n",
		"mysql, piped":    "id\tuser\tpassword\n1\talice2024\t«Pw{digit:6}»\n2\t\t«Pw{digit:6}»\n",
		"box":             "┌──────┬───────┐\n│ NAME │ VALUE │\n├──────┼───────┤\n│ DB_PASSWORD │ «{alpha:9}» │\n├──────┼───────┤\n│ BUILD │ {hex:32} │\n└──────┴───────┘",
		"names":           "NAME          TYPE     DATA   AGE\ndb-password   Opaque   1      5d\napi-token     kubernetes.io/tls   2   1d\n",
		"ids":             "Name          ID\n----          --\ndb-password   {hex:32}\n",
		"schema":          "  Column  |  Type\n----------+--------\n password | varchar2\n",
		"help":            "Commands:\n  secret      Manage secrets\n  token       Print an OAuth2 token\n  password    change\n",
		"a manual":        "| Secret | Meaning |\n|---|---|\n| `NPM_TOKEN` | Publishes |\n| [OAuth2](https://a.test/b#c) | Signs in |\n",
		"a heading":       "Password\n--------\nargon2id\n",
		"a pasted secret": "| User | Password |\n|---|---|\n| admin | `«Pw{digit:6}»` |\n",
	} {
		t.Run(name, func(t *testing.T) {
			checkFound(t, "", shape)
			checkFound(t, "", strings.ReplaceAll(shape, "\n", "\r\n"))
		})
	}
}

func TestInsertedValues(t *testing.T) {
	for _, c := range []struct{ path, text string }{
		{"a.sql", "INSERT INTO users (id, name, password) VALUES (1, 'O''Neil, (jr', '«Pw{digit:4}»'),\n  (f(2, 3), '', '«it''s{digit:4}»'), (3, 'c', NULL);"},
		{"a.sql", "insert ignore into `a`.`b`(`api_key`,`note`)\nvalues\n(\n  \"«{hex:32}»\",\n  'note{digit:4}'\n);"},
		{"a.sql", "INSERT INTO [dbo].[u] ([Login], [Password]) VALUES (N'me', N'«Pw{digit:4}»'), ('you', MD5('«Pw{digit:4}»'))"},
		{"a.sql", "INSERT INTO options (option_name, option_value) VALUES ('smtp_password', '«Pw{digit:4}»'), ('build', '{hex:32}');"},
		{"a.sql", "INSERT INTO u (password, password_hash) VALUES ('$2b$10${alnum:53}', '{hex:32}'), ((SELECT p FROM v WHERE n = 'bob2024'), '');"},
		{"a.sql", "INSERT INTO u (name, password) VALUES ('a', 'b', 'note{digit:4}'), ('cut'"},
		{"a.py", `run("INSERT INTO u (name, password) VALUES ('me', '«Pw{digit:4}»')")`},
		{"a.php", `run('INSERT INTO u (name, password) VALUES (\'me\', \'«Pw{digit:4}»\')');`},
		{"a.java", `run("INSERT INTO u (name, password) ` + `VALUES (?, ?), ('%s', '%s'), ('"+name+"', '"+word+"')");`},
	} {
		checkFound(t, c.path, c.text)
	}
}

func TestSeparatedValues(t *testing.T) {
	for _, c := range []struct{ path, text string }{
		{"Chrome Passwords.CSV", "name,url,username,password,note\nshop,https://a.test/,al1ce2024,«Pw{digit:6}»,\nb,,bob,«{alpha:9}»\n"},
		{"keys.csv", "\uFEFF\nUser name,API key,Console password\nci,«{hex:32}»,«Pw{digit:6}»"},
		{"a.csv.bak", "\"note\",\"password\"\n\"one, \"\"two\"\"\nthree2024\",\"«P,\"\"w{digit:6}»\"\n\"\", «Pw{digit:6}»\n"},
		{"a.csv", "sep=;\nlogin;client_secret;price\nbob;«{alnum:24}»;1,50\n"},
		{"a.tsv", "id\tpassword\tnote\n1\t«{alpha:9}»\ta, b, c, d\n2\t\tnote2024\n"},
		{"a.csv", "name,value\nsmtp_password,«Pw{digit:6}»\nbuild,{hex:32}\n"},
		{"a.csv", "password\n«Pw{digit:6}»\nNULL\n${DB_PASSWORD}\n\"\n"},
		{"a.csv", "id,password_hash,token_count,key,token\n{hex:32},{hex:32},123456,PROJ-1234,running\n"},
		{"a.csv", "key,en,de\npassword,Password,Passwort\n"},
		{"a.csv", "\n"},
		{"a.txt", "login,password\nbob,Pw{digit:6}\n"},
	} {
		checkFound(t, c.path, c.text)
		checkFound(t, c.path, strings.ReplaceAll(c.text, "\n", "\r\n"))
	}
}

// Whatever encoding/csv writes is read as the same cells.
func FuzzSeparatedValues(f *testing.F) {
	f.Add("one, \"two\"\nthree", "a;b")
	f.Fuzz(func(t *testing.T, first, second string) {
		Default().FindInFile(File{Path: "a.csv", Head: []byte("password," + first)}, []byte(second))
		var out bytes.Buffer
		want := []string{first, second, "end"}
		if err := csv.NewWriter(&out).WriteAll([][]string{want}); err != nil {
			t.Fatal(err)
		}
		d := &document{text: out.Bytes()}
		cells, next := d.record(nil, 0, ',')
		if next != out.Len() || !slices.EqualFunc(cells, want, func(c value, want string) bool {
			return strings.Trim(string(d.text[c.start:c.end]), blanks) == strings.Trim(strings.ReplaceAll(want, `"`, `""`), blanks)
		}) {
			t.Errorf("%q has the cells %+v", &out, cells)
		}
	})
}
