package filecorpus

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/tongs/tongs/internal/test/testsecret"
)

// vendorToken returns a value that its format alone gives away, if kind names one.
func vendorToken(kind, seed string) (value string, ok bool) {
	alnum := func(part string, n int) string { return testsecret.From(seed+part, testsecret.Alnum, n) }
	digits := func(part string, n int) string { return testsecret.From(seed+part, "123456789", n) }

	switch kind {
	case "github":
		body := alnum("", 30)
		return "ghp_" + body + checksum(body), true
	case "gitlab":
		return "glpat-" + alnum("", 20), true
	case "slack":
		return "xoxb-" + digits("team", 13) + "-" + digits("bot", 13) + "-" + alnum("", 24), true
	case "stripe":
		return "sk_live_51" + alnum("", 97), true
	case "sendgrid":
		return "SG." + alnum("id", 22) + "." + alnum("", 43), true
	case "google":
		return "AIzaSy" + alnum("", 33), true
	case "jwt":
		return jwt(alnum("subject", 12), alnum("", 32)), true
	case "pem":
		return privateKey(seed), true
	case "pem-escaped":
		return strings.ReplaceAll(privateKey(seed)+"\n", "\n", `\n`), true
	}
	return "", false
}

// checksum is a GitHub token's last six characters: its body's CRC32 in base 62.
// A scanner may drop a token whose checksum is wrong.
func checksum(body string) string {
	const base62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	var out [6]byte
	sum := crc32.ChecksumIEEE([]byte(body))
	for i := len(out) - 1; i >= 0; i-- {
		out[i] = base62[sum%62]
		sum /= 62
	}
	return string(out[:])
}

func jwt(subject, key string) string {
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg":"HS256","typ":"JWT"}`)) + "." +
		encode(fmt.Appendf(nil, `{"sub":%q,"role":"service","iat":1717236000,"exp":4102444800}`, subject))
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(signed))
	return signed + "." + encode(mac.Sum(nil))
}

// privateKey returns a P-256 key that parses, without a final newline.
func privateKey(seed string) string {
	scalar := sha256.Sum256([]byte(seed))
	scalar[0] &= 0x7f // below the curve's order
	key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar[:])
	if err != nil {
		panic(err)
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		panic(err)
	}
	return strings.TrimSpace(string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})))
}
