package audit

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
)

// The sample is never regenerated: it stands for the logs that users already have.
func TestFormat1Sample(t *testing.T) {
	d := folder(t.TempDir())
	check(t, os.CopyFS(string(d), os.DirFS("testdata/format-1")))
	want := Summary{Events: 5, Files: 2, Head: "5e565d5bf0b6664b9999870f73b59b31b8034fcf69a5123f806cf89ff537b81d"}
	if got := wantIntact(t, d, events(1, 5)); got != want {
		t.Errorf("Verify = %+v, want %+v", got, want)
	}
	recordAll(t, open(t, string(d), Options{}), event(6))
	wantIntact(t, d, events(1, 6))
}

func TestWritesFormat1(t *testing.T) {
	_, d := filled(t, Options{MaxFileSize: threeLines}, 5)
	for _, name := range []string{"access-000001.jsonl", "access.jsonl"} {
		got, want := load(t, filepath.Join(string(d), name)), load(t, "testdata/format-1/"+name)
		if !bytes.Equal(got, want) || !bytes.Contains(got, []byte("GET /a?b&c=<é>")) {
			t.Errorf("%s holds\n%s\nwant\n%s", name, got, want)
		}
	}
}

func TestAnyEventsSurviveRotationAndCrashes(t *testing.T) {
	proptest.Check(t, func(r *rapid.T) {
		d, o := folder(t.TempDir()), Options{MaxFileSize: rapid.Int64Range(1, 4000).Draw(r, "size"), MaxFiles: 100}
		logs := []*Log{open(r, string(d), o), open(r, string(d), o)}
		var want []Event
		for n := range rapid.IntRange(0, 6).Draw(r, "events") {
			e := event(n)
			e.Target = rapid.String().Draw(r, "target") + "\n" + `","hash":""}`
			e.Refs = rapid.SliceOfN(rapid.String(), 0, 3).Draw(r, "refs")
			e.Masked = rapid.Bool().Draw(r, "masked")
			recordAll(r, logs[rapid.IntRange(0, 1).Draw(r, "writer")], e)
			want = append(want, e)
			if rapid.Bool().Draw(r, "crash") {
				save(r, d.current(), load(r, d.current()), []byte(`{"v":1,"se`))
			}
		}
		wantIntact(r, d, want)
	})
}

func TestTornAtEveryOffset(t *testing.T) {
	l, d := filled(t, Options{}, 2)
	whole := load(t, d.current())
	for size := bytes.IndexByte(whole, '\n') - 2; size <= len(whole); size++ {
		save(t, d.current(), whole[:size])
		// A line that lacks only its newline is whole.
		want := events(1, bytes.Count(whole[:min(size+1, len(whole))], newline))
		wantIntact(t, d, want)
		recordAll(t, l, event(9))
		wantIntact(t, d, append(want, event(9)))
	}
}

func TestCrashDuringRotation(t *testing.T) {
	for name, left := range map[string][]byte{
		"no new file": nil, "empty file": {}, "torn first line": []byte(`{"v":1,"seq":4`), "zeros": make([]byte, 5000),
	} {
		t.Run(name, func(t *testing.T) {
			_, d := filled(t, Options{}, 3)
			check(t, d.rotate())
			if left != nil {
				save(t, d.current(), left)
			}
			wantIntact(t, d, events(1, 3))
			recordAll(t, open(t, string(d), Options{}), event(4))
			wantIntact(t, d, events(1, 4))
		})
	}
}

func TestRotationAndRetention(t *testing.T) {
	for _, c := range []struct{ maxFiles, files, oldest int }{{100, 12, 1}, {0, 10, 7}, {2, 2, 31}, {1, 1, 34}} {
		_, d := filled(t, Options{MaxFileSize: threeLines, MaxFiles: c.maxFiles}, 35)
		if s := wantIntact(t, d, events(c.oldest, 35)); s.Files != c.files {
			t.Errorf("MaxFiles %d leaves %d files, want %d", c.maxFiles, s.Files, c.files)
		}
		if last := loadLines(t, d.current())[1]; !bytes.Contains(last, []byte(`"seq":35,`)) {
			t.Errorf("MaxFiles %d: the chain started again: %s", c.maxFiles, last)
		}
	}
}

func TestMaxAgeLeavesNoGapAndOthersFiles(t *testing.T) {
	_, d := filled(t, Options{MaxFileSize: threeLines}, 10)
	copied := d.rotated(1) + ".gz"
	save(t, copied, []byte("a person's copy"))
	old := time.Now().Add(-48 * time.Hour)
	for _, path := range []string{d.rotated(1), d.rotated(3), d.current(), copied} {
		check(t, os.Chtimes(path, old, old))
	}
	recordAll(t, open(t, string(d), Options{MaxAge: 24 * time.Hour}), event(11))
	wantIntact(t, d, events(4, 11))
	if got := string(load(t, copied)); got != "a person's copy" {
		t.Errorf("the copy holds %q", got)
	}
}

