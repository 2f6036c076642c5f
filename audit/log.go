package audit

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
	"unicode/utf8"
)

// Each line of the log holds a sequence number, the hash of the line before and its own hash, so a
// line that is changed, removed or moved breaks the chain. To append, a writer takes the folder's
// lock, cuts off any torn line that a crash has left, reads the last record, and writes one line.
// A full file is renamed to the next number, and the chain goes on in a new one. A reader holds
// the lock only to open the files and note their sizes, as no writer changes those bytes.

// Options say how much of a [Log] is kept. The zero value keeps ten files of 100 MB.
type Options struct {
	// MaxFileSize is the size in bytes at which a file is rotated. Zero means 100 MB.
	MaxFileSize int64
	// MaxFiles is how many files are kept, the current one included. Zero means 10.
	MaxFiles int
	// MaxAge is how long a rotated file is kept after its last event. Zero means
	// that age removes nothing.
	MaxAge time.Duration
}

// pruneEvery is how often a log that does not rotate looks for expired files.
const pruneEvery = time.Hour

// A Log is a [Sink] that appends hash-chained JSON Lines to access.jsonl in a
// folder. Any number of Logs, in any number of processes, may share the folder.
type Log struct {
	// A Log holds no file open and remembers nothing of the chain. It finds both
	// afresh under the lock, so it is right whatever others did in between.
	dir     folder
	options Options

	mu       sync.Mutex
	closed   bool
	pruned   time.Time
	pruneErr error
}

// Open opens the log in dir, which it creates if need be. It fails if the log
// cannot be written or has a newer format.
func Open(dir string, o Options) (*Log, error) {
	if dir == "" {
		return nil, errors.New("open the audit log: no folder is named")
	}
	if o.MaxFileSize < 0 || o.MaxFiles < 0 || o.MaxAge < 0 {
		return nil, errors.New("open the audit log: a limit on size, files or age is negative")
	}
	o.MaxFileSize, o.MaxFiles = cmp.Or(o.MaxFileSize, 100e6), cmp.Or(o.MaxFiles, 10)
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("open the audit log: %w", err)
	}
	l := &Log{dir: folder(dir), options: o}
	err = l.locked(func() error {
		w, err := l.dir.openWriter()
		if err != nil {
			return err
		}
		return w.file.Close()
	})
	if err != nil {
		return nil, fmt.Errorf("open the audit log: %w", err)
	}
	return l, nil
}

// Record appends e. Once it returns nil, e survives a crash of the process. Only
// rotation and [Log.Close] wait for the disk, so a power cut can lose the latest
// events. A text of e over 16 KiB is clipped, with a marker.
func (l *Log) Record(e Event) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return fmt.Errorf("write the audit log: %w", os.ErrClosed)
	}
	if err := l.locked(func() error { return l.append(e.kept()) }); err != nil {
		return fmt.Errorf("write the audit log: %w", err)
	}
	return nil
}

// Close puts the log on the disk. It also reports if old files could not be
// removed, which is no reason for [Log.Record] to fail.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil
	}
	l.closed = true
	if err := cmp.Or(l.locked(l.dir.sync), l.pruneErr); err != nil {
		return fmt.Errorf("close the audit log: %w", err)
	}
	return nil
}

func (l *Log) locked(do func() error) error {
	unlock, err := l.dir.lockToWrite()
	if err != nil {
		return err
	}
	defer unlock()
	return do()
}

func (l *Log) append(e Event) error {
	w, err := l.dir.openWriter()
	if err != nil {
		return err
	}
	line, err := encode(e, w.last, w.size == 0)
	if err != nil {
		w.file.Close()
		return err
	}
	if w.size > 0 && w.size+int64(len(line)) > l.options.MaxFileSize {
		w.file.Close() // Windows does not rename an open file
		if err := l.dir.rotate(); err != nil {
			return err
		}
		return l.append(e)
	}
	if err := cmp.Or(w.write(line), w.file.Close()); err != nil {
		return err
	}
	// Pruning waits until the current file holds the end of the chain.
	if w.size == 0 || time.Since(l.pruned) > pruneEvery {
		l.pruned, l.pruneErr = time.Now(), l.dir.prune(l.options)
	}
	return nil
}

// A writer is the current file, ready for one more line.
type writer struct {
	file *os.File
	size int64
	last record
}

func (d folder) openWriter() (w writer, err error) {
	f, err := os.OpenFile(d.current(), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return writer{}, err
	}
	defer func() {
		if err != nil {
			f.Close()
		}
	}()
	t, err := readTail(f)
	if err != nil {
		return writer{}, err
	}
	last, err := lastRecord(f, t.end)
	if err == nil && last.Seq == 0 {
		last, err = d.lastRotatedRecord()
	}
	if err != nil {
		return writer{}, err
	}
	switch {
	case t.unended:
		_, err = f.Write(newline)
		t.end++
	case t.end < t.size:
		err = os.Truncate(f.Name(), t.end) // by name: Windows cannot truncate a file opened to append
	}
	return writer{file: f, size: t.end, last: last}, err
}

func (w writer) write(line []byte) error {
	_, err := w.file.Write(line)
	if err != nil {
		_ = os.Truncate(w.file.Name(), w.size) // else the next writer finds a torn line
	}
	return err
}

func (d folder) lastRotatedRecord() (record, error) {
	numbers, err := d.rotations()
	if err != nil {
		return record{}, err
	}
	for _, n := range slices.Backward(numbers) {
		p, err := openPart(d.rotated(n))
		if err != nil {
			return record{}, err
		}
		last, err := lastRecord(p.file, p.size)
		p.file.Close()
		if err != nil || last.Seq > 0 {
			return last, err
		}
	}
	return record{}, nil
}

// maxText bounds each text of an event, as an agent chooses much of it.
const maxText = 16 << 10

// kept returns e as the sinks of this package keep it: with long texts clipped,
// and a list of references of its own. No reference is ever left out.
func (e Event) kept() Event {
	e.Session, e.Call, e.Tool = clip(e.Session), clip(e.Call), clip(e.Tool)
	e.Target, e.Detail = clip(e.Target), clip(e.Detail)
	e.Refs = slices.Clone(e.Refs)
	return e
}

// clip shortens s to at most maxText bytes, marker included.
func clip(s string) string {
	if len(s) <= maxText {
		return s
	}
	const roomForMarker = 40
	end := maxText - roomForMarker
	for back := 1; back < utf8.UTFMax && !utf8.RuneStart(s[end]); back++ {
		end--
	}
	return fmt.Sprintf("%s[%d more bytes]", s[:end], len(s)-end)
}
