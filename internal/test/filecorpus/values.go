package filecorpus

import (
	"encoding/base64"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/tongs/tongs/internal/test/testsecret"
)

var (
	seasons   = strings.Fields("Spring Summer Autumn Winter January October")
	names     = strings.Fields("Arsenal Bailey Chicago Dragon Falcon Jessica Monkey Phoenix Sunshine Welcome")
	nouns     = strings.Fields("anchor badger candle copper fossil garden lantern maple otter pepper river saddle velvet walnut")
	syllables = strings.Fields("bam bor dle fen gri kas lo mun nix pol ru snor tav wib zu")
	marks     = strings.Fields("! @ _ *")
	leet      = strings.NewReplacer("a", "4", "e", "3", "o", "0", "i", "1")
)

// makeUp returns a value of the kind that a marker names. Any of them can stand
// between quotes, in any format, without escaping.
func makeUp(kind, seed string) string {
	h := fnv.New64a()
	h.Write([]byte(seed))
	random := rand.New(rand.NewPCG(h.Sum64(), 1))
	pick := func(list []string) string { return list[random.IntN(len(list))] }

	name, size, _ := strings.Cut(kind, ":")
	n, _ := strconv.Atoi(size)
	switch {
	case kind == "weak":
		return pick([]string{
			pick(seasons) + strconv.Itoa(2015+random.IntN(15)) + pick(marks),
			pick(names) + pick(marks) + strconv.Itoa(100+random.IntN(900)),
			pick(names) + strconv.Itoa(10+random.IntN(90)) + "!",
			pick(nouns) + strconv.Itoa(1970+random.IntN(50)),
			leet.Replace(pick(names)) + pick(marks) + strconv.Itoa(random.IntN(100)),
		})
	case kind == "word":
		return pick(syllables) + pick(syllables) + pick(nouns)
	case kind == "phrase":
		return strings.Join([]string{pick(nouns), pick(nouns), pick(nouns), pick(nouns)}, " ")
	case kind == "punct":
		const punctuation = "-_.+=@%^~"
		return testsecret.From(seed, testsecret.Alnum, 3) + testsecret.From(seed+"1", punctuation, 1) +
			testsecret.From(seed+"2", testsecret.Alnum+punctuation, 14) + testsecret.From(seed+"3", testsecret.Alnum, 2)
	case kind == "uuid":
		x := testsecret.From(seed, testsecret.Hex, 30)
		return fmt.Sprintf("%s-%s-4%s-a%s-%s", x[:8], x[8:12], x[12:15], x[15:18], x[18:])
	case name == "alnum" && n > 0:
		return testsecret.From(seed, testsecret.Alnum, n)
	case name == "hex" && n > 0:
		return testsecret.From(seed, testsecret.Hex, n)
	case name == "b64" && n > 0 && n%4 == 0:
		raw := make([]byte, n/4*3-1)
		for i := range raw {
			raw[i] = byte(random.UintN(256))
		}
		return base64.StdEncoding.EncodeToString(raw)
	}
	panic(fmt.Sprintf("filecorpus: unknown marker %q for %s; the package comment lists the kinds", kind, seed))
}
