package runner

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
)

func (l *launch) addCredentials(refs []ref.Ref) error {
	for _, r := range refs {
		if r.Field() != "" { // a scope that names one field must not open the others
			return refuse("%s names one field; list the whole credential, or use a placeholder", r)
		}
	}
	l.credentials = refs
	return nil
}

// bindCredentials has the last word on the variables of cmd. What a credential
// removes is what was there before: no credential's own variables are touched.
func (l *launch) bindCredentials(ctx context.Context, call *Call, cmd *exec.Cmd) error {
	var added, removed []string
	for _, r := range l.credentials {
		secrets, settings, err := call.variables(ctx, r)
		if err != nil {
			return err
		}
		variables := map[string]string{}
		for name, value := range settings {
			switch {
			case value != "":
				variables[name] = value
			case !isVariableName(strings.ReplaceAll(name, "*", "_")) || matchesAny(neverSet, name):
				return refuse("%s would remove %q", r, name)
			default:
				removed = append(removed, name)
			}
		}
		maps.Copy(variables, secrets)
		for name, value := range variables {
			if !isVariableName(name) || matchesAny(neverSet, name) {
				return refuse("%s would set %q", r, name)
			}
			if err := mustBePassable(name, value); err != nil {
				return err
			}
			added = append(added, name+"="+value)
		}
	}
	cmd.Env = slices.DeleteFunc(cmd.Env, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return matchesAny(removed, name) && !matchesAny(neverSet, name)
	})
	cmd.Env = append(cmd.Env, added...)
	return nil
}

// variables returns the environment variables that r, which names no field,
// conventionally fills, and the settings that go with them.
func (c *Call) variables(ctx context.Context, r ref.Ref) (secrets, settings map[string]string, err error) {
	secrets, err = c.acquire(ctx, r, func(credential resolver.Credential) map[string]string {
		settings = credential.Settings
		return credential.Env
	})
	if err == nil && len(secrets) == 0 {
		err = fmt.Errorf("%s has no conventional variables; set one to {{%[1]s}} in env", r)
	}
	return secrets, settings, err
}
