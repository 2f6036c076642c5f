package team

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/tongs/tongs/mcpserver/host/token"
)

// health tells a balancer whether this replica can check tokens, without which it
// serves nobody. Anyone may ask, so few requests reach the store.
type health struct {
	tokens token.Registry
	probes rate.Sometimes
	good   atomic.Bool
}

func (h *health) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	// Not under the request's context, or whoever hung up could make the replica look ill.
	h.probes.Do(func() { h.good.Store(h.tokens.Check(context.WithoutCancel(req.Context())) == nil) })
	if !h.good.Load() {
		refuse(w, errUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
