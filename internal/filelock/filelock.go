// Package filelock lets processes take turns through advisory locks on files. The system
// releases a lock when its process dies. Releases of Tongs may run side by side, so a
// lock file's name must never change.
package filelock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Lock takes the exclusive lock, and makes the file and its folder if need be. It waits
// until ctx ends, and no longer than limit unless that is zero. The file is opened for
// writing, so a store that cannot be written fails here.
func Lock(ctx context.Context, path string, limit time.Duration) (unlock func(), _ error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR))
	return wait(ctx, lock, lock.TryLockContext, limit)
}

// RLock takes a shared lock. It creates nothing, so that a read-only copy can be read:
// where there is no lock file, nobody is writing.
func RLock(ctx context.Context, path string, limit time.Duration) (unlock func(), err error) {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	if unlock, err = wait(ctx, lock, lock.TryRLockContext, limit); errors.Is(err, os.ErrNotExist) {
		return func() {}, nil
	}
	return unlock, err
}

func wait(ctx context.Context, lock *flock.Flock, try func(context.Context, time.Duration) (bool, error), limit time.Duration) (func(), error) {
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("another process has held %s for %s: resume or end it", lock.Path(), limit))
		defer cancel()
	}
	if _, err := try(ctx, time.Millisecond); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return func() { _ = lock.Close() }, nil // the work under the lock is done either way
}

// Free reports whether nobody holds the lock on an existing file.
func Free(path string) (bool, error) {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryLock()
	return free, cmp.Or(err, lock.Close())
}
