package token_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mcpserver/host/token"
	"github.com/tongs/tongs/resolver"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantInvalid(t *testing.T, r token.Registry, why, text string) {
	t.Helper()
	if _, err := r.Verify(t.Context(), resolver.NewSecret(text)); !errors.Is(err, token.ErrInvalid) {
		t.Errorf("%s: got %v", why, err)
	}
}

func TestLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, ctx := token.Registry{Store: gate.Memory()}, t.Context()
		minted, lasting := must(r.Create(ctx, "ada", time.Hour, &token.Scope{})), must(r.Create(ctx, "bob", 0, nil))
		first, text := must(r.Verify(ctx, minted)), minted.Reveal()
		if first.Name != "ada" || first.Only == nil {
			t.Errorf("an empty scope must stay one: %+v", first)
		}
		for why, other := range map[string]string{
			"empty": "", "cut": text[:len(text)-1], "longer": text + "A", "under another's key": lasting.Reveal()[:22] + text[22:],
			"its hash": must(r.List(ctx))[0].SHA256, "a path": "tongs_../../../../../x" + text[22:],
		} {
			wantInvalid(t, r, why, other)
		}
		if _, err := r.Create(ctx, "ADA", 0, nil); err == nil {
			t.Error("a name was taken twice")
		}
		time.Sleep(time.Hour)
		wantInvalid(t, r, "expired", text)
		must(r.Verify(ctx, lasting))
		must(r.Remove(ctx, "bob"))
		wantInvalid(t, r, "revoked", lasting.Reveal())
		must(r.Remove(ctx, "ada"))
		if again := must(r.Verify(ctx, must(r.Create(ctx, "ada", 0, nil)))); again.ID == first.ID {
			t.Error("a new token has the old one's session")
		}
		wantInvalid(t, r, "replaced", text)
	})
}

func TestNames(t *testing.T) {
	r := token.Registry{Store: gate.Memory()}
	must(r.Create(t.Context(), "Ada.L_2@example.com", 0, nil))
	for _, name := range []string{"", "..", "a/b", `a\b`, "-a", "a b", "a\n", "é", must(r.Create(t.Context(), "a", 0, nil)).Reveal()} {
		if _, err := r.Create(t.Context(), name, 0, nil); err == nil || strings.Contains(err.Error(), "tongs_") {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestEveryTokenIsMaskedAndNoneStored(t *testing.T) {
	r, sanitizer := token.Registry{Store: gate.Memory()}, mask.New()
	for range 500 {
		text := must(r.Create(t.Context(), "ada", 0, nil)).Reveal()
		if got, _ := mask.String(sanitizer, "saw "+text+".", mask.Options{}); got != "saw [hidden:tongs-token]." {
			t.Fatal(got)
		}
		if record := must(r.Store.Get(t.Context(), "tokens", text[6:22])); record == nil || bytes.Contains(record, []byte(text[22:])) {
			t.Fatalf("stored %s", record)
		}
		must(r.Remove(t.Context(), "ada"))
	}
}

func TestBadRecords(t *testing.T) {
	for says, spoil := range map[string][2]string{"newer Tongs": {`"version":1`, `"version":2`}, "damaged": {"}", ""}} {
		r, ctx := token.Registry{Store: gate.Memory()}, t.Context()
		minted := must(r.Create(ctx, "ada", 0, nil))
		must(r.Create(ctx, "bob", 0, nil))
		must(0, r.Store.Update(ctx, "tokens", minted.Reveal()[6:22], func(old []byte) ([]byte, error) {
			return bytes.Replace(old, []byte(spoil[0]), []byte(spoil[1]), 1), nil
		}))
		if _, err := r.Verify(ctx, minted); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
		if records, err := r.List(ctx); len(records) != 1 || err == nil {
			t.Errorf("listed %v, %v", records, err)
		}
		must(r.Remove(ctx, "ada"))
	}
}
