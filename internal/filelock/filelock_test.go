package filelock

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestALockKeepsOthersOutUntilItIsReleased(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "lock")
	if _, err := RLock(t.Context(), path, 0); err != nil {
		t.Errorf("a reader without a lock file: %v", err)
	}
	if _, err := Free(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a reader made the file: %v", err)
	}
	unlock, err := Lock(t.Context(), path, 0)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := RLock(t.Context(), path, time.Millisecond); err == nil || !strings.Contains(err.Error(), "another process has held") {
		t.Errorf("past the limit: %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer cancel()
	if _, err := Lock(ctx, path, time.Hour); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("past the caller's deadline: %v", err)
	}
	if free, err := Free(path); free || err != nil {
		t.Errorf("while held: %v, %v", free, err)
	}
	unlock()
	if free, err := Free(path); !free || err != nil {
		t.Errorf("once released: %v, %v", free, err)
	}
}
