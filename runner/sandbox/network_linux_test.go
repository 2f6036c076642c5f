//go:build integration

package sandbox_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/tongs/tongs/runner/sandbox"
)

func init() {
	greet := func(conn net.Conn, err error) {
		if err != nil {
			fmt.Print("unreachable")
			return
		}
		fmt.Fprint(conn, "hello")
		_ = conn.(interface{ CloseWrite() error }).CloseWrite()
		reply, _ := io.ReadAll(conn)
		fmt.Printf("%s", reply)
	}
	probes["dial"] = func(args []string) { greet(net.Dial(args[0], args[1])) }
	probes["relay"] = func([]string) { greet(sandbox.Dial(context.Background())) }
	probes["interfaces"] = func([]string) {
		all, _ := net.Interfaces()
		for _, i := range all {
			if i.Flags&net.FlagUp != 0 {
				fmt.Print(i.Name)
			}
		}
	}
}

// shout answers only once the client has ended its half.
func shout(_ context.Context, conn net.Conn) {
	heard, _ := io.ReadAll(conn)
	fmt.Fprint(conn, strings.ToUpper(string(heard)))
}

// listen starts a server outside, and returns its address.
func (r *rig) listen(network, address string) string {
	l, err := net.Listen(network, address)
	r.must(err)
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			shout(r.Context(), conn)
			_ = conn.Close()
		}
	})
	r.Cleanup(func() {
		_ = l.Close()
		serving.Wait()
	})
	return l.Addr().String()
}

func TestOnlyTheProxyAnswers(t *testing.T) {
	r := newRig(t)
	proxy, second := r.listen("tcp", "127.0.0.1:0"), r.listen("tcp", "127.0.0.1:0")
	r.equal(r.probe("dial", "tcp", proxy), "unreachable")

	r.cell.Proxy = proxy
	r.equal(r.probe("dial", "tcp", proxy), "HELLO")
	r.equal(r.probe("dial", "tcp", second), "unreachable")
	r.equal(r.probe("interfaces"), "lo")
}

func TestHostSocketsAreOutOfReach(t *testing.T) {
	r := newRig(t)
	r.write("", "~/bin/tool", "node_modules/a/index.js", "~/sdk/lib/a")
	t.Setenv("PATH", r.path("~/bin")+":/usr/bin:/bin")
	for _, address := range []string{r.path("~/s"), r.path("s"), r.path("node_modules/a/s"), r.path("~/bin/s"), "@" + r.home} {
		r.equal(r.probe("dial", "unix", r.listen("unix", address)), "unreachable")
	}
	// A person can let one in.
	r.Read = []string{r.listen("unix", r.path("~/listed"))}
	r.equal(r.probe("dial", "unix", r.Read[0]), "HELLO")
}

func TestOnlyAnAttendedCommandGetsTheRelay(t *testing.T) {
	r := newRig(t)
	r.Relay = shout
	r.equal(r.probe("relay"), "unreachable")

	r.cell.Foreground, r.cell.Proxy = true, r.listen("tcp", "127.0.0.1:0")
	r.equal(r.probe("relay"), "HELLO")
	r.equal(r.probe("dial", "tcp", r.cell.Proxy), "HELLO")
}
