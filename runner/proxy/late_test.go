package proxy_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
)

// A store holds local://late once it is filled.
type store struct {
	vault
	filled atomic.Bool
}

func (s *store) List(context.Context, ref.Pattern) ([]ref.Ref, error) {
	if !s.filled.Load() {
		return nil, nil
	}
	return []ref.Ref{ref.MustParse("local://late")}, nil
}

func storing(t *testing.T, r *rig) (*store, http.RoundTripper) {
	s, made := new(store), r.runner()
	must(t, made.PreloadFrom(resolver.Mux{"local": s}))
	via, err := made.Transport("api")
	must(t, err)
	return s, via
}

func TestASecretStoredAfterTheHandshakeIsMasked(t *testing.T) {
	s, via := storing(t, newRig(t, socket(echoMessages)))
	conn, _, err := dial(t, via, base)
	must(t, err)
	s.filled.Store(true)
	must(t, conn.Write(t.Context(), websocket.MessageText, []byte(secretAt("late"))))
	wantMessage(t, conn, websocket.MessageText, "[hidden:local://late]")
}

func TestASecretStoredDuringAReplyIsMasked(t *testing.T) {
	stored := make(chan struct{})
	s, via := storing(t, newRig(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(w).Flush()
		<-stored
		time.Sleep(20 * time.Millisecond) // for half of which the store is not asked again
		fmt.Fprintf(w, "data: %s\n\n", secretAt("late"))
	}))
	resp, err := (&http.Client{Transport: via}).Get(base)
	must(t, err)
	defer resp.Body.Close()
	s.filled.Store(true)
	close(stored)
	events, err := io.ReadAll(resp.Body)
	must(t, err)
	equal(t, string(events), "data: [hidden:local://late]\n\n")
}
