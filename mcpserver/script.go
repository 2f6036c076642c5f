package mcpserver

import (
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/internal/call"
	"github.com/tongs/tongs/internal/workspace"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/runner"
)

const aboutScripts = " Each call starts anew at the top of the workspace, with no credentials and, unless the user has " +
	"turned the sandbox off, no network. A non-zero exit is a normal result."

type bashArgs struct {
	Command string `json:"command" jsonschema:"one or more lines of bash"`
}

type runPythonArgs struct {
	Code string `json:"code" jsonschema:"a Python 3 program; print what you want to see"`
}

type scriptResult struct {
	ExitCode  int    `json:"exit_code"`
	Stdout    string `json:"stdout"`
	Stderr    string `json:"stderr"`
	Truncated bool   `json:"truncated"`
	TimedOut  bool   `json:"timed_out"`
}

func (s *Server) bashTool(cfg *Config) Tool[bashArgs, scriptResult] {
	t := scriptTool(s, cfg, func(args bashArgs) string { return args.Command }, "bash", "--norc", "-c", "--")
	t.Name, t.Annotations.Title, t.Description = "bash", "Run a shell command", "Run a shell command."+aboutScripts
	return t
}

func (s *Server) runPythonTool(cfg *Config) Tool[runPythonArgs, scriptResult] {
	// Unbuffered, or a time-out would lose what was printed.
	t := scriptTool(s, cfg, func(args runPythonArgs) string { return args.Code }, "python3", "-u", "-c")
	t.Name, t.Annotations.Title, t.Description = "run_python", "Run Python", "Run a Python program."+aboutScripts
	return t
}

func scriptTool[In any](s *Server, cfg *Config, code func(In) string, interpreter ...string) Tool[In, scriptResult] {
	script := runner.Script{Interpreter: interpreter, Unconfined: cfg.UnconfinedScripts}
	return Tool[In, scriptResult]{
		// Clients keep annotations, and a reload may turn the sandbox off: so no hint of a closed world.
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true)},
		Plan: func(_ context.Context, args In) (Plan, error) {
			script.Code = code(args)
			return cfg.Runner.PlanScript(script)
		},
		Run: func(ctx context.Context, _ In) (scriptResult, error) { return s.runScript(ctx, cfg, script) },
	}
}

func (s *Server) runScript(ctx context.Context, cfg *Config, script runner.Script) (_ scriptResult, err error) {
	if script.Hide, err = s.secretsInFiles(ctx, cfg); err != nil {
		return scriptResult{}, err
	}
	script.Progress = func(lines int) { Progress(ctx, fmt.Sprint("lines printed: ", lines)) }
	call.Share(ctx)
	r, err := cfg.Runner.RunScript(ctx, script)
	return scriptResult{r.ExitCode, r.Stdout, r.Stderr, r.Truncated, r.TimedOut}, err
}

// secretsInFiles returns what to hide from the output of a program, which reads files as they are.
func (s *Server) secretsInFiles(ctx context.Context, cfg *Config) (mask.Sanitizer, error) {
	ws, err := workspace.New(cfg.Workspace, cfg.Private...)
	if err != nil {
		return nil, err
	}
	return s.lookout.Update(ctx, ws, cfg.Scanner)
}
