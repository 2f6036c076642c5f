package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
)

type options struct {
	Dir   string `json:"dir,omitempty"`
	Token string `json:"token,omitempty"`
	Note  string `json:"note,omitempty"`
	// Start is "refuse", "hang", or "gated" to wait for the event "go".
	Start string `json:"start,omitempty"`
}

// A puppet is a back end that does what a reference's path says.
type puppet struct{ options }

var (
	puppetValue = testsecret.New("puppet")
	puppetUser  = testsecret.New("puppet's other field")
	puppetEnd   = time.Date(2100, 1, 2, 3, 4, 5, 6, time.UTC)
)

func openPuppet(ctx context.Context, s Settings) (resolver.Resolver, error) {
	var p puppet
	if err := s.Decode(&p.options); err != nil {
		return nil, err
	}
	cwd, _ := os.Getwd()
	_ = os.WriteFile(filepath.Join(p.Dir, "cwd"), []byte(cwd), 0o600)
	record(p.Dir, "start")
	switch p.Start {
	case "refuse":
		fmt.Fprintln(os.Stderr, "signing in with", p.Token)
		return nil, fmt.Errorf("token %s %w", p.Token, resolver.ErrDenied)
	case "hang":
		<-ctx.Done()
	case "gated":
		for count(p.Dir, "go") == 0 && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
	}
	return p, nil
}

func record(dir, event string) {
	if f, err := os.OpenFile(filepath.Join(dir, "events"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintln(f, event)
		f.Close()
	}
}

func (p puppet) Resolve(ctx context.Context, r ref.Ref) (none resolver.Credential, _ error) {
	verb, arg, _ := strings.Cut(r.Path(), "/")
	text := puppetValue
	switch verb {
	case "missing":
		return none, resolver.ErrNotFound
	case "fail":
		err := errors.New("no luck with " + p.Token)
		for kind, sentinel := range kinds {
			if strings.Contains(arg, kind.String()) {
				err = errors.Join(err, sentinel)
			}
		}
		return none, err
	case "pid":
		text = strconv.Itoa(os.Getpid())
	case "token":
		text = p.Token
	case "environment":
		text = strings.Join(os.Environ(), "\x00")
	case "stdin":
		data, _ := io.ReadAll(os.Stdin)
		text = string(data)
	case "deadline":
		deadline, _ := ctx.Deadline()
		text = deadline.Format(time.RFC3339)
	case "size":
		n, _ := strconv.Atoi(arg)
		return leased(allBytes(n)), nil
	case "lease":
		return leased(text), nil
	case "late":
		record(p.Dir, "waiting")
		fmt.Println("fetched", text)
		<-ctx.Done()
		return leased(text), nil
	case "crash":
		record(p.Dir, "crash")
		fmt.Println("fetched", text)
		os.Exit(7)
	case "panic":
		panic(text)
	case "blab":
		fmt.Printf("out %s\r\n\x1b[2Jcleared\n", text)
		fmt.Fprintf(os.Stderr, "err %x %s\nunfinished", puppetUser, p.Token)
		time.Sleep(50 * time.Millisecond) // for the host to read it first
		return leased(text), nil
	}
	return resolver.Value(resolver.NewSecret(text)), nil
}

// allBytes has each byte once. More of them would take the sanitizer long to learn.
func allBytes(n int) string {
	data := make([]byte, 256)
	for i := range data {
		data[i] = byte(i)
	}
	return string(data) + testsecret.From("rest", testsecret.Alnum, n-len(data))
}

func leased(value string) resolver.Credential {
	return resolver.Credential{
		Fields:   map[string]resolver.Secret{"value": resolver.NewSecret(value), "user": resolver.NewSecret(puppetUser)},
		Env:      map[string]string{"DB_USER": "user"},
		Settings: map[string]string{"DB_*": "", "DB_PORT": "5432"},
		Expires:  puppetEnd,
		Lease:    resolver.Lease{ID: "one", Renewable: true},
	}
}

func (p puppet) Renew(_ context.Context, r ref.Ref, l resolver.Lease) (time.Time, error) {
	record(p.Dir, fmt.Sprint("renew ", r, " ", l))
	return puppetEnd.Add(time.Hour), nil
}

func (p puppet) Revoke(_ context.Context, _ ref.Ref, l resolver.Lease) error {
	record(p.Dir, "revoke "+l.ID)
	return nil
}

func (p puppet) Store(_ context.Context, _ ref.Ref, s resolver.Secret) error {
	fmt.Println("storing", s.Reveal())
	return fmt.Errorf("%w: cannot store %s", resolver.ErrDenied, s.Reveal())
}

func (puppet) Delete(context.Context, ref.Ref) error {
	go panic("out of reach of recover")
	select {}
}

func (p puppet) Check(context.Context) (resolver.Health, error) {
	return resolver.Health{Detail: "signed in with " + p.Token, Expires: puppetEnd}, nil
}

func (p puppet) Close() error {
	record(p.Dir, "close")
	return nil
}
