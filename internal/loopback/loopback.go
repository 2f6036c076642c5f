// Package loopback tells which hosts are this machine, and so need no TLS.
package loopback

import (
	"net/netip"
	"strings"
)

// Is reports whether host, without port or brackets, is localhost or a loopback address.
// It resolves no name, as the answer could change before the connection is made.
func Is(host string) bool {
	addr, _ := netip.ParseAddr(host)
	return addr.IsLoopback() || len(host) == len("localhost") && strings.EqualFold(host, "localhost") // the length rules out ſ
}
