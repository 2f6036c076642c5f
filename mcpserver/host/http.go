package host

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/internal/workspace"
	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/mcpserver/host/internal/team"
	"github.com/tongs/tongs/mcpserver/host/token"
)

// HTTPOptions say how to serve a team. A path that is set takes the place of the one in [http].
type HTTPOptions struct {
	Address                     string
	TLSCert, TLSKey, Workspaces string
	// Stdout gets the audit events, if the configuration says so.
	Stdout io.Writer
	// Listening hears the server's URL, once it takes requests.
	Listening func(url string)
	// Warn hears what clients are not told.
	Warn func(error)
}

// ServeHTTP serves those who have a token until ctx ends, and then drains. It follows
// changes to the configuration, but for [http] and [state].
func (a *App) ServeHTTP(ctx context.Context, opts HTTPOptions) error {
	f, err := config.Load(a.ConfigPath())
	if err != nil {
		return err
	}
	cfg := team.Config{Rate: int(f.HTTP.Rate), MaxConcurrent: int(f.HTTP.MaxConcurrent), Drain: f.HTTP.DrainTime(), Warn: opts.Warn}
	for _, host := range f.HTTP.Hosts {
		cfg.Hosts = append(cfg.Hosts, host.Name)
	}
	a.tlsKey = cmp.Or(opts.TLSKey, a.inHome(f.HTTP.TLSKey))
	if cfg.Certificate, err = loadCertificate(cmp.Or(opts.TLSCert, a.inHome(f.HTTP.TLSCert)), a.tlsKey); err != nil {
		return err
	}
	listener, err := team.Listen(opts.Address, cfg.Certificate != nil)
	if err != nil {
		return err
	}
	defer listener.Close() //nolint:errcheck // serving has closed it, unless it never began
	if a.workspaces, err = a.makeWorkspaces(cmp.Or(opts.Workspaces, a.inHome(f.HTTP.Workspaces))); err != nil {
		return err
	}
	a.stdout, a.confineAll = audit.NewStream(opts.Stdout), true

	// Nobody is served by the watcher's own server. It proves each configuration whole.
	w, err := a.watch(a.workspaces, opts.Warn)
	if err != nil {
		return err
	}
	if cfg.Tokens, err = a.Tokens(f); err != nil {
		return err
	}
	cfg.Open = func(c token.Client) team.Tenant {
		return &desk{watcher: w, client: c, state: cfg.Tokens.StateOf(c), sanitizer: &discreet{all: a.Sanitizer}}
	}
	var polling sync.WaitGroup
	defer polling.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	polling.Go(func() { w.poll(ctx) })
	opts.Listening(endpoint(listener.Addr(), cfg.Certificate != nil))
	return team.Serve(ctx, listener, cfg)
}

func endpoint(addr net.Addr, secure bool) string {
	if secure {
		return "https://" + addr.String() + "/mcp"
	}
	return "http://" + addr.String() + "/mcp"
}

// loadCertificate returns nil if neither file is named.
func loadCertificate(certFile, keyFile string) (*tls.Certificate, error) {
	if certFile == "" && keyFile == "" {
		return nil, nil
	}
	if certFile == "" || keyFile == "" {
		return nil, errors.New("TLS needs both a certificate and its key")
	}
	var texts [2][]byte
	for i, name := range []string{certFile, keyFile} {
		_, err := os.Stat(name) // Read takes a missing file for an empty one
		if err == nil {
			texts[i], err = config.Read(name)
		}
		if err != nil {
			return nil, fmt.Errorf("TLS: %w", err)
		}
	}
	certificate, err := tls.X509KeyPair(texts[0], texts[1])
	if err != nil {
		return nil, fmt.Errorf("%s and %s: %w", certFile, keyFile, err)
	}
	return &certificate, nil
}

// makeWorkspaces makes the folder that holds one for each client, by default beside the home folder.
func (a *App) makeWorkspaces(dir string) (string, error) {
	dir, err := filepath.Abs(cmp.Or(dir, filepath.Clean(a.Home)+"-workspaces"))
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("the clients' workspaces: %w", err)
	}
	ws, err := workspace.New(dir, a.Home)
	if err == nil {
		_, err = ws.Resolve(".")
	}
	if errors.Is(err, workspace.ErrPrivate) {
		err = fmt.Errorf("the clients' workspaces cannot be in %s, which no tool may touch; name a folder outside", a.Home)
	}
	return dir, err
}
