// Package testcorpus makes up realistic text for benchmarks. It holds no secret.
package testcorpus

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
)

var words = strings.Fields(`the a of to in is when after with not build test fails error request token key
	server client timeout retry config cache update release version panic handler expected returns password
	database migration docs flaky upgrade crash header response naïve → \"quoted\" \n\n`)

const issue = `{"id":%d,"node_id":"I_kwDO%08X","number":%d,"url":"https://api.example.com/repos/acme/widgets/issues/%[3]d",` +
	`"title":"%s","state":"open","locked":false,"user":{"login":"user%d","type":"User"},"labels":[{"name":"bug","color":"%06x"}],` +
	`"commit":"%016x%016x%08x","created_at":"2025-%02d-%02dT09:30:00Z","closed_at":null,"body":"%s"}`

// Issues returns size bytes of JSON, as an issue tracker lists its issues: prose,
// URLs, ids and commit hashes. The result depends only on size, and is never
// shorter than an empty array.
func Issues(size int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	prose := func(n int) string {
		picked := make([]string, n)
		for i := range picked {
			picked[i] = words[random.IntN(len(words))]
		}
		return strings.Join(picked, " ")
	}
	out := append(make([]byte, 0, max(size, 2)), '[')
	for number, comma := 1, ""; ; number, comma = number+1, "," {
		next := comma + fmt.Sprintf(issue, random.Uint32(), random.Uint32(), number, prose(7), random.IntN(500), random.IntN(1<<24),
			random.Uint64(), random.Uint64(), random.Uint32(), 1+random.IntN(12), 1+random.IntN(28), prose(10+random.IntN(40)))
		if len(out)+len(next) >= size {
			break
		}
		out = append(out, next...)
	}
	out = append(out, bytes.Repeat([]byte{' '}, max(0, size-len(out)-1))...)
	return append(out, ']')
}
