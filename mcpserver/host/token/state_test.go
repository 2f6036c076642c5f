package token_test

import (
	"errors"
	"testing"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mcpserver/host/token"
)

// The request has been authenticated, at a replica that has not seen the client's label.
func TestARevokedClientDoesNotCountAsClean(t *testing.T) {
	r, ctx := token.Registry{Store: gate.Memory()}, t.Context()
	ada := must(r.Verify(ctx, must(r.Create(ctx, "ada", 0, nil))))
	keeper := must(gate.New(mask.New(), r.StateOf(ada), gate.Options{}))
	must(keeper.Admit(ctx, ada.Session(), gate.Call{Tool: "read", Action: flow.Policy{}.Action(flow.Read, flow.Service("mail"))}))

	must(r.Remove(ctx, "ada"))
	if err := must(gate.New(mask.New(), r.Store, gate.Options{})).End(ctx, ada.Session()); err != nil {
		t.Fatal(err)
	}
	wantRefused := func(when string) {
		pay := gate.Call{Tool: "pay", Action: flow.Policy{}.Action(flow.Write, flow.Service("bank"))}
		if verdict, err := keeper.Admit(ctx, ada.Session(), pay); !errors.Is(err, token.ErrInvalid) {
			t.Errorf("%s: got %+v, %v", when, verdict, err)
		}
	}
	wantRefused("revoked")
	must(r.Create(ctx, "ada", 0, nil))
	wantRefused("replaced")
}
