package gate

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tongs/tongs/internal/versioned"
)

// A Store keeps a [Keeper]'s records, which are opaque to it. Tables and keys are
// made of ASCII lower-case letters, digits and hyphens. A record that is absent is
// nil. A Store must be safe for concurrent use.
type Store interface {
	Get(ctx context.Context, table, key string) ([]byte, error)
	// Update replaces a record with what change makes of it, as one step for
	// everyone who shares the store. It may call change more than once.
	Update(ctx context.Context, table, key string, change func(old []byte) ([]byte, error)) error
	Keys(ctx context.Context, table string) ([]string, error)
}

// formatVersion is that of every record.
const formatVersion = 1

// A table holds records of one type. The zero T is an absent record.
type table[T any] struct {
	store Store
	name  string
}

type envelope[T any] struct {
	Version int `json:"version"`
	Record  T   `json:"record,omitzero"`
}

func (t table[T]) decode(key string, data []byte) (T, error) {
	var e envelope[T]
	if data == nil {
		return e.Record, nil
	}
	err := json.Unmarshal(data, &e)
	return e.Record, versioned.Check("the gate's record "+t.place(key), e.Version, formatVersion, err == nil,
		"a person can delete it, and lose the labels or the answer in it")
}

func (t table[T]) place(key string) string {
	if f, ok := t.store.(files); ok {
		return f.path(t.name, key)
	}
	return t.name + "/" + key
}

func (t table[T]) get(ctx context.Context, key string) (record T, _ error) {
	data, err := t.store.Get(ctx, t.name, key)
	if err != nil {
		return record, err
	}
	return t.decode(key, data)
}

// update stores what change leaves in a record, or deletes it unless keep is true.
func (t table[T]) update(ctx context.Context, key string, change func(*T) (keep bool, err error)) error {
	return t.store.Update(ctx, t.name, key, func(old []byte) ([]byte, error) {
		record, err := t.decode(key, old)
		if err != nil {
			return nil, err
		}
		if keep, err := change(&record); err != nil || !keep {
			return nil, err
		}
		return json.Marshal(envelope[T]{formatVersion, record})
	})
}

// all returns the records by key.
func (t table[T]) all(ctx context.Context) (map[string]T, error) { return t.under(ctx, "") }

// under returns those whose keys have a prefix.
func (t table[T]) under(ctx context.Context, prefix string) (map[string]T, error) {
	keys, err := t.store.Keys(ctx, t.name)
	if err != nil {
		return nil, err
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return !strings.HasPrefix(key, prefix) })
	records := make(map[string]T, len(keys))
	for _, key := range keys {
		data, err := t.store.Get(ctx, t.name, key)
		if err == nil && data != nil {
			records[key], err = t.decode(key, data)
		}
		if err != nil {
			return nil, err
		}
	}
	return records, nil
}

// Memory returns a store that lasts as long as the process. With it, a workspace's
// label is lost at a restart, and `tongs approve` sees no queue.
func Memory() Store { return &memory{tables: map[string]map[string][]byte{}} }

type memory struct {
	mu     sync.Mutex
	tables map[string]map[string][]byte
}

func (m *memory) Get(_ context.Context, table, key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.tables[table][key], nil
}

func (m *memory) Update(_ context.Context, table, key string, change func([]byte) ([]byte, error)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	data, err := change(m.tables[table][key])
	switch {
	case err != nil:
		return err
	case data == nil:
		delete(m.tables[table], key)
	case m.tables[table] == nil:
		m.tables[table] = map[string][]byte{key: data}
	default:
		m.tables[table][key] = data
	}
	return nil
}

func (m *memory) Keys(_ context.Context, table string) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Keys(m.tables[table])), nil
}
