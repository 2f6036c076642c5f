package mask_test

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
)

func TestRenameHidesLearnedLabelsOnly(t *testing.T) {
	m, secret := mask.New(), testsecret.New("renamed")
	if err := m.Learn("local://payroll", secret); err != nil {
		t.Fatal(err)
	}
	token := "tongs_0123456789abcdef" + strings.Repeat("K7QD2MZX4TB3W", 2)
	text := strings.Join([]string{secret, hex.EncodeToString([]byte(secret)), token}, "\nand then some more words\n")
	got, report := mask.String(m, text, mask.Options{Rename: func(string) string { return "secret" }})
	if strings.Contains(got, "payroll") || report["secret"] != 2 || report["tongs-token"] != 1 {
		t.Errorf("got %q, %v", got, report)
	}
}
