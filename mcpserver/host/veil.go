package host

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/lease"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
)

const seeLog = "whoever runs the server finds the reason in its log"

// A veil stands between a client over HTTP and the parts that all clients share. Their
// errors name the server's paths, addresses and other secrets, so it passes them to
// its function, and tells the client only what failed.
type veil func(error)

// veiled returns c as it is shown to a client whose configuration names refs.
func (c common) veiled(refs []ref.Ref) common {
	v := c.veil
	// All of the embedded store is masked, also for a client that uses none of it.
	resolvers := resolver.Mux{"local": veiledResolver{v, c.resolvers, "local"}}
	for _, r := range refs {
		resolvers[r.Scheme()] = veiledResolver{v, c.resolvers, r.Scheme()}
	}
	c.resolvers, c.leases, c.sink, c.state = resolvers, veiledLeases{v, c.leases, refs}, veiledSink{v, c.sink}, veiledState{v, c.state}
	return c
}

// A vague error keeps its cause's kind, and not its text.
type vague struct {
	what  string
	cause error
}

func (e vague) Error() string        { return e.what + "; " + seeLog }
func (e vague) Is(target error) bool { return errors.Is(e.cause, target) }

func (v veil) hide(err error, what string) error {
	if err == nil {
		return nil
	}
	if !errors.Is(err, context.Canceled) {
		v(fmt.Errorf("%s: %w", what, err))
	}
	return vague{what, err}
}

type veiledResolver struct {
	veil
	all    resolver.Mux
	scheme string
}

func (v veiledResolver) Resolve(ctx context.Context, r ref.Ref) (resolver.Credential, error) {
	credential, err := v.all.Resolve(ctx, r)
	return credential, v.hide(err, "a secret cannot be read")
}

func (v veiledResolver) List(ctx context.Context, p ref.Pattern) ([]ref.Ref, error) {
	refs, err := v.all.List(ctx, p)
	return refs, v.hide(err, "the secrets cannot be read")
}

func (v veiledResolver) Store(ctx context.Context, r ref.Ref, s resolver.Secret) error {
	return v.hide(v.all.Store(ctx, r, s), "it cannot be stored")
}

func (veiledResolver) Delete(context.Context, ref.Ref) error { return errors.ErrUnsupported }

func (v veiledResolver) Revision(ctx context.Context, r ref.Ref) string {
	return v.all.Revision(ctx, r)
}

func (v veiledResolver) Check(ctx context.Context) (resolver.Health, error) {
	backEnd, mounted := v.all[v.scheme]
	checker, can := backEnd.(resolver.Checker)
	if mounted && !can {
		return resolver.Health{}, nil
	}
	err := resolver.ErrNotFound
	if can {
		_, err = checker.Check(ctx)
	}
	if errors.Is(err, errors.ErrUnsupported) {
		return resolver.Health{}, nil
	}
	return resolver.Health{}, v.hide(err, v.scheme+" does not work")
}

type veiledLeases struct {
	veil
	leases
	refs []ref.Ref
}

func (v veiledLeases) Acquire(ctx context.Context, r ref.Ref) (lease.Hold, error) {
	hold, err := v.leases.Acquire(ctx, r)
	return hold, v.hide(err, r.String()+" cannot be fetched")
}

func (v veiledLeases) Leases() []lease.Status {
	return slices.DeleteFunc(v.leases.Leases(), func(l lease.Status) bool {
		return !slices.ContainsFunc(v.refs, func(r ref.Ref) bool { return r.WithoutField() == l.Ref.WithoutField() })
	})
}

type veiledSink struct {
	veil
	sink audit.Sink
}

func (v veiledSink) Record(e audit.Event) error {
	return v.hide(v.sink.Record(e), "an event was not recorded")
}

type veiledGate struct {
	veil
	remote gate.Gate
}

func (v veiledGate) Decide(ctx context.Context, q gate.Query) (gate.Verdict, error) {
	verdict, err := v.remote.Decide(ctx, q)
	return verdict, v.hide(err, "the remote gate gave no verdict")
}

type veiledState struct {
	veil
	store gate.Store
}

const stateFailed = "its state cannot be used"

func (v veiledState) Get(ctx context.Context, table, key string) ([]byte, error) {
	data, err := v.store.Get(ctx, table, key)
	return data, v.hide(err, stateFailed)
}

func (v veiledState) Update(ctx context.Context, table, key string, change func([]byte) ([]byte, error)) error {
	return v.hide(v.store.Update(ctx, table, key, change), stateFailed)
}

func (v veiledState) Keys(ctx context.Context, table string) ([]string, error) {
	keys, err := v.store.Keys(ctx, table)
	return keys, v.hide(err, stateFailed)
}
