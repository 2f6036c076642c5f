package project

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAStampKeepsNoPassword(t *testing.T) {
	const plain = "example.com/me/shop"
	for remote, want := range map[string]string{
		"git@example.com:me/shop.git\r":               plain,
		"https://:pw@example.com/me/shop":             plain,
		"https://me@corp:p@w@example.com/me/shop.git": plain,
		`"https://me:p#w@example.com/me/shop"`:        plain,
		"https://example.com/me/shop.git?token=pw":    plain,
		"https://me:p/w@example.com/me/shop":          "",
		"https://me:p/?w@example.com/me/shop":         "",
		"gcrypt::https://me:pw@example.com/me/shop":   "",
	} {
		dir := t.TempDir()
		_ = os.Mkdir(filepath.Join(dir, ".git"), 0o700) // or the write fails
		if err := os.WriteFile(filepath.Join(dir, ".git", "config"), []byte("[remote \"origin\"]\n\turl = "+remote+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := checkoutOf(dir).stamp(dir).Remote; got != want {
			t.Errorf("%s: got %q, want %q", remote, got, want)
		}
	}
}
