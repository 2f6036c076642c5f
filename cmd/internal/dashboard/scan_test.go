package dashboard

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tongs/tongs/mask/detect"
	"github.com/tongs/tongs/scanner"
)

func TestFloodOfFindingsHidesNoGraveOne(t *testing.T) {
	r := newRig(t, "")
	for i := range maxFindings + 7 {
		r.found = append(r.found, scanner.Finding{Path: fmt.Sprintf("a/%03d", i), Severity: detect.Low})
	}
	r.found = append(r.found, scanner.Finding{Path: "z/grave", Severity: detect.Critical})
	contains(t, r.post("/ui/scan").Body.String(), "Found 258 secrets")
	page := r.get("/ui/scan")
	contains(t, page, "7 more findings", "<dd>257</dd>")
	if grave := strings.Index(page, "z/grave"); grave < 0 || grave > strings.Index(page, "a/000") {
		t.Error("the critical finding does not come first")
	}
}
