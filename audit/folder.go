package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tongs/tongs/internal/filelock"
)

const (
	currentName = "access.jsonl"
	rotatedName = "access-%06d.jsonl"
	lockName    = "access.lock"

	// lockWait is how long a suspended process can hold up the others.
	lockWait = 10 * time.Second
)

// A folder is the path of the folder that holds a log.
type folder string

func (d folder) current() string { return filepath.Join(string(d), currentName) }

func (d folder) rotated(n int) string {
	return filepath.Join(string(d), fmt.Sprintf(rotatedName, n))
}

// rotations returns the numbers of the rotated files, oldest first.
func (d folder) rotations() ([]int, error) {
	entries, err := os.ReadDir(string(d))
	if err != nil {
		return nil, err
	}
	var numbers []int
	for _, entry := range entries {
		var n int
		// Spelling the name again leaves out copies such as access-000001.jsonl.gz.
		if _, err := fmt.Sscanf(entry.Name(), "access-%d.jsonl", &n); err == nil && entry.Name() == fmt.Sprintf(rotatedName, n) {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, nil
}

// rotate retires the current file. That is one rename, so a crash leaves it
// either done or not begun.
func (d folder) rotate() error {
	numbers, err := d.rotations()
	if err != nil {
		return err
	}
	if err := d.sync(); err != nil {
		return err
	}
	return os.Rename(d.current(), d.rotated(slices.Max(append(numbers, 0))+1))
}

// sync puts the current file, if there is one, on the disk.
func (d folder) sync() error {
	f, err := os.OpenFile(d.current(), os.O_WRONLY, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return cmp.Or(f.Sync(), f.Close())
}

// prune removes the rotated files that o does not keep. It goes oldest first
// and stops at the first that stays, so it never leaves a gap in the chain.
func (d folder) prune(o Options) error {
	numbers, err := d.rotations()
	if err != nil {
		return err
	}
	for i, n := range numbers {
		info, err := os.Stat(d.rotated(n))
		if err != nil {
			return err
		}
		tooMany := len(numbers)-i >= o.MaxFiles // the current file counts too
		tooOld := o.MaxAge > 0 && time.Since(info.ModTime()) > o.MaxAge
		if !tooMany && !tooOld {
			break
		}
		if err := os.Remove(d.rotated(n)); err != nil {
			return err
		}
	}
	return nil
}

// lockToWrite makes the folder, and keeps every other process out.
func (d folder) lockToWrite() (unlock func(), err error) {
	return filelock.Lock(context.Background(), filepath.Join(string(d), lockName), lockWait)
}

// lockToRead keeps writers out.
func (d folder) lockToRead() (unlock func(), err error) {
	return filelock.RLock(context.Background(), filepath.Join(string(d), lockName), lockWait)
}
