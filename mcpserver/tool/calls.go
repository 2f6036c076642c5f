package tool

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"time"

	"github.com/tongs/tongs/internal/jsonmap"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/db"
)

type apiCallArgs struct {
	Service  string             `json:"service" jsonschema:"a name from the services tool"`
	Path     string             `json:"path" jsonschema:"a path under the service's base URL, or a whole URL of the service, such as a Link header's"`
	Method   string             `json:"method,omitempty" jsonschema:"GET by default"`
	Query    map[string]scalars `json:"query,omitempty" jsonschema:"query parameters; an array repeats one"`
	Headers  map[string]scalar  `json:"headers,omitempty" jsonschema:"further headers; never a credential"`
	Body     payload            `json:"body,omitzero" jsonschema:"text, or an object that is sent as JSON, or as a form if Content-Type says so"`
	SaveTo   string             `json:"save_to,omitempty" jsonschema:"a file in the workspace to write the body to; needed for binary or large bodies"`
	Select   string             `json:"select,omitempty" jsonschema:"a jq expression that picks from a JSON reply, such as .[] | {id, title}; use it for long replies"`
	BodyFile string             `json:"body_file,omitempty" jsonschema:"a file in the workspace to send as the body"`
	Files    map[string]string  `json:"files,omitempty" jsonschema:"maps the fields of a multipart form to files in the workspace; body then holds its other fields"`
}

func (a apiCallArgs) request() runner.CallRequest {
	query := url.Values{}
	for name, values := range a.Query {
		for _, value := range values {
			query.Add(name, string(value))
		}
	}
	return runner.CallRequest{
		Service: a.Service, Method: a.Method, Path: a.Path, Query: query,
		Headers: stringMap(a.Headers), Body: string(a.Body.text), Structured: a.Body.structured, SaveTo: a.SaveTo,
		Select: a.Select, BodyFile: a.BodyFile, Files: a.Files,
	}
}

const apiCallName = "api_call"

func (v *version) apiCall() Tool {
	const about = "Call an HTTP API. Tongs adds the service's credential and hides secrets in the response. " +
		"An error status is a normal result."
	hints := &Annotations{Title: "Call an API", DestructiveHint: new(true), OpenWorldHint: new(true)}
	return newTool(apiCallName, about, hints, func(ctx context.Context, args apiCallArgs) (runner.Op[runner.CallResult], error) {
		req := args.request()
		if v.Firewall != nil {
			req.Hide = v.secretsInFiles
		}
		op, err := v.Runner.PrepareCall(ctx, req)
		for _, name := range slices.AppendSeq([]string{args.BodyFile}, maps.Values(args.Files)) {
			err = cmp.Or(mustNotBeBlocked(ctx, v.Firewall, name), err)
		}
		if err == nil && mustNotBeBlocked(ctx, v.Firewall, args.SaveTo) != nil {
			err = fmt.Errorf("save_to: the firewall blocks %q, so it may hold the only copy of a secret; choose another name", args.SaveTo)
		}
		return op, err
	})
}

// A reply is the text of an api_call's result.
type reply struct {
	head, body string
	quoted     []byte // the body, as a JSON string
}

// resultOf encodes the body, which may be long, only once.
func resultOf(called runner.CallResult) Result {
	const member = `,"body":""`
	r := &reply{body: called.Body}
	called.Body = ""
	rest, _ := jsonmap.Encode(called)           // it is only texts and numbers
	at := bytes.LastIndex(rest, []byte(member)) // the last, as a header may be called so
	before, after := rest[:at], rest[at+len(member):]
	if r.head = string(before) + string(after); r.body != "" {
		r.head += "\n\n"
	}
	start := slices.Concat(before, []byte(`,"body":`))
	structured := jsonmap.AppendQuoted(start, r.body)
	r.quoted = structured[len(start):]
	return Result{Structured: append(structured, after...), reply: r}
}

type dbQueryArgs struct {
	Database string     `json:"database" jsonschema:"a name from the services tool"`
	Query    string     `json:"query" jsonschema:"one SQL statement, or one Redis command line such as HGETALL user:1"`
	Params   []db.Value `json:"params,omitempty" jsonschema:"values for $1, $2 (PostgreSQL) or ? (MySQL), or further arguments (Redis); numbers, booleans and null are taken too, and bytes as {\"base64\": \"...\"}"`
	Then     []db.Step  `json:"then,omitempty" jsonschema:"further statements, run after query in the same transaction; send no BEGIN, COMMIT or MULTI"`
	MaxRows  int        `json:"max_rows,omitempty" jsonschema:"100 by default"`
	Write    bool       `json:"write,omitempty" jsonschema:"needed to change anything, and only for a writable database; commits at once"`
}

