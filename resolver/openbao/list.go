package openbao

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/openbao/openbao/api/v2"

	"github.com/tongs/tongs/ref"
)

// maxVisits bounds the folders and secrets that one List looks at.
const maxVisits = 1000

var errTooMany = unavailable("the pattern covers more than %d folders and secrets; narrow it", maxVisits)

// List implements [resolver.Lister]. It names each field once: as secret/field if
// that matches p, and else as secret#field. It leaves out what the policy hides,
// and fails with [resolver.ErrDenied] only if that leaves nothing. It never reads a
// dynamic path, so it names one only where p or the configuration spells it out.
func (b *Resolver) List(ctx context.Context, p ref.Pattern) ([]ref.Ref, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	_, glob, _ := strings.Cut(p.String(), "://")
	glob, _, hasField := strings.Cut(glob, "#")
	l := &listing{
		Resolver: b, pattern: p,
		folders: map[string][]string{}, seen: map[place]bool{}, secrets: map[string]bool{}, found: map[string]ref.Ref{},
	}
	if exact, ok := p.Exact(); ok && b.isDynamic(exact) {
		return []ref.Ref{exact}, nil
	}
	for _, dynamic := range b.dynamic {
		if exact, ok := dynamic.Exact(); ok {
			l.add(spell(exact.Path()), true)
		}
	}

	globs := strings.Split(glob, "/")
	if err := l.walk(ctx, "", globs); err != nil {
		return nil, err
	}
	// The last segment may match a field. So may one that only ** follows.
	for last := len(globs) - 1; !hasField && last > 0; last-- {
		if err := l.walk(ctx, "", globs[:last]); err != nil {
			return nil, err
		}
		if globs[last] != "**" {
			break
		}
	}
	if len(l.found) == 0 && l.denial != nil && !b.isDynamicPath(strings.ReplaceAll(glob, "*", "x")) {
		return nil, l.denial
	}
	var refs []ref.Ref
	for _, name := range slices.Sorted(maps.Keys(l.found)) {
		refs = append(refs, l.found[name])
	}
	return refs, nil
}

// A listing is the state of one List.
type listing struct {
	*Resolver
	pattern ref.Pattern

	folders    map[string][]string // the keys of those that were listed
	secrets    map[string]bool     // those that were looked at
	seen       map[place]bool
	readValues bool  // the policy has refused names alone
	denial     error // the first, of a folder

	found map[string]ref.Ref
}

// A place is a folder, and what is left of the pattern there.
type place struct{ folder, globs string }

// walk visits the secrets under folder that match globs. It lists a folder only
// for a wildcard, as a policy rarely allows listing those above its own.
func (l *listing) walk(ctx context.Context, folder string, globs []string) error {
	here := place{folder, strings.Join(globs, "/")}
	if len(globs) == 0 || l.seen[here] {
		return nil
	}
	l.seen[here] = true
	glob, rest := globs[0], globs[1:]
	literal, _ := url.PathUnescape(glob) // the pattern has been parsed
	keys := []string{literal, literal + "/"}
	if strings.Contains(glob, "*") {
		var err error
		if keys, err = l.keys(ctx, folder); err != nil {
			return err
		}
	}
	mayEnd := !slices.ContainsFunc(rest, func(glob string) bool { return glob != "**" })
	if glob == "**" {
		if err := l.walk(ctx, folder, rest); err != nil {
			return err
		}
		rest = globs
	}
	for _, key := range keys {
		name, isFolder := strings.CutSuffix(key, "/")
		matches, _ := path.Match(glob, spell(name))
		// What no reference can spell, such as .., must not reach a request.
		if !matches || spell(folder+name) == "" {
			continue
		}
		var err error
		if isFolder {
			err = l.walk(ctx, folder+key, rest)
		} else if mayEnd {
			err = l.visit(ctx, folder+key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *listing) isFull() bool { return len(l.folders)+len(l.secrets) >= maxVisits }

// keys lists a folder. The client's Scan would take one request, but gives nothing on Vault.
func (l *listing) keys(ctx context.Context, folder string) ([]string, error) {
	if keys, ok := l.folders[folder]; ok {
		return keys, nil
	}
	if l.isFull() {
		return nil, errTooMany
	}
	at := l.kvMount + "/metadata/" + folder
	answer, _, err := l.session.do(ctx, need{"list", at}, func(c *api.Logical) (*api.Secret, error) {
		return c.ListWithContext(ctx, at)
	})
	if answer == nil {
		err = l.blameMount(ctx, err)
	}
	var keys []string
	switch {
	case status(err) == http.StatusForbidden:
		if l.denial == nil {
			l.denial = err
		}
	case err != nil:
		return nil, err
	case answer != nil: // a missing folder gives neither an answer nor an error
		listed, _ := answer.Data["keys"].([]any)
		for _, key := range listed {
			keys = append(keys, fmt.Sprint(key))
		}
	}
	l.folders[folder] = keys
	return keys, nil
}

func (l *listing) visit(ctx context.Context, secret string) error {
	if l.secrets[secret] {
		return nil
	}
	if l.isFull() {
		return errTooMany
	}
	l.secrets[secret] = true
	fields, err := l.fields(ctx, secret)
	if status(err) == http.StatusForbidden {
		return nil
	}
	for field := range fields {
		if !strings.Contains(field, "/") && !l.add(spell(secret+"/"+field), false) {
			l.add(spell(secret)+"#"+spell(field), false)
		}
	}
	return err
}

// fields fetches no value, if the policy allows asking for names alone.
func (l *listing) fields(ctx context.Context, secret string) (fields map[string]any, _ error) {
	if !l.readValues {
		answer, _, err := l.session.do(ctx, need{}, func(c *api.Logical) (*api.Secret, error) {
			return c.ReadWithDataWithContext(ctx, l.kvMount+"/subkeys/"+secret, map[string][]string{"depth": {"1"}})
		})
		if answer != nil {
			fields, _ = answer.Data["subkeys"].(map[string]any)
		} else if err == nil {
			err = l.blameMount(ctx, nil)
		}
		if status(err) != http.StatusForbidden {
			return fields, err
		}
	}
	v, _, err := l.newest(ctx, secret)
	l.readValues = l.readValues || err == nil
	return v.fields, err
}

// spell returns a name as a reference writes it, or "" if none can.
func spell(name string) string {
	r, _ := ref.New("x", name)
	return strings.TrimPrefix(r.String(), "x://")
}

// add reports whether name matches, and leads where it is meant to.
func (l *listing) add(name string, dynamic bool) bool {
	r, err := ref.Parse(l.pattern.Scheme() + "://" + name)
	if err != nil || !l.pattern.Match(r) || l.isDynamic(r) != dynamic {
		return false
	}
	l.found[r.String()] = r
	return true
}
