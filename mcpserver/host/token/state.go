package token

import (
	"context"

	"github.com/tongs/tongs/firewall/gate"
)

// StateOf returns the store as c's calls must read it. A client's label is removed after
// its token, so a request that was let in just before could find none, and count as clean.
// Here a record is absent only if the token is still there afterwards.
func (r Registry) StateOf(c Client) gate.Store { return clientState{r.Store, c} }

type clientState struct {
	gate.Store
	client Client
}

func (s clientState) Get(ctx context.Context, table, key string) ([]byte, error) {
	data, err := s.Store.Get(ctx, table, key)
	if data != nil || err != nil {
		return data, err
	}
	record, err := Registry{s.Store}.get(ctx, keyOf(s.client.Name))
	if err == nil && record.ID != s.client.ID {
		err = ErrInvalid
	}
	return nil, err
}
