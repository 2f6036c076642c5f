package host

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tongs/tongs/firewall"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/mcpserver/tool"
	"github.com/tongs/tongs/scanner"
)

// addFileTools gives cfg the firewall and the scanner, as far as they are on.
func (h *Home) addFileTools(cfg *tool.Config, f *config.File, sanitizer mask.Sanitizer) error {
	rules, err := h.ScannerRules(f)
	if err != nil {
		return err
	}
	if cfg.Detector = rules; f.Scanner.On() {
		cfg.Scanner = scanner.New(scanner.Options{Rules: rules})
	}
	if f.Firewall.On() {
		cfg.Firewall, err = h.newGuard(f, sanitizer, cfg.Workspace, cfg.Private)
	}
	return err
}

// newGuard makes a firewall that hides what the scanner's rules find, even if [scanner] is off.
func (h *Home) newGuard(f *config.File, sanitizer mask.Sanitizer, workspace string, private []string) (*firewall.Guard, error) {
	rules, err := h.ScannerRules(f)
	if err != nil {
		return nil, err
	}
	settings := f.FirewallConfig()
	settings.Workspace, settings.Private, settings.Detector = workspace, private, rules
	settings.Stranger = h.workspaces != ""
	guard, err := firewall.New(sanitizer, settings)
	if err != nil {
		return nil, fmt.Errorf("[firewall] %w", err)
	}
	return guard, nil
}

// ScannerRules reads the rules that a configuration names. It returns nil if none.
func (h *Home) ScannerRules(f *config.File) (*scanner.Rules, error) {
	path := h.inHome(f.Scanner.Rules)
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("[scanner] rules: %w", err)
	}
	defer file.Close()
	rules, err := scanner.ParseGitleaks(file)
	if err != nil {
		return nil, fmt.Errorf("[scanner] rules: %s: %w", path, err)
	}
	return rules, nil
}

// Private returns the folders and files that no tool may touch.
func (h *Home) Private(f *config.File) []string {
	paths := append([]string{h.Dir}, tokenFiles(f)...)
	if key := cmp.Or(h.tlsKey, h.inHome(f.HTTP.TLSKey)); key != "" {
		paths = append(paths, key)
	}
	if target, err := filepath.EvalSymlinks(h.ConfigPath()); err == nil { // it may be linked to dotfiles in the workspace
		paths = append(paths, target)
	}
	return paths
}

// Firewall makes the firewall alone, to judge a client's own tools by. It returns nil
// if the firewall is off.
func (h *Home) Firewall(f *config.File, workspace string) (firewall.Firewall, error) {
	if !f.Firewall.On() {
		return nil, nil
	}
	guard, err := h.newGuard(f, h.Sanitizer, workspace, h.Private(f))
	if err != nil {
		return nil, err
	}
	return guard, nil
}
