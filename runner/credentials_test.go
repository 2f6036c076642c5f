package runner_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/runner"
)

var role = []ref.Ref{ref.MustParse("test://app/role")}

const region = "antarctica-south-17"

func (s sight) cloud() map[string]string {
	found := map[string]string{}
	for name, value := range s.Env {
		if strings.HasPrefix(strings.ToUpper(name), "CLOUD_") {
			found[name] = value
		}
	}
	return found
}

func TestSettingsHaveTheLastWord(t *testing.T) {
	t.Setenv("CLOUD_PROFILE", "admin")
	r := newRig(t)
	r.vault.settings = map[string]string{"CLOUD_*": "", "CLOUD_REGION": region, "P*": ""}
	r.start(t, program(t, runner.Limits{}, func(c *runner.Command) { c.Inherit = append(c.Inherit, "CLOUD_*") }))
	req := tool("look", region)
	req.Credentials = role
	req.Env = map[string]string{"CLOUD_REGION": "elsewhere", "cloud_role": "admin", "KEPT": "yes"}
	req.Files = map[string]string{"CLOUD_KEY": "mine", "CLOUD_CREDENTIALS_FILE": "mine"}
	equal(t, r.exec(t, req).Stdout, region)
	s := r.sight(t)
	equal(t, s.cloud(), map[string]string{"CLOUD_KEY": token, "CLOUD_REGION": region})
	if s.Env["KEPT"] != "yes" || s.Env["PATH"] == "" {
		t.Errorf("too much was removed: KEPT=%q PATH=%q", s.Env["KEPT"], s.Env["PATH"])
	}
}

// Only a login's own field may be left unmasked for reading as words.
func TestAVariableCalledUsernameIsMasked(t *testing.T) {
	r := newRig(t).start(t, program(t, runner.Limits{}))
	req := tool("look", phrase)
	req.Credentials = []ref.Ref{ref.MustParse("test://app/phrase")}
	equal(t, r.exec(t, req).Stdout, "[hidden:test://app/phrase]")
}

func TestSettingsCannotSteer(t *testing.T) {
	for _, settings := range []map[string]string{
		{"PATH": "/tmp"}, {"path": ""}, {"LD_PRELOAD": "x"}, {"LD_*": ""}, {"TONGS_HOME": "/tmp"},
		{"CLOUD_*": "x"}, {"A=B": "x"}, {"[": ""}, {"": ""},
	} {
		r := newRig(t)
		r.vault.settings = settings
		r.start(t, program(t, runner.Limits{}))
		req := tool("look")
		req.Credentials = role
		_, err := r.Exec(t.Context(), req)
		wantError(t, err, "test://app/role would")
		r.wantNotRun(t)
	}
}

func TestJobTakesCredentials(t *testing.T) {
	t.Setenv("CLOUD_PROFILE", "admin")
	r := newRig(t)
	r.vault.settings = map[string]string{"CLOUD_*": "", "CLOUD_REGION": region}
	r.start(t, runner.Config{})
	t.Chdir(r.dir)
	in, err := os.Open(os.DevNull)
	must(t, err)
	defer in.Close()
	out, err := os.Create(filepath.Join(r.dir, "out"))
	must(t, err)
	defer out.Close()

	job := runner.Job{Command: self(t), Args: []string{"child", "look"}, Credentials: role, Stdin: in, Stdout: out, Stderr: out}
	_, err = r.RunJob(t.Context(), job)
	must(t, err)
	equal(t, r.sight(t).cloud(), map[string]string{"CLOUD_KEY": token, "CLOUD_REGION": region})
	equal(t, r.lastEvent().Refs, []string{"test://app/role"})

	job.Credentials = []ref.Ref{ref.MustParse("test://app/role#key")}
	_, err = r.RunJob(t.Context(), job)
	wantError(t, err, "names one field")
}
