package e2e

import (
	"bytes"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/scanner"
)

var tomlSample = regexp.MustCompile("(?ms)^ *```toml\r?$(.*?)^ *```")

// A reader can paste any TOML sample into an empty config.toml, or a file of rules.
func TestSamplesInDocsAreConfigurations(t *testing.T) {
	samples := 0
	for page, text := range manual(t) {
		for _, match := range tomlSample.FindAllSubmatch([]byte(text), -1) {
			samples++
			if err := checkConfiguration(match[1]); err != nil {
				t.Errorf("%s: %v\n%s", filepath.Base(page), err, match[1])
			}
		}
	}
	if samples == 0 {
		t.Error("found no sample")
	}
}

func checkConfiguration(text []byte) error {
	if bytes.Contains(text, []byte("[[rules]]")) {
		_, err := scanner.ParseGitleaks(bytes.NewReader(text))
		return err
	}
	f, err := config.Parse(text)
	if err != nil {
		return err
	}
	_, err = f.Runner()
	return err
}
