package dbsetup

import (
	"net"
	"strings"
	"testing"
)

func FuzzParseTarget(f *testing.F) {
	for _, text := range []string{"postgres://db.example.com/app?sslmode=disable", "MYSQL://localhost:3307/app", "rediss://[::1]/2"} {
		f.Add(text, false)
	}
	f.Fuzz(func(t *testing.T, text string, hasCA bool) {
		got, err := parseTarget(text, hasCA)
		if err != nil {
			return
		}
		// The vault reads the address inside a connection string of its own.
		host, port, err := net.SplitHostPort(got.address())
		if err != nil || host != got.host || port != got.port || strings.ContainsAny(got.address(), "/?@&='\" ,{}()") {
			t.Errorf("the address is %q, %v", got.address(), err)
		}
		if hasCA && !got.tls {
			t.Error("a CA is given, and there is no TLS")
		}
	})
}
