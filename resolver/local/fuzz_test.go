package local

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/resolver"
)

// A store gets any bytes in the place of some, and a checksum to match. It then gives
// the value that it held, or an error that quotes nothing.
func FuzzStore(f *testing.F) {
	identity, _ := parseKey([]byte(seededKey("fuzz")))
	k, value := &key{identity, File}, testsecret.New("fuzz")+"\xff\x00"
	sealed, err := seal(secrets{"a": {Value: resolver.NewSecret(value)}}, k)
	if err != nil {
		f.Fatal(err)
	}
	intact := bytes.SplitN(sealed, []byte(" "), 4)[3]
	f.Add("tongs-store 1", uint16(0), uint16(0), "")
	f.Add("tongs-store 2", uint16(0), uint16(4), "auto")
	f.Add("tongs-store 1", uint16(0), uint16(4), "Keyring")
	f.Add("tongs-store 1", uint16(60), uint16(0), "-> x\n\n")
	f.Add("tongs-store 1", uint16(len(intact)-1), uint16(1), "")
	newer := regexp.MustCompile(`^it has format \d+, and needs a newer Tongs$`)
	keyID := regexp.MustCompile(`^[[:xdigit:]]{32}$`)
	f.Fuzz(func(t *testing.T, start string, at, drop uint16, put string) {
		from := min(int(at), len(intact))
		rest := fmt.Appendf(nil, "%s%s%s", intact[:from], put, intact[min(from+int(drop), len(intact)):])
		e, err := parseEnvelope(fmt.Appendf(nil, "%s %s %s", start, digest(rest), rest))
		if err != nil {
			if !errors.Is(err, errDamaged) && !newer.MatchString(err.Error()) {
				t.Fatal(err)
			}
			return
		}
		if !keyID.MatchString(e.keyID) || e.storage != File && e.storage != Keyring {
			t.Fatalf("its key is %q in %v", e.keyID, e.storage)
		}
		switch all, err := e.decrypt(k); {
		case err == nil && (len(all) != 1 || all["a"].Value.Reveal() != value):
			t.Fatal("it opens with other values")
		case err != nil && (!errors.Is(err, errDamaged) || bytes.Equal(rest, intact)):
			t.Fatal(err)
		}
	})
}
