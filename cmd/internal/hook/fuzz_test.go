package hook

import (
	"encoding/json"
	"strings"
	"testing"
)

// The text is taken for a command and for a tool's output. Nothing is run.
func FuzzRun(f *testing.F) {
	for _, text := range []string{
		"x=.e; for f in ${x}nv {a,b}{1..3}; do sudo -u me sh -c 'cat <$f'; done", "cat *.t?t [a-z]*",
		"bash <<E\ncd $(pwd)/api && grep -e x --key=k $((1+2)) ${x:-a} ${x/a/b}\nE", "Get-Content (x) | eval tongs run",
		`{"content": [{"text": "a\n"}, 1.0], "base64": "b"}`,
	} {
		f.Add(text)
	}
	project := newProject(f)
	noGlobs := strings.NewReplacer("*", "", "?", "", "[", "")
	f.Fuzz(func(t *testing.T, text string) {
		p := *project
		p.t = t
		command := text
		if strings.ContainsAny(text, "/$") { // a glob could then list folders outside the project
			command = noGlobs.Replace(text)
		}
		if p.refusal("cat .env\n"+command) == "" {
			t.Fatal("a later line hides a read")
		}
		p.refusal(command) // which fails if the answer holds the secret

		if !json.Valid([]byte(text)) {
			return
		}
		output := `[` + strings.ReplaceAll(text, "SECRET", "x") + `,"SECRET"]`
		for client, event := range map[string]string{
			"claude": `{"hook_event_name":"PostToolUse","tool_response":{"stdout":` + output + `}}`,
			"gemini": `{"hook_event_name":"AfterTool","tool_response":{"llmContent":` + output + `}}`,
		} {
			if json.Valid([]byte(event)) && !strings.Contains(p.ask(client, event), "[hidden:local://api]") {
				t.Fatalf("%s is left to show the secret", client)
			}
		}
	})
}