func TestDeletedWhileOpen(t *testing.T) {
	l, d := filled(t, Options{MaxFileSize: threeLines}, 4)
	check(t, os.Remove(d.current()))
	recordAll(t, l, event(5))
	wantIntact(t, d, append(events(1, 3), event(5)))

	check(t, os.RemoveAll(string(d)))
	recordAll(t, l, event(6))
	wantIntact(t, d, events(6, 6))
}

func TestUnwritableLogFailsUntilMended(t *testing.T) {
	l, d := filled(t, Options{}, 1)
	for _, block := range []func() error{
		func() error { return os.WriteFile(string(d), nil, 0o600) },
		func() error { return os.MkdirAll(d.current(), 0o700) },
	} {
		check(t, os.RemoveAll(string(d)))
		check(t, block())
		_, openErr := Open(string(d), Options{})
		for _, err := range []error{openErr, l.Record(event(2))} {
			if err == nil || !strings.Contains(err.Error(), string(d)) {
				t.Errorf("got %v, want an error that names the folder", err)
			}
		}
	}
	check(t, os.RemoveAll(string(d)))
	recordAll(t, l, event(3))
	wantIntact(t, d, events(3, 3))
}

func TestOpenRefusesBadArguments(t *testing.T) {
	for _, o := range []Options{{MaxFileSize: -1}, {MaxFiles: -1}, {MaxAge: -1}} {
		if _, err := Open(t.TempDir(), o); err == nil {
			t.Errorf("Open accepts %+v", o)
		}
	}
	if _, err := Open("", Options{}); err == nil {
		t.Error("Open accepts an empty path")
	}
}

func TestClose(t *testing.T) {
	l, d := filled(t, Options{}, 1)
	check(t, l.Close())
	check(t, l.Close())
	if err := l.Record(event(2)); !errors.Is(err, os.ErrClosed) {
		t.Errorf("Record after Close = %v", err)
	}
	wantIntact(t, d, events(1, 1))
}

func TestLongTextIsClipped(t *testing.T) {
	l, d := filled(t, Options{}, 0)
	ring := NewRing(2)
	e := event(1)
	e.Target = strings.Repeat("€", 1<<20)
	escaped := strings.Repeat("\x00", 1<<20) // six bytes each in JSON
	e.Session, e.Call, e.Tool, e.Detail = escaped, escaped, escaped, escaped
	recordAll(t, NewBus(l, ring), e, event(2))
	wantIntact(t, d, ring.Events())
	got := ring.Events()[0].Target
	if want := strings.Repeat("€", 5448) + "[3129384 more bytes]"; got != want || !utf8.ValidString(got) {
		t.Errorf("target has %d bytes and ends %q", len(got), got[len(got)-30:])
	}
}

func TestReferencesAreNeverDropped(t *testing.T) {
	l, d := filled(t, Options{}, 1)
	e := event(2)
	e.Refs = slices.Repeat(e.Refs, 100_000)
	if err := l.Record(e); err == nil || !strings.Contains(err.Error(), "100000 references") {
		t.Errorf("Record = %v", err)
	}
	e.Refs = e.Refs[:50_000]
	recordAll(t, l, e, event(3))
	wantIntact(t, d, []Event{event(1), e, event(3)})
}

func TestNewerFormat(t *testing.T) {
	for _, newer := range []string{`{"v":2}`, `{"seq":"a","time":1,"v":2}`} {
		l, d := filled(t, Options{}, 1)
		before := append(load(t, d.current()), newer+"\n"...)
		save(t, d.current(), before)
		_, openErr := Open(string(d), Options{})
		_, verifyErr := Verify(string(d))
		for _, err := range []error{openErr, verifyErr, l.Record(event(2))} {
			if err == nil || errors.Is(err, ErrBroken) || !strings.Contains(err.Error(), "format 2, and needs a newer Tongs") {
				t.Errorf("%s: got %v", newer, err)
			}
		}
		if !bytes.Equal(load(t, d.current()), before) {
			t.Error("the file was changed")
		}
	}
}

// The second case shows what waiting for the disk on each event would cost.
func BenchmarkRecord(b *testing.B) {
	for _, name := range []string{"as-shipped", "with-fsync"} {
		b.Run(name, func(b *testing.B) {
			l, e := open(b, b.TempDir(), Options{}), event(1)
			b.ReportAllocs()
			for b.Loop() {
				check(b, l.Record(e))
				if name == "with-fsync" {
					check(b, l.dir.sync())
				}
			}
		})
	}
}
