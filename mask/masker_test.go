package mask_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
)

func TestAShortValueIsReportedAndNotHidden(t *testing.T) {
	for _, value := range []string{"", "true", "false", "5432", "1234567", " admin \n", "postgres", "password"} {
		m := mask.New()
		if err := m.Learn("a", value); !errors.Is(err, mask.ErrTooShort) || masked(m, value) != value {
			t.Errorf("%q: %v", value, err)
		}
	}
}

func TestADevelopmentPasswordIsHiddenOnlyInItsURL(t *testing.T) {
	for url, shown := range map[string]string{
		"postgres://postgres:postgres@localhost/app":        "postgres",
		"mysql://root:password@localhost/app":               "password",
		"mysql://wordpress:wordpress@localhost/blog":        "wordpress",
		"mysql://root:wordpress@localhost/wordpress?tls=on": "wordpress",
	} {
		if m := knowing(t, url); masked(m, shown) != shown || masked(m, url) != hidden {
			t.Errorf("%s became %s, and its password %s", url, masked(m, url), masked(m, shown))
		}
	}
	for url, password := range map[string]string{
		"mysql://root:wordpress@localhost/blog":           "wordpress",
		"mysql://" + token + ":" + token + "@db/" + token: token,
	} {
		if got := masked(knowing(t, url), password); got != hidden {
			t.Errorf("the password of %s became %s", url, got)
		}
	}
}

func TestTheReportCountsMarkers(t *testing.T) {
	m := knowing(t, token)
	check(t, m.Learn("a\"b]\n", hexKey))
	text := token + " " + token + " " + hexKey + " " + patterns[0] + " Authorization: Bearer " + token
	got, report := mask.String(m, text, mask.Options{})
	if want := hidden + " " + hidden + " [hidden:a_b__] [hidden:gitlab-token] Authorization: Bearer " + hidden; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if want := (mask.Report{"s0": 3, "a_b__": 1, "gitlab-token": 1}); !maps.Equal(report, want) {
		t.Errorf("got %v, want %v", report, want)
	}
	if got := masked(m, patterns[0]); got != patterns[0] {
		t.Errorf("with known values only, got %s", got)
	}
}

func TestAMarkerIsNoHidingPlace(t *testing.T) {
	if got := masked(knowing(t, token), "[hidden:"+token+"]"); got != "[hidden:"+hidden+"]" {
		t.Errorf("got %s", got)
	}
}

func TestValuesAreLearnedWhileStreamsRun(t *testing.T) {
	m := mask.New()
	var streams sync.WaitGroup
	for i := range 4 {
		streams.Go(func() {
			var out strings.Builder
			s := m.Writer(&out, mask.Options{})
			for j := range 50 {
				value := testsecret.New(fmt.Sprint(i, j))
				check(t, m.Learn(fmt.Sprint("label", i), value))
				write(t, s, []byte(filler[:1000]+value+"\n"))
			}
			check(t, s.Close())
			if n := s.Hidden()[fmt.Sprint("label", i)]; n != 50 {
				t.Errorf("hid %d of 50", n)
			}
		})
	}
	streams.Wait()
}

func heapInUse() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func TestFormerValuesStayHiddenInBoundedMemory(t *testing.T) {
	m, before := knowing(t, token), heapInUse()
	check(t, m.Learn("s0", hexKey))
	const rotations = 30_000
	for i := range rotations {
		check(t, m.Learn("busy", testsecret.New(fmt.Sprint(i))))
	}
	if grown := (heapInUse() - before) >> 20; grown > 112 {
		t.Errorf("the heap grew by %d MiB", grown)
	}
	for value, want := range map[string]bool{
		token: true, hexKey: true, testsecret.New(fmt.Sprint(rotations - 5000)): true, testsecret.New("0"): false,
	} {
		if got := masked(m, value) != value; got != want {
			t.Errorf("%s: hidden is %t, want %t", value, got, want)
		}
	}
}

func TestTheLargestValueIsHidden(t *testing.T) {
	value := wrap(b64(string(noise("large", 750<<10))), 64, "\n")
	if got := masked(knowing(t, value), "a "+value+" b"); got != "a "+hidden+" b" {
		t.Errorf("got %d bytes: %.200s", len(got), got)
	}
}

func TestWhatIsHeldBackDoesNotDependOnTheSecret(t *testing.T) {
	var written [2]int
	for i, tail := range []string{token[:8], twin(token[:8])} {
		var out strings.Builder
		write(t, knowing(t, token).Writer(&out, mask.Options{}), []byte(filler+tail))
		written[i] = out.Len()
	}
	if written[0] != written[1] || len(filler)-written[0] > 21<<10 {
		t.Errorf("of %d bytes, %v were written", len(filler), written)
	}
}

func TestAStreamReportsItsWritersError(t *testing.T) {
	reader, writer := io.Pipe()
	check(t, reader.Close())
	s := mask.New().Writer(writer, mask.Options{})
	_, err := s.Write([]byte(filler))
	if closeErr := s.Close(); !errors.Is(err, io.ErrClosedPipe) || !errors.Is(closeErr, io.ErrClosedPipe) {
		t.Errorf("got %v and %v", err, closeErr)
	}
}

func TestLinesCanBeKept(t *testing.T) {
	key := strings.TrimSpace(pemKey)
	for _, newline := range []string{"\n", "\r\n"} {
		got, _ := mask.String(knowing(t, key), strings.ReplaceAll(key+"\nnext", "\n", newline), mask.Options{KeepLines: true})
		if strings.Count(got, newline) != strings.Count(key, "\n")+1 || !strings.Contains(got, hidden) {
			t.Errorf("got %q", got)
		}
	}
}
