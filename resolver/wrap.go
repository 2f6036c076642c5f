package resolver

import (
	"context"
	"time"

	"github.com/tongs/tongs/ref"
)

// Wrap returns inner with resolve in place of its Resolve method, as for tracing. Unlike
// a struct that embeds a [Resolver], it keeps the optional methods.
func Wrap(inner Resolver, resolve func(context.Context, ref.Ref) (Credential, error)) Resolver {
	if checker, ok := inner.(Checker); ok { // without one, status must not say that it works
		return struct {
			wrapper
			Checker
		}{wrapper{inner, resolve}, checker}
	}
	return wrapper{inner, resolve}
}

type wrapper struct {
	inner   Resolver
	resolve func(context.Context, ref.Ref) (Credential, error)
}

func (w wrapper) Resolve(ctx context.Context, r ref.Ref) (Credential, error) {
	return w.resolve(ctx, r)
}

func (w wrapper) List(ctx context.Context, p ref.Pattern) ([]ref.Ref, error) {
	inner, err := upgrade[Lister](w.inner, p.Scheme(), "list")
	if err != nil {
		return nil, err
	}
	return inner.List(ctx, p)
}

func (w wrapper) Store(ctx context.Context, r ref.Ref, s Secret) error {
	inner, err := upgrade[Storer](w.inner, r.Scheme(), "store")
	if err != nil {
		return err
	}
	return inner.Store(ctx, r, s)
}

func (w wrapper) Delete(ctx context.Context, r ref.Ref) error {
	inner, err := upgrade[Storer](w.inner, r.Scheme(), "delete")
	if err != nil {
		return err
	}
	return inner.Delete(ctx, r)
}

func (w wrapper) Renew(ctx context.Context, r ref.Ref, l Lease) (time.Time, error) {
	inner, err := upgrade[Leaser](w.inner, r.Scheme(), "renew")
	if err != nil {
		return time.Time{}, err
	}
	return inner.Renew(ctx, r, l)
}

func (w wrapper) Revoke(ctx context.Context, r ref.Ref, l Lease) error {
	inner, err := upgrade[Leaser](w.inner, r.Scheme(), "revoke")
	if err != nil {
		return err
	}
	return inner.Revoke(ctx, r, l)
}

func (w wrapper) Revision(ctx context.Context, r ref.Ref) string {
	return Mux{r.Scheme(): w.inner}.Revision(ctx, r)
}

func (w wrapper) SecretVariables() []string { return Mux{"": w.inner}.SecretVariables() }
