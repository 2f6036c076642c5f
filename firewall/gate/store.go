package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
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

// ErrUnreadable matches the error for a record that is damaged or has a later format. The
// calls that need that record are denied. A list comes with this error and all its other entries.
var ErrUnreadable = versioned.ErrUnreadable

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

// list returns the records whose keys have a prefix, by key. With an error that is
// [ErrUnreadable] it still returns all the others, and with any other error none.
func (t table[T]) list(ctx context.Context, prefix string) (_ map[string]T, unreadable error) {
	keys, err := t.store.Keys(ctx, t.name)
	if err != nil {
		return nil, err
	}
	records := map[string]T{}
	for _, key := range slices.DeleteFunc(keys, func(key string) bool { return !strings.HasPrefix(key, prefix) }) {
		data, err := t.store.Get(ctx, t.name, key)
		if err != nil {
			return nil, err
		}
		if record, err := t.decode(key, data); err != nil {
			unreadable = errors.Join(unreadable, err)
		} else if data != nil {
			records[key] = record
		}
	}
	return records, unreadable
}

// prune deletes the records that keep refuses. It leaves those that cannot be read to a person.
func (t table[T]) prune(ctx context.Context, keep func(*T) bool) error {
	records, err := t.list(ctx, "")
	if errors.Is(err, ErrUnreadable) {
		err = nil
	}
	for key := range records {
		err = cmp.Or(err, t.update(ctx, key, func(record *T) (bool, error) { return keep(record), nil }))
	}
	return err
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
