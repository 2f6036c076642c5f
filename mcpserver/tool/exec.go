package tool

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/runner"
)

type execArgs struct {
	Command        string            `json:"command" jsonschema:"a name from the services tool, without arguments"`
	Args           []scalar          `json:"args,omitempty" jsonschema:"passed as they are, with no shell"`
	Env            map[string]scalar `json:"env,omitempty" jsonschema:"variables to set; the best place for a {{reference}}"`
	EnvFile        string            `json:"env_file,omitempty" jsonschema:"a dotenv file in the workspace, whose values may be {{references}}; not needed where services says that the command gets its project's"`
	Files          map[string]string `json:"files,omitempty" jsonschema:"maps a variable to the content of a private temporary file, whose path the variable gets"`
	Credentials    []string          `json:"credentials,omitempty" jsonschema:"references, without braces, whose conventional variables are set"`
	Stdin          string            `json:"stdin,omitempty"`
	Cwd            string            `json:"cwd,omitempty" jsonschema:"a folder in the workspace"`
	TimeoutSeconds float64           `json:"timeout_seconds,omitempty" jsonschema:"120 by default"`
}

func (a execArgs) request() (runner.ExecRequest, error) {
	req := runner.ExecRequest{
		Command: a.Command, Env: stringMap(a.Env), EnvFile: a.EnvFile, Files: a.Files, Stdin: a.Stdin, Cwd: a.Cwd,
		// Clamped, so that a huge number is refused and does not wrap around.
		Timeout: time.Duration(max(-1, min(a.TimeoutSeconds, math.MaxInt32)) * float64(time.Second)),
	}
	for _, arg := range a.Args {
		req.Args = append(req.Args, string(arg))
	}
	for _, text := range a.Credentials {
		r, err := ref.Parse(text)
		if err != nil {
			return req, fmt.Errorf("credentials: %w", err)
		}
		req.Credentials = append(req.Credentials, r)
	}
	return req, nil
}

func (v *version) exec() Tool {
	const about = "Run an allowed command with secrets. A reference such as {{local://github}} in args, env, files " +
		"or stdin becomes its value at the last moment, and is hidden in the output. A non-zero exit is a normal result."
	hints := &Annotations{Title: "Run a command", DestructiveHint: new(true), OpenWorldHint: new(true)}
	return newTool("exec", about, hints, func(_ context.Context, args execArgs) (op runner.Op[runner.ExecResult], _ error) {
		req, err := args.request()
		if err != nil {
			op.Target = args.Command
			return op, err
		}
		// Not for a client with tools of its own: it reads the files anyway, and its workspace may be a whole disk.
		if v.searches() {
			req.Hide = v.secretsInFiles
		}
		return v.Runner.PrepareExec(req)
	})
}
