package plugin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
)

// References returns the references in a plugin's settings, each once. With them
// a host can find a cycle between its resolvers before it starts any.
func References(settings json.RawMessage) ([]ref.Ref, error) {
	var refs []ref.Ref
	_, err := rewrite(settings, func(_ string, t ref.Template) (string, error) {
		for _, r := range t.Refs() {
			if !slices.Contains(refs, r) {
				refs = append(refs, r)
			}
		}
		return "", nil
	})
	if err != nil {
		return nil, err
	}
	return refs, nil
}

// expand returns the settings with values for references, once every secret in
// them is masked.
func (c *Client) expand(ctx context.Context) (Settings, error) {
	// The fields of one credential come from one answer.
	fetched := map[ref.Ref]resolver.Credential{}
	value := func(r ref.Ref) (string, error) {
		credential, ok := fetched[r.WithoutField()]
		if !ok {
			var err error
			if credential, err = c.fetch(ctx, r); err != nil {
				return "", err
			}
			fetched[r.WithoutField()] = credential
		}
		s, err := credential.Field(r.Field())
		if err != nil {
			return "", fmt.Errorf("%s: %w", r, err)
		}
		if !utf8.ValidString(s.Reveal()) {
			return "", fmt.Errorf("%s is not text; store it in base64", r)
		}
		return s.Reveal(), c.filter.learn(r.String(), s.Reveal())
	}
	return rewrite(c.cfg.Settings, func(_ string, t ref.Template) (string, error) { return t.Expand(value) })
}

// preload has the secrets masked that need no fetching: literal settings and
// inherited variables.
func (c *Client) preload() error {
	for _, entry := range c.cfg.environment() {
		name, value, _ := strings.Cut(entry, "=")
		if err := c.filter.learnIfSecret(c.cfg.Name, name, value); err != nil {
			return fmt.Errorf("variable %s: %w", name, err)
		}
	}
	_, err := rewrite(c.cfg.Settings, func(key string, t ref.Template) (string, error) {
		if len(t.Refs()) > 0 {
			return "", nil
		}
		return "", c.filter.learnIfSecret(c.cfg.Name, key, t.String())
	})
	return err
}

func (c *Client) fetch(ctx context.Context, r ref.Ref) (resolver.Credential, error) {
	credential, err := c.cfg.Secrets.Resolve(ctx, r)
	if err == nil && credential.Lease != (resolver.Lease{}) {
		err = errors.Join(
			fmt.Errorf("%s is leased, and would end while the plugin runs; use a stored secret", r),
			revokeUnused(ctx, c.cfg.Secrets, r, credential.Lease))
	}
	return credential, err
}

// A replacer gives the new text of a string that stands under key.
type replacer func(key string, t ref.Template) (string, error)

// rewrite replaces each string in settings, in the order of their keys.
func rewrite(settings json.RawMessage, replace replacer) (Settings, error) {
	var object map[string]any
	decoder := json.NewDecoder(bytes.NewReader(settings))
	decoder.UseNumber()
	if len(settings) > 0 && (!json.Valid(settings) || decoder.Decode(&object) != nil) {
		return nil, errNotObject
	}
	if len(object) == 0 {
		return Settings("{}"), nil
	}
	if _, err := replace.within("", object); err != nil {
		return nil, err
	}
	return json.Marshal(object)
}

func (replace replacer) within(key string, node any) (_ any, err error) {
	switch node := node.(type) {
	case string:
		t, err := ref.ParseTemplate(node)
		if err == nil {
			node, err = replace(key, t)
		}
		if err != nil {
			return nil, fmt.Errorf("setting %q: %w", key, err)
		}
		return node, nil
	case []any:
		for i := range node {
			if node[i], err = replace.within(key, node[i]); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		if key != "" {
			key += "."
		}
		for _, name := range slices.Sorted(maps.Keys(node)) {
			if node[name], err = replace.within(key+name, node[name]); err != nil {
				return nil, err
			}
		}
	}
	return node, nil
}
