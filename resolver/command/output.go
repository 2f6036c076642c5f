package command

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
)

// maxDepth is how far nested JSON is taken apart. Deeper parts stay JSON.
const maxDepth = 8

// parse returns the fields of the secret at wanted. If that names none, "value" is the secret itself.
func (r Recipe) parse(out string, wanted ref.Ref) (map[string]string, error) {
	missing := func(why string) error { return fmt.Errorf("%w: %s %s", resolver.ErrNotFound, r.Command[0], why) }
	if matches(r.NotASecret, out) {
		return nil, missing("has a folder of that name, not a secret")
	}
	switch line, cut := strings.CutSuffix(out, "\n"); {
	case r.printsAll():
		all, err := r.document(out)
		if err != nil {
			return nil, err
		}
		out = all[wanted.Path()]
	case cut && !r.Exact && strings.Contains(line, "\n"): // a CR there may be the value's own
		out = line
	case cut && !r.Exact:
		out = strings.TrimSuffix(line, "\r")
	}
	fields := fieldsOf(out)
	if r.Match != nil && !slices.ContainsFunc(r.Match, func(name string) bool { return fields[name] == wanted.Path() }) {
		return nil, missing("has none with exactly that " + strings.Join(r.Match, " or "))
	}
	if _, taken := fields[r.FirstLine]; r.FirstLine != "" && !taken {
		line, _, _ := strings.Cut(out, "\n")
		fields[r.FirstLine] = strings.TrimSuffix(line, "\r")
	}
	switch {
	case out == "":
		return nil, missing("has no value for it")
	case wanted.Field() != "" && len(fields) == 0:
		return nil, missing("printed no JSON object, so there is no field to pick")
	case wanted.Field() != "":
		return fields, nil
	case r.Field != "":
		if out = fields[r.Field]; out == "" {
			return nil, missing("printed no " + r.Field + "; name another field after a #")
		}
	}
	if len(out) > resolver.MaxSecretSize {
		return nil, fmt.Errorf("%w: the value is larger than %d MiB", resolver.ErrUnavailable, resolver.MaxSecretSize>>20)
	}
	fields["value"] = out // the others serve a database's login
	return fields, nil
}

// pick returns the value in a command's error output.
func (r Recipe) pick(said string) (value string, _ error) {
	pattern := regexp.MustCompile(r.FromStderr) // Validate has compiled it before
	groups := pattern.FindStringSubmatch(said)
	if groups == nil {
		return "", fmt.Errorf("%w: %s printed nothing that from_stderr matches", resolver.ErrUnavailable, r.Command[0])
	}
	if i := pattern.SubexpIndex("hex"); i > 0 {
		decoded, err := hex.DecodeString(groups[i])
		if err != nil { // which would quote a part
			return "", fmt.Errorf("%w: %s printed broken hex", resolver.ErrUnavailable, r.Command[0])
		}
		groups[i] = string(decoded)
	}
	return strings.Join(groups[1:], ""), nil
}

// document returns the secrets by path, from a command that prints them all.
func (r Recipe) document(out string) (map[string]string, error) {
	if !isObject(out) {
		return nil, fmt.Errorf("%w: its command has no {path}, so %s must print a JSON object", resolver.ErrUnavailable, r.Command[0])
	}
	all := map[string]string{}
	flatten(all, "", "/", json.RawMessage(strings.TrimSpace(out)), maxDepth)
	return all, nil
}

// fieldsOf returns the members of a JSON object, and none for any other text.
func fieldsOf(text string) map[string]string {
	fields := map[string]string{}
	if isObject(text) {
		flatten(fields, "", ".", json.RawMessage(strings.TrimSpace(text)), maxDepth)
	}
	return fields
}

func isObject(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text))
}

// flatten adds the members of value, and theirs. A string is its text, and anything else but
// null its JSON. A member whose own name holds the separator wins over a nested one.
func flatten(into map[string]string, prefix, separator string, value json.RawMessage, depth int) {
	members := map[string]json.RawMessage{}
	var items []json.RawMessage
	switch {
	case depth == 0:
	case value[0] == '{':
		_ = json.Unmarshal(value, &members) // it is valid
	case value[0] == '[':
		_ = json.Unmarshal(value, &items)
	}
	for i, item := range items {
		members[strconv.Itoa(i)] = item
	}
	for name, member := range members {
		flatten(into, prefix+name+separator, separator, member, depth-1)
	}
	for name, member := range members {
		text := string(member)
		if text != "null" {
			_ = json.Unmarshal(member, &text) // only a string changes it
			into[prefix+name] = text
		}
	}
}
