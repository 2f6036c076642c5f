package tool

import (
	"context"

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

func (v *version) bash() Tool {
	return newTool("bash", "Run a shell command."+aboutScripts, scriptHints("Run a shell command"), func(_ context.Context, args bashArgs) (runner.Op[scriptResult], error) {
		return v.prepareScript(args.Command, "bash", "--norc", "-c", "--")
	})
}

func (v *version) runPython() Tool {
	return newTool("run_python", "Run a Python program."+aboutScripts, scriptHints("Run Python"), func(_ context.Context, args runPythonArgs) (runner.Op[scriptResult], error) {
		return v.prepareScript(args.Code, "python3", "-u", "-c") // unbuffered, or a time-out would lose what was printed
	})
}

// scriptHints claims no closed world: clients keep annotations, and a reload may turn the sandbox off.
func scriptHints(title string) *Annotations {
	return &Annotations{Title: title, DestructiveHint: new(true)}
}

func (v *version) prepareScript(code string, interpreter ...string) (runner.Op[scriptResult], error) {
	op, err := v.Runner.PrepareScript(runner.Script{Interpreter: interpreter, Code: code, Unconfined: v.UnconfinedScripts, Hide: v.secretsInFiles})
	return runner.Op[scriptResult]{Plan: op.Plan, Run: func(ctx context.Context, call *runner.Call) (scriptResult, error) {
		r, err := op.Run(ctx, call)
		return scriptResult{r.ExitCode, r.Stdout, r.Stderr, r.Truncated, r.TimedOut}, err
	}}, err
}

// secretsInFiles returns what to hide from the output of a program, which reads files as they are.
func (v *version) secretsInFiles(ctx context.Context) (mask.Sanitizer, error) {
	ws, err := v.workspace(".")
	if err != nil {
		return nil, err
	}
	return v.set.fileSecrets.Update(ctx, ws, v.Detector, v.Scanner)
}
