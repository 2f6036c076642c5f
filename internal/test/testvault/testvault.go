// Package testvault runs a real OpenBao or Vault server for a test, on loopback
// and in a temporary folder. Tests that use it need the integration build tag.
package testvault

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"testing"

	"github.com/openbao/openbao/api/v2"

	"github.com/tongs/tongs/internal/test/testdb"
)

// Options configure a [Server].
type Options struct {
	// TLS serves https, with a CA of the server's own.
	TLS bool
}

// A Server is unsealed, and has KV version 2 at secret/. It ends with its test.
type Server struct {
	Addr    string // such as http://127.0.0.1:41234
	CAFile  string // with Options.TLS
	Program string // the path of bao or vault
	Root    *api.Client

	dir       string
	unsealKey string
	process   *process
	postgres  *testdb.Server
}

var unsealKey = regexp.MustCompile(`(?s)Unseal Key: (\S+).*Root Token`)

// Start starts bao if there is one, and else vault.
func Start(t testing.TB, opts Options) *Server {
	t.Helper()
	s := &Server{Program: Program(t), dir: t.TempDir()}
	root := rand.Text()
	args := []string{"server", "-dev", "-dev-no-store-token", "-dev-root-token-id=" + root}
	scheme := "http://"
	if opts.TLS {
		scheme, s.CAFile = "https://", filepath.Join(s.dir, "vault-ca.pem")
		args = append(args, "-dev-tls", "-dev-tls-cert-dir="+s.dir)
	}
	if filepath.Base(s.Program) == "bao" {
		config := filepath.Join(s.dir, "server.hcl")
		must(t, os.WriteFile(config, []byte("unsafe_allow_api_audit_creation = true\n"), 0o600))
		args = append(args, "-config="+config)
	}
	var log []byte
	s.process, log = serve(t, unsealKey, func(port string) *exec.Cmd {
		s.Addr = scheme + "127.0.0.1:" + port
		cmd := exec.Command(s.Program, append(args, "-dev-listen-address=127.0.0.1:"+port)...)
		cmd.Dir, cmd.Env = s.dir, Isolated(s.dir)
		return cmd
	})
	s.unsealKey = string(unsealKey.FindSubmatch(log)[1])

	config := api.NewConfig()
	config.Address = s.Addr
	if opts.TLS {
		must(t, config.ConfigureTLS(&api.TLSConfig{CACert: s.CAFile}))
	}
	t.Cleanup(config.HttpClient.CloseIdleConnections)
	var err error
	s.Root, err = api.NewClient(config)
	must(t, err)
	s.Root.SetToken(root)
	s.Write(t, "sys/audit/file", map[string]any{"type": "file", "options": map[string]any{"file_path": s.auditFile()}})
	s.awaitKV(t)
	return s
}

// Stop kills the server.
func (s *Server) Stop() { s.process.stop() }

// Env returns an environment in which [Server.Program] is a client of s, with no
// token and an empty home folder.
func (s *Server) Env(t testing.TB) []string {
	return append(Isolated(t.TempDir()), "VAULT_ADDR="+s.Addr, "VAULT_CACERT="+s.CAFile)
}

// Isolated returns an environment that keeps the drivers that Vault links away from metadata addresses and keyrings.
func Isolated(home string) []string {
	return []string{
		"HOME=" + home, "TMPDIR=" + home,
		"SNOWFLAKE_DISABLE_PLATFORM_DETECTION=true", "AWS_EC2_METADATA_DISABLED=true", "DBUS_SESSION_BUS_ADDRESS=disabled:",
	}
}

// Program returns the path of bao, or else of vault.
func Program(t testing.TB) string {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	for _, name := range []string{"bao", "vault", filepath.Join(source, "../../../../.tools/vault/bin/vault")} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("neither bao nor vault is on PATH or in .tools: run .ci/install")
	return ""
}

// FreePort returns a port that was free, as was the next, which a vault takes too.
func FreePort(t testing.TB) string {
	t.Helper()
	for {
		first, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		port := first.Addr().(*net.TCPAddr).Port
		second, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port+1))
		must(t, first.Close())
		if err == nil {
			must(t, second.Close())
			return strconv.Itoa(port)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
