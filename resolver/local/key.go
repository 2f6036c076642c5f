package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"filippo.io/age"

	"github.com/tongs/tongs/internal/atomicfile"
)

// KeyStorage is where a store's key is kept.
type KeyStorage int

const (
	// Auto is the keyring if one answers, and else a file.
	Auto KeyStorage = iota
	// Keyring is the system's keyring. Without one, no store is made.
	Keyring
	// File is a file beside the store that only its owner can read. It also opens
	// a store made for the keyring, once that store's key has been copied to the
	// file. The next write then records the move.
	File
)

var storageNames = []string{Auto: "auto", Keyring: "keyring", File: "file"}

func (k KeyStorage) String() string {
	if k < 0 || int(k) >= len(storageNames) {
		return fmt.Sprintf("KeyStorage(%d)", int(k))
	}
	return storageNames[k]
}

// MarshalText implements [encoding.TextMarshaler].
func (k KeyStorage) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads "auto", "keyring" or "file", in either case. Empty text,
// as from a variable that is not set, is [Auto].
func (k *KeyStorage) UnmarshalText(text []byte) error {
	name := strings.ToLower(strings.TrimSpace(string(text)))
	i := slices.Index(storageNames, name)
	if i < 0 && name != "" {
		return errors.New("key storage must be auto, keyring or file")
	}
	*k = KeyStorage(max(i, 0))
	return nil
}

// A key opens one store. It is held only during a read or a write.
type key struct {
	identity *age.X25519Identity
	storage  KeyStorage // Keyring or File
}

// id names the key in the store and in the keyring. It is not the public key,
// with which anyone could write a store that this key opens.
func (k *key) id() string { return digest([]byte(k.identity.String())) }

func (s *Store) place(storage KeyStorage) string {
	if storage == Keyring {
		return "the system keyring"
	}
	return s.path(keyFile)
}

// findKey fetches the key of an existing store. It never makes one.
func (s *Store) findKey(ctx context.Context, e envelope) (*key, error) {
	storage := e.storage
	if s.keyStorage == File && s.hasKeyFile() {
		storage = File
	}
	k, err := s.fetchKey(ctx, storage, e.keyID)
	if err == nil && k.id() != e.keyID {
		return nil, unavailable("wrong key: the one in %s does not open %s: restore the key that the store was made with",
			s.place(storage), s.path(storeFile))
	}
	return k, err
}

func (s *Store) fetchKey(ctx context.Context, storage KeyStorage, id string) (*key, error) {
	var text []byte
	var err error
	if storage == Keyring {
		text, err = s.keyring.get(ctx, id)
	} else {
		text, err = os.ReadFile(s.path(keyFile))
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, errNoEntry), storage == File && errors.Is(err, fs.ErrNotExist):
		return nil, unavailable("the store's key is missing from %s: restore it, or move %s away to start an empty store",
			s.place(storage), s.path(storeFile))
	case err != nil:
		return nil, unavailable("cannot reach the store's key in %s: %w", s.place(storage), err)
	}
	identity, ok := parseKey(text)
	if !ok {
		return nil, unavailable("the store's key in %s is damaged: restore it from a backup", s.place(storage))
	}
	return &key{identity, storage}, nil
}

// parseKey drops the parser's error, which may quote the key.
func parseKey(text []byte) (*age.X25519Identity, bool) {
	found, err := age.ParseIdentities(bytes.NewReader(bytes.TrimSpace(text)))
	if err != nil || len(found) != 1 {
		return nil, false
	}
	identity, ok := found[0].(*age.X25519Identity)
	return identity, ok
}

// firstKey returns the key for a new store, already saved: a crash before the
// store is written leaves only a key that nothing uses.
func (s *Store) firstKey(ctx context.Context) (*key, error) {
	if s.keyStorage != Keyring && s.hasKeyFile() {
		// Never replace it. It may be all that opens a backup.
		return s.fetchKey(ctx, File, "")
	}
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, err
	}
	if s.keyStorage != File {
		k := &key{identity, Keyring}
		switch err := s.keyring.set(ctx, k.id(), identity.String()); {
		case err == nil:
			return k, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case s.keyStorage == Keyring:
			return nil, unavailable("cannot keep a key in the system keyring (TONGS_KEY_STORAGE=file needs none): %w", err)
		}
	}
	if err := atomicfile.WriteFile(s.path(keyFile), []byte(identity.String()+"\n"), 0o600); err != nil {
		return nil, unavailable("cannot write the store's key: %w", err)
	}
	return &key{identity, File}, nil
}

// hasKeyFile counts a file that cannot be examined, and a link to nowhere.
func (s *Store) hasKeyFile() bool {
	_, err := os.Lstat(s.path(keyFile))
	return !errors.Is(err, fs.ErrNotExist)
}
