package webfetch

import "testing"

// The gate judges a target's text, so that text must lead to the origin that is dialled.
func FuzzAddress(f *testing.F) {
	for _, text := range []string{"HTTP://Bücher.example.:80/a b?c d#e", "https://[::ffff:192.0.2.1]:0443/", "http://0x7f.1", "https://a@b"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, err := parse(text)
		if err != nil || len(first.String()) > maxURL {
			return
		}
		if again, err := parse(first.String()); err != nil || again.origin != first.origin {
			t.Errorf("%v, at %v, is read back as %v, %v", first, first.origin, again.origin, err)
		}
	})
}
