package db

import (
	"net/url"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
)

// A password that is encoded arrives as it was. One that is not, and so may spill into
// the rest of the URL, is in no error and in no other field.
func FuzzParseURL(f *testing.F) {
	f.Add("postgresql+psycopg", "p@ss/w#rd?", "db.example.com:5433/app?sslmode=verify-full&application_name=x")
	f.Add("MySQL2", "1/%", "[::1]/app?ssl-mode=REQUIRED&charset=utf8mb4")
	f.Add("rediss", "1?a=", "db.example.com/2")
	secret := testsecret.New("url")
	f.Fuzz(func(t *testing.T, scheme, password, rest string) {
		if strings.Contains(scheme, ":") || strings.Contains(rest, "@") {
			return
		}
		password += secret
		a, err := parseURL(scheme + "://" + url.UserPassword("me", password).String() + "@" + rest)
		inQuery := strings.Contains(rest, "?") // which may name another
		if err == nil && (a.Host == "" || a.Port == 0 || !inQuery && (a.Username != "me" || a.Password.Reveal() != password)) {
			t.Fatalf("got %+v", a)
		}
		a, err = parseURL(scheme + "://me:" + password + "@" + rest)
		shown := []string{a.Host, a.Database, a.Username}
		for name, value := range a.Options {
			shown = append(shown, name, value)
		}
		if err != nil {
			shown = append(shown, err.Error())
		}
		if strings.Contains(strings.ToLower(strings.Join(shown, " ")), strings.ToLower(secret)) {
			t.Fatalf("the password is in %q", shown)
		}
	})
}
