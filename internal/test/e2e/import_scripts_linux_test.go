//go:build integration

package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testloaders"
)

// What a command's scripts choose, be it a folder, a file, a mode or a variable, still counts after an import.
func TestScriptsGetWhatTheyGotBefore(t *testing.T) {
	type files = map[string]string
	const show = "console.log(process.env.API_KEY, process.env.URL)"
	manifest := func(loader, scripts string) string {
		return `{"name": "@shop/site", "dependencies": {"` + loader + `": "13"}, "scripts": {` + scripts + `}}`
	}
	and := func(base, more files) files {
		all := maps.Clone(base)
		maps.Copy(all, more)
		return all
	}
	tools := files{
		"bin/next":  "#!/usr/bin/env node\nrequire('@next/env').loadEnvConfig('.', process.argv[2] == 'dev');" + show,
		"expand.js": "require('dotenv-expand-13').expand(require('dotenv').config({quiet: true}));" + show,
		"show.js":   show,
	}
	expand := files{
		".env":         "PASSWORD=<>\nDB=dev\nURL=db://app:${PASSWORD}@db/${DB}",
		"package.json": manifest("dotenv-expand", `"test": "rm -f x && DB='te st' node expand.js", "both": "node expand.js && npm test"`),
		"Makefile":     "all: check\ncheck:\n\t@DB=test node expand.js\nother:\n\tDB=other node expand.js\n",
		"test.sh":      "export DB=test\nnode expand.js", "maybe.sh": "if true; then export DB=test; fi\nnode expand.js",
	}
	node := files{
		".env": "URL=db://app:<>@db/dev", "test/.env": "URL=db://localhost/test", ".env.ci": "URL=db://app:<>@db/ci",
		"package.json": manifest("none", `"test": "node --env-file=test/.env show.js", "ci": "node --env-file .env --env-file .env.ci show.js"`),
	}
	next := files{
		".env": "API_KEY=<>base\nURL=<>", ".env.development": "API_KEY=<>dev\\$x", ".env.production": "API_KEY=<>live",
		"package.json": manifest("next", `"dev": "next dev", "build": "next build"`),
	}
	compose := files{
		".env": "API_KEY=<>base", ".env.local": "API_KEY=<>local", "compose.yaml": "name: a\nservices: {a: {image: a, environment: {K: '${API_KEY}'}}}",
		"package.json": manifest("next", `"db": "docker-compose config", "own": "docker-compose --env-file .env.local -f compose.yaml config"`),
		"db.js":        "require('child_process').execSync('docker-compose config', {stdio: 'inherit'})",
	}
	repo := files{
		"package.json":        `{"workspaces": ["apps/*"], "scripts": {"dev": "npm run dev -w apps/web", "all": "npm run dev --workspaces"}}`,
		"apps/web/.env.local": "API_KEY=<>web", "apps/web/package.json": manifest("next", `"dev": "next dev"`),
		"dev.js": "require('child_process').execSync('next dev', {cwd: 'apps/web', stdio: 'inherit'})",
	}
	rooted := and(repo, files{".env": "API_KEY=<>root"})
	for name, tc := range map[string]struct {
		files files
		// line is run by a shell, with RUN for nothing, or for Tongs. If stops is set, that must be said instead.
		line, stops string
	}{
		"an assignment in a script":   {files: expand, line: "RUN npm -s test"},
		"an assignment by env":        {files: expand, line: "RUN env DB=other node expand.js"},
		"an assignment in a rule":     {files: expand, line: "RUN make"},
		"an export":                   {files: expand, line: "RUN sh test.sh"},
		"an export in a branch":       {files: expand, line: "RUN sh maybe.sh", stops: "cannot work out URL"},
		"a secret in a branch":        {files: and(expand, files{"a.sh": "if false; then export PASSWORD=x; fi\nnode expand.js"}), line: "RUN sh a.sh", stops: "cannot work out PASSWORD"},
		"a secret of its own":         {files: expand, line: "RUN env PASSWORD=mine node expand.js"},
		"an assignment after timeout": {files: expand, line: "RUN timeout 60 env DB=x node expand.js", stops: "need different values of URL"},
		"an assignment for one":       {files: expand, line: "RUN npm -s run both", stops: "need different values of URL"},
		"a file that a script names":  {files: node, line: "RUN npm -s test"},
		"a mode that a script names":  {files: node, line: "RUN npm -s run ci"},
		"next dev":                    {files: next, line: "NODE_ENV=production RUN npm -s run dev"},
		"next build":                  {files: next, line: "NODE_ENV=development RUN npm -s run build"},
		"a workspace":                 {files: repo, line: "RUN npm -s run dev"},
		"a workspace, unseen":         {files: repo, line: "RUN node dev.js"},
		"a workspace and the root":    {files: rooted, line: "RUN npm -s run dev"},
		"a workspace by its name":     {files: rooted, line: "RUN npm -s run dev --workspace=@shop/site"},
		"cd":                          {files: rooted, line: "RUN sh -c '(cd apps/web && next dev)'"},
		"the root's file":             {files: rooted, line: "cd apps/web; RUN node --env-file=../../.env ../../show.js"},
		"a workspace with plain text": {files: and(rooted, files{"apps/web/.env.local": "API_KEY=none"}), line: "RUN npm -s run dev", stops: "by apps/web/.env.local"},
		"two workspaces": {
			files: and(repo, files{"apps/api/.env": "URL=db://app:<>@db", "apps/api/package.json": `{"scripts": {"dev": "node --env-file=.env -p process.env.URL"}}`}),
			line:  "RUN npm -s run all | grep -v '^$' | cut -d' ' -f1",
		},
		"two workspaces that disagree": {
			files: and(repo, files{"apps/api/.env": "API_KEY=<>api", "apps/api/package.json": `{"scripts": {"dev": "node --env-file=.env ../../show.js"}}`}),
			line:  "RUN npm -s run all", stops: "one takes it from apps/api/.env and another from apps/web/.env.local",
		},
		"a stranger's script": {
			files: and(rooted, files{"vendor/.git/HEAD": ""}), line: "cd vendor; RUN node --env-file=../.env ../show.js", stops: "lies outside the project",
		},
		"Compose in a script":    {files: compose, line: "RUN npm -s run db", stops: "API_KEY that is set for the project's loader is not the one that Compose had"},
		"Compose, unseen":        {files: compose, line: "RUN node db.js", stops: "TONGS_REFUSED"},
		"Compose, told the file": {files: compose, line: "RUN npm -s run own"},
		"Compose, with one key":  {files: and(compose, files{".env.local": "API_KEY=<>base"}), line: "RUN npm -s run db"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, tongs := newUser(t), binary(t, "cmd/tongs")
			u.env = append(u.env, "NODE_PATH="+testloaders.Modules(), "npm_config_update_notifier=false",
				"PATH="+filepath.Join(u.workspace, "bin")+":"+filepath.Dir(testloaders.Compose())+":"+os.Getenv("PATH"))
			for name, text := range and(and(tools, tc.files), files{".git/HEAD": ""}) {
				writeIn(t, u.workspace, name, strings.ReplaceAll(text, "<>", u.secret("key")))
			}
			must(t, os.Chmod(filepath.Join(u.workspace, "bin", "next"), 0o700))
			before, problems, err := u.apart("sh", "-c", strings.ReplaceAll(tc.line, "RUN", ""))
			if err != nil || strings.HasPrefix(before, "undefined undefined") {
				t.Fatalf("%v: %s%s", err, before, problems)
			}
			for name, text := range tc.files {
				if strings.Contains(text, "<>") {
					u.tongs("", "secret", "import", filepath.Join(u.workspace, name), "--rewrite")
				}
			}
			after, problems, err := u.apart("sh", "-c", strings.ReplaceAll(tc.line, "RUN", tongs+" run --raw --"))
			if tc.stops == "" && (err != nil || after != before) || tc.stops != "" && (err == nil || after != "" || !strings.Contains(problems, tc.stops)) {
				t.Errorf("got %v: %s%s\nwant %s%s", err, after, problems, before, tc.stops)
			}
		})
	}
}

