//go:build integration

package report

import (
	"os/exec"
	"strings"
	"testing"
)

func TestSARIFFitsItsSchema(t *testing.T) {
	validate := func(log string) ([]byte, error) {
		cmd := exec.Command("node", "testdata/sarif/validate.cjs")
		cmd.Stdin = strings.NewReader(log)
		return cmd.CombinedOutput()
	}
	for _, result := range []Result{sample, {}} {
		if out, err := validate(write(t, "sarif", result)); err != nil {
			t.Errorf("%v (has .ci/install run?)\n%s", err, out)
		}
	}
	if _, err := validate(strings.ReplaceAll(write(t, "sarif", sample), `"warning"`, `"grave"`)); err == nil {
		t.Error("the validator accepts an unknown level")
	}
}
