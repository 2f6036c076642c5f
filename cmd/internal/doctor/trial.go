package doctor

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/lease"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/sandbox"
	"github.com/tongs/tongs/runner/service"
)

// A canary is a made-up secret, and the resolver that serves it.
type canary string

func (c canary) Resolve(context.Context, ref.Ref) (resolver.Credential, error) {
	return resolver.Value(resolver.NewSecret(string(c))), nil
}

// trial lends use a runner that can reach no secret but c.
func (c canary) trial(ctx context.Context, s mask.Sanitizer, cfg runner.Config, use func(context.Context, *runner.Runner) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	leases := lease.New(c, lease.Options{})
	r, err := runner.New(leases, s, audit.Discard, cfg)
	if err == nil {
		err = use(ctx, r)
		r.CloseIdleConnections()
	}
	return errors.Join(err, leases.Close(ctx))
}

func (e *checker) masking(ctx context.Context) []Finding {
	found := []Finding{ok("a canary reached a local server, and its echo came back hidden: plain, in base64 and in hex")}
	if err := proveMasking(ctx, e.Sanitizer); err != nil {
		found[0] = problem(err.Error(), "if loopback connections work here, reinstall Tongs, and give this build no secret")
	}
	refs, _ := e.Store.List(ctx, ref.MustParseScope("local://**")[0]) // the store's check reports a failure
	for _, r := range refs {
		credential, _ := e.Store.Resolve(ctx, r)
		if secret, err := credential.Field(""); err == nil && errors.Is(e.Sanitizer.Learn(r.String(), secret.Reveal()), mask.ErrTooShort) {
			found = append(found, warning(r.String()+" is too short to mask, so output will show it", "give it a longer value, with `tongs secret set "+r.Path()+"`"))
		}
	}
	return found
}

// proveMasking sends a canary the way that api_call sends a secret, to a server that repeats it.
func proveMasking(ctx context.Context, s mask.Sanitizer) error {
	c := canary(rand.Text())
	spellings := []string{string(c), base64.StdEncoding.EncodeToString([]byte(c)), hex.EncodeToString([]byte(c))}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	var arrived atomic.Bool
	server := &http.Server{ReadHeaderTimeout: timeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("X-Canary") == string(c) {
			arrived.Store(true)
			fmt.Fprintln(w, strings.Join(spellings, " and "))
		}
	})}
	go server.Serve(listener) //nolint:errcheck // it ends when closed
	defer server.Close()      //nolint:errcheck // the call is over

	host := service.Host{Headers: map[string]ref.Template{"X-Canary": ref.MustParseTemplate("{{doctor://canary}}")}}
	if host.BaseURL, err = service.ParseBaseURL("http://" + listener.Addr().String()); err != nil {
		return err
	}
	cfg := runner.Config{Services: map[string]service.Service{"canary": {Host: host}}}
	return c.trial(ctx, s, cfg, func(ctx context.Context, r *runner.Runner) error {
		reply, err := r.Call(ctx, runner.CallRequest{Service: "canary", Path: "/"})
		switch {
		case err != nil:
			return err
		case !arrived.Load():
			return errors.New("the canary did not reach the server")
		case slices.ContainsFunc(spellings, func(text string) bool { return strings.Contains(reply.Body, text) }):
			return errors.New("the canary came back in the clear")
		}
		return nil
	})
}

func (e *checker) sandbox(ctx context.Context) []Finding {
	err := e.trySandbox(ctx)
	if err == nil {
		return []Finding{ok("a command ran in one")}
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(e.file.Commands)), func(name string) bool { return !e.file.Commands[name].Sandbox })
	if len(names) == 0 || !e.file.Exec.On() {
		return []Finding{skipped("no command needs it, and it is not available: " + err.Error())}
	}
	return []Finding{problem(fmt.Sprintf("%s cannot run: %v", strings.Join(names, ", "), err),
		"on Linux, install bubblewrap and allow user namespaces; or remove sandbox from those commands in "+e.ConfigPath())}
}

// trySandbox runs a shell that does nothing, in an empty workspace.
func (e *checker) trySandbox(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "tongs-doctor")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // it holds nothing
	cfg := runner.Config{Workspace: dir, Commands: map[string]runner.Command{"sh": {Confinement: runner.Confinement{Sandbox: true}}}}
	if cfg.Sandbox, err = sandbox.New(sandbox.Config{Workspace: dir, Read: e.file.Sandbox.Read}); err != nil {
		return err
	}
	return canary("").trial(ctx, e.Sanitizer, cfg, func(ctx context.Context, r *runner.Runner) error {
		result, err := r.Exec(ctx, runner.ExecRequest{Command: "sh", Args: []string{"-c", ":"}})
		if err == nil && result.ExitCode != 0 {
			err = fmt.Errorf("its shell ended with code %d: %s", result.ExitCode, result.Stderr)
		}
		return err
	})
}
