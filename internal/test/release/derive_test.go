package release

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"strings"
)

// derive returns a secret of the samples, so that none is committed. It can never
// change, and so shares nothing with internal/test/testsecret.
func derive(name string) []byte {
	sum := sha256.Sum256([]byte("tongs sample " + name))
	return sum[:]
}

func deriveText(name string, length int) string {
	return base32.StdEncoding.EncodeToString(derive(name))[:length]
}

func deriveToken(client string) string {
	name := sha256.Sum256([]byte(client))
	return "tongs_" + hex.EncodeToString(name[:8]) + deriveText("token", 26)
}

// storeKey spells a derived key in Bech32 (BIP 173), as age cannot make an identity from bytes.
func storeKey() string {
	const prefix, alphabet = "age-secret-key-", "qpzry9x8gf2tvdw0s3jn54khce6mua7l"
	text := base32.NewEncoding(alphabet).WithPadding(base32.NoPadding).EncodeToString(derive("key"))
	var high, low []int
	for _, c := range prefix {
		high, low = append(high, int(c>>5)), append(low, int(c&31))
	}
	values := append(append(high, 0), low...)
	for _, c := range text + "qqqqqq" { // q is zero, in the checksum's place
		values = append(values, strings.IndexRune(alphabet, c))
	}
	sum := 1
	for _, v := range values {
		top := sum >> 25
		sum = (sum&0x1ffffff)<<5 ^ v
		for i, generator := range []int{0x3b6a57b2, 0x26508e6d, 0x1ea119fa, 0x3d4233dd, 0x2a1462b3} {
			sum ^= (top >> i & 1) * generator
		}
	}
	var checksum [6]byte
	for i := range checksum {
		checksum[i] = alphabet[(sum^1)>>(5*(5-i))&31]
	}
	return strings.ToUpper(prefix + "1" + text + string(checksum[:]))
}
