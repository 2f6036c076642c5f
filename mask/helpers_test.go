package mask_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"strings"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
)

// hidden stands for the first value given to knowing.
const hidden = "[hidden:s0]"

var (
	token   = testsecret.From("token", testsecret.Alnum, 52)
	hexKey  = testsecret.From("hex", testsecret.Hex, 40)
	awkward = punctuate(testsecret.From("awkward", testsecret.Alnum, 45), `'"/+&<>\ $=%é!#?@`)
	pemKey  = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE" + " KEY", Bytes: noise("pem", 301)}))
)

// punctuate puts a mark after every third character.
func punctuate(s, marks string) string {
	var out strings.Builder
	for i := range len(s) {
		out.WriteByte(s[i])
		if all := []rune(marks); i%3 == 2 {
			out.WriteRune(all[i/3%len(all)])
		}
	}
	return out.String()
}

func noise(seed string, n int) []byte {
	var all []byte
	for c := range 256 {
		all = append(all, byte(c))
	}
	return []byte(testsecret.From(seed, string(all), n))
}

type failer interface {
	Helper()
	Fatal(...any)
}

func check(t failer, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

func write(t failer, w io.Writer, p []byte) {
	_, err := w.Write(p)
	check(t, err)
}

func knowing(t failer, values ...string) *mask.Masker {
	t.Helper()
	m := mask.New()
	for i, value := range values {
		check(t, m.Learn(fmt.Sprint("s", i), value))
	}
	return m
}

// masked hides known values only, so that no pattern makes up for a miss.
func masked(m *mask.Masker, text string) string {
	text, _ = mask.String(m, text, mask.Options{KnownOnly: true})
	return text
}
