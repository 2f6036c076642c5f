package console

import (
	"errors"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tongs/tongs/cmd/internal/agent"
)

func TestReadLine(t *testing.T) {
	const begin, end = "\x1b[200~", "\x1b[201~"
	screen, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	long := strings.Repeat("a", 3*maxLine)
	for _, c := range []struct {
		chunks []string
		want   string
		err    error
	}{
		{[]string{"ac\x1b[Db\r"}, "abc", nil},
		{[]string{"ac\x1b", "[", "Db\r"}, "abc", nil},
		{[]string{"see " + begin + "a\r\nb\x03\t" + end + "!\r"}, "see a\nb\x03\t!", nil},
		{[]string{"\x1b[2", "00~", long, "\x1b[20", "1~\r"}, long, nil},
		{[]string{long + "\r"}, "", errLongLine},
		{[]string{begin, strings.Repeat("a", 2*agent.MaxPrompt), end}, "", agent.ErrLongPrompt},
		{[]string{"a\x03"}, "", errCancelled},
		{[]string{begin + "a", "\x03"}, "", errCancelled},
	} {
		keys := make(chan []byte, len(c.chunks))
		for _, chunk := range c.chunks {
			keys <- []byte(chunk)
		}
		close(keys)
		if got, err := keyboard(keys).readLine(t.Context(), screen, "> ", nil); got.text != c.want || !errors.Is(err, c.err) {
			t.Errorf("%.40q: got %.40q, %v", c.chunks, got.text, err)
		}
	}
}

func TestSettleOutlastsSomeoneWhoIsStillTyping(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const presses, pause = 10, quiet - time.Millisecond
		keys, began := make(chan []byte), time.Now()
		go func() {
			for range presses {
				time.Sleep(pause)
				keys <- []byte("o\r")
			}
		}()
		if err := keyboard(keys).settle(t.Context()); err != nil || time.Since(began) != presses*pause+quiet {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}
