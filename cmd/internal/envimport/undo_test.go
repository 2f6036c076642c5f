package envimport

import (
	"testing"

	"github.com/tongs/tongs/internal/dotenv"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
)

func TestUndoGivesTheFileBack(t *testing.T) {
	for _, text := range []string{
		"\ufeff# Shop\r\nexport TOKEN = <key> # live\r\nPORT=80",
		"TOKEN='<key>\r\n<other>'\r\nTOKEN=`<key>`\r\n",
		`TOKEN="<key>\n<other>"`,
		"TOKEN=\"<key>\n<other>\\n\\$\"",
		"PASSWORD=<key>$#'\nMINE={{local://mine}}",
	} {
		r := newRig(t)
		f := r.rewritten(".env", text)
		r.must(r.undo(f))
		r.holds(f, text)
	}
}

func TestUndoRevealsOnlyImportedSecrets(t *testing.T) {
	r := newRig(t)
	r.must(r.store.Store(t.Context(), ref.MustParse("local://team/db/url"), resolver.NewSecret(other)))
	r.rewritten(".env", "TOKEN=<key>")
	const text = "BOTH={{local://shop/.env/TOKEN}}:{{local://team/db/url}}"
	r.fails(r.undo(r.save(".env.local", text)), "no import has stored local://shop/.env/TOKEN for this file")
	r.save(".env", text)
	family, err := Open(r.records, r.dir, "")
	r.must(err)
	r.must(r.undo(family))
	r.holds(family, "BOTH=<key>:{{local://team/db/url}}")
	r.holds(r.open(".env.local"), text)
	r.fails(r.undo(family), "nothing to undo")
}

func TestUndoSpellsAReplacedValueForTheLoader(t *testing.T) {
	for loader, want := range map[dotenv.Loader]string{dotenv.Dotenv: "'a$b #'", dotenv.Next: `'a\$b #'`, dotenv.Shell: "'a$b #'"} {
		r := newRig(t)
		r.loader = loader
		f := r.rewritten(".env", "TOKEN=<key>")
		at := ref.MustParse("local://shop/.env/TOKEN")
		r.must(r.store.Store(t.Context(), at, resolver.NewSecret("\xff")))
		r.fails(r.undo(f), "not text")
		r.must(r.store.Delete(t.Context(), at))
		r.fails(r.undo(f), "line 1")
		r.must(r.store.Store(t.Context(), at, resolver.NewSecret("a$b #")))
		r.must(r.undo(f))
		r.holds(f, "TOKEN="+want)
	}
}
