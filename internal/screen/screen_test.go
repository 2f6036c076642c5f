package screen

import (
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
)

func TestLine(t *testing.T) {
	const want = `it's é \x1b[2J\r\n\u009b\u202e` + "\ufffd"
	if got := Line("it's é \x1b[2J\r\n\u009b\u202e\x9b"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOutputIsPrintableAndJSONKeepsItsMeaning(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text") + "\x7f\u009b\U000e0001"
		encoded, _ := json.Marshal(text)
		shown, decoded := JSON(string(encoded)), ""
		if err := json.Unmarshal([]byte(shown), &decoded); err != nil || decoded != text {
			t.Fatalf("%s means %q, %v", shown, decoded, err)
		}
		if strings.ContainsFunc(shown+Line(text), func(c rune) bool { return !unicode.IsPrint(c) }) {
			t.Fatalf("unprintable: %q, %q", shown, Line(text))
		}
	})
}

func TestPipeGetsALineWithoutWaitingForTheEnd(t *testing.T) {
	secret, sanitizer := testsecret.New("screen"), mask.New()
	if err := sanitizer.Learn("key", secret); err != nil {
		t.Fatal(err)
	}
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	defer w.Close()
	defer time.AfterFunc(10*time.Second, func() { w.Close() }).Stop()
	if _, err := io.WriteString(Masked(sanitizer, w, mask.Options{}), secret+" ok\n"); err != nil {
		t.Fatal(err)
	}
	const want = "[hidden:key] ok\n"
	if got, err := io.ReadAll(io.LimitReader(r, int64(len(want)))); string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
}
