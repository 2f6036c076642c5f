package mask_test

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testcorpus"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
)

func secrets(n int) (values []string) {
	for i := range n {
		values = append(values, testsecret.New(fmt.Sprint("secret", i)))
	}
	return values
}

func BenchmarkStream(b *testing.B) {
	log, issues := testcorpus.Log(4<<20), testcorpus.Issues(4<<20)
	var dense []byte // a secret on every line
	for i, line := range bytes.Split(log, []byte("\n")) {
		dense = fmt.Appendf(dense, "%s %s\n", line, secrets(i%3 + 1)[i%3])
	}
	for _, c := range []struct {
		name           string
		text           []byte
		secrets, write int
	}{
		{"log/100", log, 100, 32 << 10},
		{"log/1000", log, 1000, 32 << 10},
		{"log/100/128B-writes", log, 100, 128},
		{"json/100", issues, 100, 32 << 10},
		{"dense/100", dense, 100, 32 << 10},
	} {
		b.Run(c.name+"/tongs", func(b *testing.B) {
			m := knowing(b, secrets(c.secrets)...)
			b.SetBytes(int64(len(c.text)))
			for b.Loop() {
				s := m.Writer(io.Discard, mask.Options{})
				for chunk := range slices.Chunk(c.text, c.write) {
					write(b, s, chunk)
				}
				check(b, s.Close())
			}
		})
		// The baseline hides the raw values only, and misses those that a write splits.
		b.Run(c.name+"/replacer", func(b *testing.B) {
			var pairs []string
			for _, value := range secrets(c.secrets) {
				pairs = append(pairs, value, hidden)
			}
			replacer, text := strings.NewReplacer(pairs...), string(c.text)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				for at := 0; at < len(text); at += c.write {
					_, err := replacer.WriteString(io.Discard, text[at:min(at+c.write, len(text))])
					check(b, err)
				}
			}
		})
	}
}

func BenchmarkShortString(b *testing.B) {
	m := knowing(b, secrets(100)...)
	for b.Loop() {
		mask.String(m, "application/json; charset=utf-8", mask.Options{})
	}
}

func BenchmarkLearn(b *testing.B) {
	b.Run("1000 tokens", func(b *testing.B) {
		values := secrets(1000)
		for b.Loop() {
			knowing(b, values...)
		}
	})
	b.Run("1 MiB", func(b *testing.B) {
		value := testsecret.From("large", testsecret.Alnum, 1<<20)
		for b.Loop() {
			knowing(b, value)
		}
	})
}
