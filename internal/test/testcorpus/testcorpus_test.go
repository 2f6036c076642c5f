package testcorpus

import (
	"bytes"
	"encoding/json"
	"testing"
)

func TestIssuesAreJSONOfTheSizeAskedFor(t *testing.T) {
	for _, size := range []int{2, 100, 1 << 10, 1 << 20} {
		text := Issues(size)
		var issues []struct{ Title string }
		if err := json.Unmarshal(text, &issues); err != nil || len(text) != size || len(issues) < size>>10 {
			t.Errorf("Issues(%d): %d bytes, %d issues, %v", size, len(text), len(issues), err)
		}
		if !bytes.Equal(text, Issues(size)) {
			t.Errorf("Issues(%d) varies", size)
		}
	}
}
