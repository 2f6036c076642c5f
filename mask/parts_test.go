package mask_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
)

func hides(t *testing.T, stored, shown, secret string) {
	t.Helper()
	m := mask.New()
	if err := m.Learn("key", stored); err != nil {
		t.Fatal(err)
	}
	if got, _ := mask.String(m, "got "+shown+" here", mask.Options{KnownOnly: true}); strings.Contains(got, secret) || !strings.Contains(got, "[hidden:key]") {
		t.Errorf("with %q stored, got %q", stored, got)
	}
}

func TestAConnectionStringsPasswordIsHiddenAlone(t *testing.T) {
	for form, odd := range map[string]string{
		"postgres://app:%s@db.example.com?sslmode=require":                     "@/#",
		"postgres://app:%s@DB01:5432/app":                                      "@?",
		"postgres://app:%s@/app?host=/run/postgresql":                          "@",
		"postgres://app:%s@%%2Frun%%2Fpostgresql/app":                          "!",
		"postgres://app:%s@[::1]/app?application_name=me@example.com":          "@",
		"redis://:%s@cache":                                                    "=",
		"mongodb+srv://app:%s@Cluster0.example.com/?retryWrites=true":          "$",
		"mongodb://app:%s@a:27017,b:27017":                                     ":",
		"sqlserver://app:%s@db;database=app":                                   "@",
		"app:%s@unix(/run/mysqld.sock)/app":                                    "@",
		"app:%s@/app":                                                          "!",
		"jdbc:postgresql://db.example.com/app?user=app&password=%s&ssl=true":   "#;",
		"jdbc:sqlserver://db:1433;user=app;password=%s;encrypt=true":           "&,",
		"jdbc:oracle:thin:app/%s@db:1521/app":                                  "#",
		"host=db user=app password=%s dbname=app":                              ";,",
		"host=db password='%s' dbname=app":                                     " ;",
		"Server=db;User Id=app;Password=%s;":                                   " ,'",
		"Server=db;Pwd=%s;Initial Catalog=app":                                 " ",
		"Driver={SQL Server};UID=app;PWD={%s};":                                ";=",
		"cache.example.com:6380,password=%s,ssl=True":                          ";",
		"DefaultEndpointsProtocol=https;AccountKey=%s;EndpointSuffix=core.net": "+/",
	} {
		for length := 10; length <= 18; length++ {
			password := testsecret.From(fmt.Sprint(form, length), alphanumeric, length-2) + "7Q"
			hides(t, fmt.Sprintf(form, password), password, password)
			for _, c := range odd {
				with := password[:4] + string(c) + password[4:]
				hides(t, fmt.Sprintf(form, with), with, password[4:])
			}
		}
	}
}

func TestAShortValueIsHiddenInEachLanguagesURLs(t *testing.T) {
	for _, escaped := range []string{"a9%24K%2F!2(*~", "a9$K/!2(*~", "a9%24K/%212%28%2A~", "a9%24K%2F%212%28*%7E"} {
		hides(t, "a9$K/!2(*~", escaped, escaped)
	}
}

func TestBase64IsSeenThroughBothWays(t *testing.T) {
	encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	for n := range 27 {
		password := testsecret.From(fmt.Sprint("nested", n), alphanumeric, 12+n)
		login, registry := "bob"+strings.Repeat("b", n%3)+":"+password, strings.Repeat("r", n/3%3)
		outer := encode(`{"auths":{"` + registry + `":{"auth":"` + encode(login) + `"}}}`)
		hides(t, password, outer, outer[len(outer)-32:len(outer)-16])
		hides(t, encode(password+"\n"), password, password)
		hides(t, encode("deploy:"+password), password, password)
		hides(t, encode(password), encode(password), encode(password)[2:14])
	}
	key := sha256.Sum256([]byte("made up"))
	hides(t, encode(string(key[:])), hex.EncodeToString(key[:]), hex.EncodeToString(key[4:12]))
	hides(t, encode(string(key[:])), string(key[:]), string(key[4:12]))
}

func TestBoilerplateInABase64ValueStays(t *testing.T) {
	const ordinary = `{"type": "service_account", "project_id": "shop"}`
	m, document := mask.New(), strings.TrimSuffix(ordinary, "}")+`, "token": "`+testsecret.New("inner")+`"}`
	if err := m.Learn("key", base64.StdEncoding.EncodeToString([]byte(document))); err != nil {
		t.Fatal(err)
	}
	if got, _ := mask.String(m, ordinary, mask.Options{}); got != ordinary {
		t.Errorf("got %s", got)
	}
}

func TestCurlsTraceIsHidden(t *testing.T) {
	key := testsecret.From("trace", "0123456789abcdef", 32)
	for lead := range 16 {
		var trace strings.Builder
		sent := strings.Repeat("x", lead) + "Authorization: Bearer " + key + "\r\nAccept: */*\r\n"
		for at := 0; at < len(sent); at += 16 {
			line := sent[at:min(at+16, len(sent))]
			fmt.Fprintf(&trace, "%04x: %-48s%s\n", at, fmt.Sprintf("% x", line), strings.NewReplacer("\r", ".", "\n", ".").Replace(line))
		}
		for at := 0; at < len(key); at += 4 {
			hides(t, key, "\n"+trace.String(), fmt.Sprintf("% x", key[at:at+4]))
			hides(t, key, "\n"+trace.String(), key[at:at+4])
		}
	}
}

func TestAForeignPasswordInALargeValueIsHiddenAlone(t *testing.T) {
	for password, rest := range map[string]string{
		"gr\xfcn-Tal7":        strings.Repeat("# a comment\n", 6000), // Latin-1
		"gr\xfc\xdfe-Tal\xe9": string(noise("database", 65<<10)),
		"grün-Tal7":           string(noise("database", 65<<10)),
	} {
		if got := masked(knowing(t, "[db]\npassword="+password+"\n"+rest), "it is "+password); got != "it is "+hidden {
			t.Errorf("got %q", got)
		}
	}
}
