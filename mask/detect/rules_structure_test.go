package detect

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"strconv"
	"strings"
	"testing"
)

func armour(edge, kind string) string { return "-----" + edge + " " + kind + "-----" }

// withBase64 encodes what stands between ‹ and ›.
func withBase64(encoding *base64.Encoding) func(string) string {
	return func(s string) string {
		for {
			before, rest, ok := strings.Cut(s, "‹")
			if !ok {
				return s
			}
			plain, after, _ := strings.Cut(rest, "›")
			s = before + encoding.EncodeToString([]byte(plain)) + after
		}
	}
}

func TestStructureRules(t *testing.T) {
	const key, body = "PRIVATE" + " KEY", "{alnum:64}\n{b64:64}\n{alnum:22}=="
	checkSamples(t, structureRules, []sample{
		{rule: "private-key", source: "RFC 7468; RFC 9580 section 6.2",
			shapes: []string{
				armour("BEGIN", key) + "\n«" + body + "»\n" + armour("END", key),
				armour("BEGIN", "RSA "+key) + "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,{HEX:32}\n\n«" + body + "»\n" + armour("END", "RSA "+key),
				armour("BEGIN", "PGP "+key+" BLOCK") + "\n\n«" + body + "\n={alnum:4}»\n" + armour("END", "PGP "+key+" BLOCK"),
				armour("BEGIN", key) + `\n«{alnum:9}\/{alnum:9}\u002B{alnum:40}\n{alnum:5}\/{alnum:3}»\n` + armour("END", key),
				armour("BEGIN", key) + "\n«{alnum:32}\n{alnum:32}\n{alnum:4}»\n" + armour("END", key),
				armour("BEGIN", "OPENSSH "+key) + "\n«{alnum:70}\n{alnum:70}» …",
			},
			misses: []string{
				armour("BEGIN", "PUBLIC KEY") + "\n" + body + "\n" + armour("END", "PUBLIC KEY"),
				armour("BEGIN", key) + "\n...\n" + armour("END", key),
				`{"header":"` + armour("BEGIN", key) + `","commit":"{hex:40}"}`,
				armour("END", key) + "\n" + armour("BEGIN", "CERTIFICATE") + "\n" + body,
			}},
		{rule: "private-key-base64", source: "RFC 7468, in base64 as Kubernetes keeps it", finish: withBase64(base64.StdEncoding),
			shapes: []string{"‹" + armour("BEGIN", "EC "+key) + "\n" + body + "›"},
			misses: []string{base64.StdEncoding.EncodeToString([]byte(armour("BEGIN", "CERTIFICATE")+"\nMIID")) + "{b64:200}"}},
		{rule: "putty-private-key", source: "PuTTY manual, appendix C",
			shapes: []string{"Private-Lines: 2\r\n«{b64:64}\r\n{b64:12}»\r\nPrivate-MAC: {hex:64}"},
			misses: []string{"Public-Lines: 2\n{b64:64}\nPrivate-Lines: N"}},
		{rule: "jwt", source: "RFC 7519; RFC 7516", finish: withBase64(base64.RawURLEncoding),
			shapes: []string{
				`‹{"alg":"HS256","typ":"JWT"}›.‹{"sub":"{digit:9}"}›.{url:43}`,
				`‹{"alg":"dir","enc":"A256GCM"}›..{url:16}.{url:80}.{url:22}`,
			},
			// A signed page cursor has no algorithm.
			misses: []string{"eyJwYWdlIjoyLCJzIjoxfQ.eyJ{url:20}.{url:43}", "eyJ{url:60}"}},
		{rule: "url-password", source: "RFC 3986 section 3.2.1",
			shapes: []string{"postgres://app:«{alnum:12}»@db:5432/app", "redis://:«p@ss#{digit:4}»@cache", `ftp:\/\/me:«{alnum:9}»@h\/`, "amqps://a%40b:«{alnum:5}%2F»@[::1]/"},
			misses: []string{
				"https://example.com:8443/a@b", "https://example.com:8443?to=a@b.example", "ssh://git@example.com:22/x",
				"postgres://app:${PASSWORD}@db", "postgres://user:password@db", "mysql://%%s:%s@db", "https://a:<token>@h",
				"postgres://app:[hidden:local://db]@db", "http://a:1,b@c", "redis://u:****@h", "docker://alpine:3.19@sha256:{hex:64}",
			}},
		{rule: "url-token", source: "RFC 3986 section 3.2.1",
			shapes: []string{"postmark+api://«{hex:8}-{hex:4}-{hex:4}-{hex:4}-{hex:12}»@default", "https://«{hex:40}»@git.test/a.git", `https:\/\/«{alnum:32}»:@h\/`},
			misses: []string{
				"https://{hex:32}@o1.ingest.sentry.io/42", "ssh://{hex:24}@h/a.git", "https://continuous-integration@h", "https://${A_LONG_NAME_FOR_A_TOKEN}@h",
				"https://{hex:32}.test/@me", "imap://j.k.mcfly1985%40mx2.test@h",
			}},
		{rule: "authorization-header", source: "RFC 9110 section 11.6.2", finish: withBase64(base64.StdEncoding),
			shapes: []string{"> Authorization: Bearer «{hex:40}»", `"authorization": "Basic «‹me:{alnum:4}›»"`, "Authorization=Bearer%20«{hex:40}»", "Proxy-Authorization: token «{alnum:30}»",
				`{"name":"Authorization","value":"Bearer «12|{alnum:40}»"}`, "\x1b[1mAuthorization\x1b[0m: Bearer «{hex:40}»"},
			misses: []string{"Authorization: Bearer $TOKEN", "Authorization: Bearer YOUR_ACCESS_TOKEN", "Authorization: Basic authentication"}},
		{rule: "api-key-header", source: "the documentation of Anthropic, GitLab, Google, OpenBao and AWS",
			shapes: []string{"X-Api-Key: «{alnum:32}»", `{"private-token":"«{hex:32}»"}`},
			misses: []string{"X-Api-Key: your-api-key-goes-here", `x-api-key: process.env.SERVICE_API_KEY`}},
	})
}

func TestARealKeyIsFoundHoweverItIsLaidOut(t *testing.T) {
	for seed := range 200 {
		der, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed([]byte(fill("{alnum:32}", seed))))
		if err != nil {
			t.Fatal(err)
		}
		der = append(der, fill("{b64:"+strconv.Itoa(seed)+"}", seed)...) // every length of last line
		key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE" + " KEY", Bytes: der}))
		lines := strings.Split(key, "\n")
		for _, separator := range []string{"\n", "\r\n", " ", `\n`, `\\r\\n`, "\n    ", "\\n\" +\n\t\"", "\nweb-1 | 2026-01-02T03:04:05Z "} {
			text := strings.Join(lines, separator)
			found := Default().Find([]byte(text))
			if len(found) != 1 {
				t.Fatalf("in %q, found %s", text, describe(text, found))
			}
			got := text[found[0].Start:found[0].End]
			if !strings.HasPrefix(got, lines[1]) || !strings.Contains(got, strings.Join(lines[1:len(lines)-2], separator)) || strings.Contains(got, "END P") {
				t.Fatalf("in %q, found %q", text, got)
			}
		}
	}
}
