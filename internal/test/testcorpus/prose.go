package testcorpus

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
)

// Log returns size bytes of ordinary text, as builds and servers print: sentences,
// time stamps, paths, hashes, URLs and the odd escape. It holds no secret.
func Log(size int) []byte {
	random := rand.New(rand.NewPCG(3, 4))
	words := strings.Fields(`the a of to and in is for with on not that this from by was when request response server
		client package module build test error warning failed passed started finished connection timeout retry cache
		token key user session file folder version update install running loading expected found value config database`)
	word := func() string { return words[random.IntN(len(words))] }
	var out bytes.Buffer
	for out.Len() < size {
		fmt.Fprintf(&out, "2026-03-%02dT%02d:%02d:%02dZ ", 1+random.IntN(28), random.IntN(24), random.IntN(60), random.IntN(60))
		for range 4 + random.IntN(10) {
			out.WriteString(word() + " ")
		}
		switch random.IntN(10) {
		case 0:
			fmt.Fprintf(&out, "commit %016x%016x%08x", random.Uint64(), random.Uint64(), random.Uint32())
		case 1:
			fmt.Fprintf(&out, "https://example.com/%s/%s?page=%d&q=%s%%20%s", word(), word(), random.IntN(99), word(), word())
		case 2:
			fmt.Fprintf(&out, "src/%s/%s_%s.go:%d", word(), word(), word(), random.IntN(999))
		case 3:
			fmt.Fprintf(&out, `{"%s":%d,"%s":"%s\n"}`, word(), random.IntN(9999), word(), word())
		case 4:
			fmt.Fprintf(&out, "(%d.%02ds)", random.IntN(9), random.IntN(100))
		}
		out.WriteByte('\n')
	}
	return out.Bytes()[:size]
}
