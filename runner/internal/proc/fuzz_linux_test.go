package proc

import "testing"

// A program chooses its own name, and must not pass for another's child by it.
func FuzzParseStat(f *testing.F) {
	f.Add("x) Z 1 1 1 (\n")
	f.Fuzz(func(t *testing.T, name string) {
		parseStat(7, []byte(name))
		got, ok := parseStat(7, []byte("7 ("+name+") S 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23"))
		if !ok || got != (process{pid: 7, parent: 4, group: 5, session: 6, start: 22}) {
			t.Errorf("got %+v, %t", got, ok)
		}
	})
}
