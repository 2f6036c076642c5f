package doctor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tongs/tongs/mask"
)

// forgetful is a sanitizer that learns nothing.
type forgetful struct{ mask.Sanitizer }

func (forgetful) Learn(string, string) error { return nil }

func TestTheCanaryTellsAWorkingMaskFromABrokenOne(t *testing.T) {
	if err := proveMasking(t.Context(), mask.New()); err != nil {
		t.Errorf("with the real sanitizer: %v", err)
	}
	if err := proveMasking(t.Context(), forgetful{mask.New()}); !strings.Contains(fmt.Sprint(err), "in the clear") {
		t.Errorf("with one that hides nothing: %v", err)
	}
}
