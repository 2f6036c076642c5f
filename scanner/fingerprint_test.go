package scanner

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
	"github.com/tongs/tongs/internal/test/testsecret"
)

func passwordFinding(t fataler, value string) Finding {
	found, _ := scanText(t, Options{}, "prod.env", "DB_PASSWORD="+value+" # a remark\n")
	if len(found) != 1 {
		t.Fatal(len(found), "findings for", value)
	}
	return found[0]
}

func TestWeakValuesLeaveNoTrace(t *testing.T) {
	want := passwordFinding(t, "Autumn"+"2031!")
	equal(t, want.Preview, "DB_PASSWORD=********")
	proptest.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`(Summer|Dragon|Monkey|Winter){1,4}[1-9]{2,4}!?`).Draw(t, "value")
		if got := passwordFinding(t, value); got.Fingerprint != want.Fingerprint || got.Preview != want.Preview {
			t.Fatalf("%+v, want %+v", got, want)
		}
	})
}

func TestGuessable(t *testing.T) {
	for _, value := range []string{
		"correct-horse-battery-staple", "C0rr3ctH0rs3B4tt3rySt4pl3", "qwertyuiopasdfghjklzxcvbnm",
		"abcdefghijklmnopqrstuvwxyz012345", "1qaz2wsx3edc4rfv5tgb6yhn", "x7Kqx7Kqx7Kqx7Kqx7Kqx7Kq",
		"09876543210987654321", "MyCompanyProduction2031", testsecret.New("short")[:19],
	} {
		for _, spelled := range []string{value, base64.StdEncoding.EncodeToString([]byte(value)), hex.EncodeToString([]byte(value))} {
			if unguessable(spelled, surprisesOfSecret) {
				t.Errorf("%s, spelled %s, counts as random", value, spelled)
			}
		}
	}
}

func TestRandomValuesCount(t *testing.T) {
	const tries = 1000
	for name, random := range map[string]func(seed string) bool{
		"letters": func(seed string) bool { return unguessable(testsecret.New(seed), surprisesOfSecret) },
		"hex": func(seed string) bool {
			return unguessable(testsecret.From(seed, testsecret.Hex, 32), surprisesOfSecret)
		},
		"token": func(seed string) bool { return unguessable(newToken(seed), surprisesOfToken) },
	} {
		missed := 0
		for i := range tries {
			if !random(fmt.Sprint(i)) {
				missed++
			}
		}
		if t.Log(name, missed); missed > tries/50 {
			t.Errorf("%s: %d of %d count as guessable", name, missed, tries)
		}
	}
}

func TestFingerprint(t *testing.T) {
	first := func(name, text string) Finding {
		found, _ := scanText(t, Options{}, name, text)
		return found[0]
	}
	f := first("a", token)
	equal(t, f.Preview, "glpat-********")
	equal(t, first("a", "\n\n  "+token).Fingerprint, f.Fingerprint)
	if first("b", token).Fingerprint == f.Fingerprint || first("a", newToken("new")).Fingerprint == f.Fingerprint {
		t.Error("another file or another token has the same fingerprint")
	}
	// Baselines depend on this: a change needs a new version.
	equal(t, new(fingerprints).next("a", "rule", "name", "", []byte("weak")), "v1:ff9366ea81eeb8867a219cea")
}

func TestASecretAsNameIsNotShown(t *testing.T) {
	for name, want := range map[string]string{"db.password": "db.password", token: "", testsecret.New("name") + "_token": ""} {
		equal(t, New(Options{}).publicName(name), want)
	}
}
