package firewall_test

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/firewall"
	"github.com/tongs/tongs/internal/test/proptest"
	"github.com/tongs/tongs/mask"
)

func TestPages(t *testing.T) {
	r := newRig(t, firewall.Config{MaxOutput: 10})
	r.write("a.txt", "one\ntwo\nthree\néééééééé\nend")
	type page = firewall.Page
	for req, want := range map[firewall.Request]page{
		{}:                               {Content: "one\ntwo\n", Truncated: true, NextOffset: 3},
		{Offset: 1, Limit: 1}:            {Content: "one\n", Truncated: true, NextOffset: 2},
		{Offset: 2, Limit: 2}:            {Content: "two\nthree\n", Truncated: true, NextOffset: 4},
		{Offset: 4}:                      {Content: "ééééé", Truncated: true, NextOffset: 4, NextColumn: 6},
		{Offset: 4, Column: 6}:           {Content: "ééé\nend"},
		{Offset: 4, Column: math.MaxInt}: {Content: "\nend"},
		{Offset: 5, Limit: math.MaxInt}:  {Content: "end"},
		{Offset: math.MaxInt}:            {},
	} {
		req.Path, want.TotalLines = "a.txt", 5
		if got, err := r.Read(t.Context(), req); got != want || err != nil {
			t.Errorf("%+v: %+v, %v; want %+v", req, got, err, want)
		}
	}
}

func TestPagesAddUpToTheRedactedFile(t *testing.T) {
	r := newRig(t, firewall.Config{})
	shown := map[string]string{
		" " + known + " ":     " [hidden:local://key] ",
		armour("PRIVATE KEY"): "-----BEGIN " + "PRIVATE KEY-----\n[hidden:private-key]\n\n\n-----END PRIVATE KEY-----\n",
	}
	pieces := rapid.SampledFrom([]string{"word ", "é", "🙂", "\n", "\r\n", "[", " " + known + " ", armour("PRIVATE KEY")})
	proptest.Check(t, func(rt *rapid.T) {
		var content, want, got strings.Builder
		secrets := 0
		for _, piece := range rapid.SliceOfN(pieces, 0, 20).Draw(rt, "pieces") {
			content.WriteString(piece)
			if hidden, ok := shown[piece]; ok {
				piece = hidden + "and so on "
				content.WriteString("and so on ")
				secrets++
			}
			want.WriteString(piece)
		}
		r.write("a.txt", content.String())
		size := rapid.IntRange(24, 200).Draw(rt, "size")
		guard, err := firewall.New(r.masker, firewall.Config{Workspace: r.dir, MaxOutput: size})
		must(t, err)
		req := firewall.Request{Path: "a.txt", Limit: rapid.IntRange(0, 3).Draw(rt, "limit")}
		for more := true; more; {
			page, err := guard.Read(t.Context(), req)
			if err != nil || len(page.Content) > size || !utf8.ValidString(page.Content) || page.Truncated && page.Content == "" {
				rt.Fatalf("%+v: %+v, %v", req, page, err)
			}
			got.WriteString(page.Content)
			secrets -= page.Redactions
			more, req.Offset, req.Column = page.Truncated, page.NextOffset, page.NextColumn
		}
		if got.String() != want.String() || secrets != 0 {
			rt.Fatalf("got %q, want %q; %d secrets not counted", &got, &want, secrets)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	dir, text := b.TempDir(), strings.Repeat("level=info msg=\"request served\" status=200\n", 200_000)
	guard, err := firewall.New(mask.New(), firewall.Config{Workspace: dir})
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "app.log"), []byte(text), 0o600)); err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if _, err := guard.Read(b.Context(), firewall.Request{Path: "app.log"}); err != nil {
			b.Fatal(err)
		}
	}
}