func (v *version) dbQuery() Tool {
	const about = "Run a statement, or several as one transaction, on a PostgreSQL, MySQL or Redis database. Tongs signs in and hides secrets in the result. " +
		"Read-only unless write is set. No transaction or setting lasts from one call to the next. " +
		"Decimals, very large integers, times and JSON come back as strings."
	hints := &Annotations{Title: "Query a database", DestructiveHint: new(true), OpenWorldHint: new(true)}
	return newTool("db_query", about, hints, func(ctx context.Context, args dbQueryArgs) (runner.Op[db.Result], error) {
		return v.DB.Prepare(ctx, db.Request(args))
	})
}

func (cfg Config) databases() map[string]db.Database {
	if cfg.DB == nil {
		return nil
	}
	return cfg.DB.Databases()
}

type execArgs struct {
	Command        string            `json:"command" jsonschema:"a name from the services tool, without arguments"`
	Args           []scalar          `json:"args,omitempty" jsonschema:"passed as they are, with no shell"`
	Env            map[string]scalar `json:"env,omitempty" jsonschema:"variables to set; the best place for a {{reference}}"`
	EnvFile        string            `json:"env_file,omitempty" jsonschema:"a dotenv file in the workspace, whose values may be {{references}}; not needed where services says that the command gets its project's"`
	Files          map[string]string `json:"files,omitempty" jsonschema:"maps a variable to the content of a private temporary file, whose path the variable gets"`
	Credentials    []string          `json:"credentials,omitempty" jsonschema:"references, without braces, whose conventional variables are set"`
	Stdin          string            `json:"stdin,omitempty"`
	Cwd            string            `json:"cwd,omitempty" jsonschema:"a folder in the workspace"`
	TimeoutSeconds float64           `json:"timeout_seconds,omitempty" jsonschema:"120 by default, and none in the background"`
	Background     bool              `json:"background,omitempty" jsonschema:"return a process id at once, for a dev server, a watcher or anything else that keeps running"`
}

func (a execArgs) request() (runner.ExecRequest, error) {
	req := runner.ExecRequest{
		Command: a.Command, Env: stringMap(a.Env), EnvFile: a.EnvFile, Files: a.Files, Stdin: a.Stdin, Cwd: a.Cwd,
		Timeout: seconds(a.TimeoutSeconds), Background: a.Background,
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

// seconds is clamped, so that a huge number is refused and does not wrap around.
func seconds(n float64) time.Duration {
	return time.Duration(max(-1, min(n, math.MaxInt32)) * float64(time.Second))
}

type processArgs struct {
	Action         string  `json:"action" jsonschema:"output, wait, stop or list"`
	ID             string  `json:"id,omitempty" jsonschema:"the process that exec has returned; not for list"`
	Until          string  `json:"until,omitempty" jsonschema:"for wait: a regular expression to look for in the new output, such as listening|error"`
	TimeoutSeconds float64 `json:"timeout_seconds,omitempty" jsonschema:"for wait: 30 by default"`
}

func (v *version) process() Tool {
	const about = "Follow a command that exec has started in the background. output returns the lines that are new since the last read. " +
		"wait does so once the command ends, its output matches until, or the time is up: use it to learn when a server is ready. " +
		"stop ends it with all that it has started. Stop what you no longer need."
	hints := &Annotations{Title: "Follow a background command", DestructiveHint: new(false), OpenWorldHint: new(false)}
	return newTool("process", about, hints, func(ctx context.Context, args processArgs) (runner.Op[runner.ProcessResult], error) {
		return v.Runner.PrepareProcess(ctx, runner.ProcessRequest{Action: args.Action, ID: args.ID, Until: args.Until, Timeout: seconds(args.TimeoutSeconds)})
	})
}

func (v *version) exec() Tool {
	const about = "Run an allowed command with secrets. A reference such as {{local://github}} in args, env, files " +
		"or stdin becomes its value at the last moment, and is hidden in the output. A non-zero exit is a normal result. " +
		"For a command that keeps running, such as a dev server, set background."
	hints := &Annotations{Title: "Run a command", DestructiveHint: new(true), OpenWorldHint: new(true)}
	return newTool("exec", about, hints, func(_ context.Context, args execArgs) (op runner.Op[runner.ExecResult], _ error) {
		req, err := args.request()
		if err != nil {
			op.Target = args.Command
			return op, err
		}
		if v.Firewall != nil {
			req.Hide = v.secretsInFiles
		}
		return v.Runner.PrepareExec(req)
	})
}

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
	if v.Toolsets&(searching|running) == 0 { // for a client with tools of its own, the workspace may be a whole disk
		return v.set.fileSecrets.UpdateNearby(ctx, ws, v.Detector)
	}
	return v.set.fileSecrets.Update(ctx, ws, v.Detector, v.Scanner)
}
