package plugin

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/plugin/internal/wire"
)

func TestEnvironmentIsMinimal(t *testing.T) {
	token, password, address := testsecret.New("token"), testsecret.New("proxy"), "https://127.0.0.1:8200"
	passed := map[string]string{
		"BAO_TOKEN": token, "BAO_ADDR": address, "SSL_CERT_DIR": t.TempDir(), "HTTPS_PROXY": "http://me:" + password + "@127.0.0.1:1",
	}
	for name, value := range passed {
		t.Setenv(name, value)
	}
	t.Setenv("UNRELATED", "x")
	t.Setenv("PLUGIN_UNIX_SOCKET_GROUP", "0")
	t.Setenv(handshake.MagicCookieKey, "spoilt")
	r := newRig(t, "puppet", options{}, inherit("BAO_*", "PLUGIN_*", "TONGS_*"))
	got := strings.Split(r.get("environment"), "\x00")
	for name, value := range passed {
		if !slices.Contains(got, name+"="+value) {
			t.Errorf("the plugin lacks %s", name)
		}
	}
	for _, entry := range got {
		if name, _, _ := strings.Cut(entry, "="); slices.Contains([]string{"UNRELATED", "PATH", "HOME", "PLUGIN_UNIX_SOCKET_GROUP"}, name) {
			t.Errorf("the plugin got %s", name)
		}
	}
	if !r.hides(token) || !r.hides(password) || r.hides(address) {
		t.Errorf("hidden: token %v, proxy's password %v, address %v", r.hides(token), r.hides(password), r.hides(address))
	}
}

func TestOnlyTheHostIsServed(t *testing.T) {
	address := newRig(t, "puppet", options{}).process().plugin.ReattachConfig().Addr
	target := address.String()
	if address.Network() == "unix" {
		target = "unix:" + target
	}
	for name, with := range map[string]credentials.TransportCredentials{
		"plain text":     insecure.NewCredentials(),
		"no certificate": credentials.NewTLS(&tls.Config{InsecureSkipVerify: true}),
	} {
		conn, err := grpc.NewClient(target, grpc.WithTransportCredentials(with), grpc.WithNoProxy())
		must(t, err)
		if _, err := wire.NewResolverClient(conn).Resolve(t.Context(), &wire.RefRequest{Ref: "p://value"}); err == nil {
			t.Errorf("a client with %s was served", name)
		}
		must(t, conn.Close())
	}
}

func TestChecksumAtEveryStart(t *testing.T) {
	program, err := os.ReadFile(configFor("", options{}).Path)
	must(t, err)
	path := filepath.Join(t.TempDir(), "pinned.exe")
	must(t, os.WriteFile(path, program, 0o700))
	r := newRig(t, "puppet", options{}, func(cfg *Config) { cfg.Path, cfg.SHA256 = path, fmt.Sprintf("%X", sha256.Sum256(program)) })
	r.process().kill()
	r.process().kill()
	must(t, os.Remove(path))
	must(t, os.WriteFile(path, append(program, 0), 0o700))
	wantError(t, r.try("value"), resolver.ErrUnavailable, "not the pinned one")
	r.wantCount("start", 2)
}

func TestBadConfig(t *testing.T) {
	for words, spoil := range map[string]func(*Config){
		"a name":            func(cfg *Config) { cfg.Name = "" },
		"absolute":          func(cfg *Config) { cfg.Path = "tongs-plugin-x" },
		"64 hex digits":     func(cfg *Config) { cfg.SHA256 = "abcd" },
		"negative":          func(cfg *Config) { cfg.Timeout = -1 },
		"entry 2":           func(cfg *Config) { cfg.Inherit = []string{"A", "["} },
		"JSON object":       func(cfg *Config) { cfg.Settings = []byte(`[1]`) },
		"given no resolver": func(cfg *Config) { cfg.Settings = []byte(`{"a":"{{env://A}}"}`) },
		`setting "a.b"`:     func(cfg *Config) { cfg.Settings = []byte(`{"a":{"b":"{{env://../A}}"}}`) },
	} {
		cfg := configFor("puppet", options{})
		spoil(&cfg)
		_, err := New(mask.New(), cfg)
		wantError(t, err, nil, words)
	}
}