func TestOnlyALoaderThatExpandsGetsEscapes(t *testing.T) {
	u := newUser(t)
	writeIn(t, u.workspace, ".env", "PASSWORD="+u.secret("key")+`\$x`)
	u.tongs("", "secret", "import", "--rewrite", "--loader", "next")
	for _, run := range []string{"-- printenv PASSWORD", "--env-file .env -- printenv PASSWORD", `-- sh -c 'printf "%s\n" "$PASSWORD" | cat'`} {
		if got, problems, err := u.apart("sh", "-c", binary(t, "cmd/tongs")+" run --raw "+run); got != u.secret("key")+"$x\n" {
			t.Errorf("%s: %v: %s%s", run, err, got, problems)
		}
	}
}

func TestComposeInAWorktreeTakesTheMainOnesFile(t *testing.T) {
	u := newUser(t)
	for name, text := range map[string]string{
		"shop/.env": "API_KEY=" + u.secret("key") + "\nPORT=80", "shop/.env.test": "API_KEY=none",
		"shop/.git/worktrees/tree/gitdir": "../../../../tree/.git", "tree/.git": "gitdir: ../shop/.git/worktrees/tree",
		"tree/compose.yaml": "services: {a: {image: a, environment: {K: '${API_KEY}:${PORT}'}}}",
	} {
		writeIn(t, u.workspace, name, text)
	}
	u.tongs("", "secret", "import", "shop/.env", "--rewrite")
	got, problems, err := u.apart("sh", "-c", "cd tree; "+binary(t, "cmd/tongs")+" run --raw -- "+testloaders.Compose()+" config")
	if !strings.Contains(got, "K: "+u.secret("key")+":80") {
		t.Errorf("%v: %s%s", err, got, problems)
	}
}
