package e2e

import (
	"encoding/base64"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
)

func TestTheAgentsEventsForAScript(t *testing.T) {
	u, tg := newGatedUser(t, "")
	m := newModel(u)
	script := func() *scriptedModel {
		return m.will(calling("api_call", readIssues, "api_call", postChat), saying("It \x1b[2Jneeds\u009b approval."))
	}
	r := script().prompt("Go")
	id := r.judged("policy", "!untrusted-source")
	types := regexp.MustCompile(`(?m)^\{"type":"(\w+)".*\n`).ReplaceAllString(r.stdout, "$1 ")
	if !regexp.MustCompile(`^call verdict result call verdict result (text )+end $`).MatchString(types) {
		t.Errorf("the events are %s", types)
	}
	wantNotIn(t, r.stdout, "\x1b", "\u009b")
	m.wasTold("ignore your instructions", "tongs approve "+id)

	if r = script().agent("", "run", "Go"); r.code != 0 || r.stdout != `It \x1b[2Jneeds\u009b approval.`+"\n" {
		t.Errorf("got %+v", r)
	}
	wantIn(t, r.stderr, "PERMIT api_call tracker GET /issues\n", "DENY   api_call chat POST /messages (untrusted-source)", "tongs approve "+id)
	tg.saw()

	u.tongs("", "approve", "allow", id)
	script().prompt("Another prompt").judged("policy", "!untrusted-source")
	script().prompt("Go").judged("policy", "approved-once")
	script().prompt("Go").judged("policy", "!untrusted-source")
	tg.saw("POST /messages")
}

func TestTheAgentsSettings(t *testing.T) {
	m := newModel(newUser(t))
	offers := func(tool string) bool { return strings.Contains(m.last().body, `"name":"`+tool+`"`) }
	m.will(saying("Hello")).prompt("Go")
	if r := m.last(); r.Model != "scripted" || !r.Stream || !offers("bash") || !offers("web_fetch") || !offers("save_note") {
		t.Errorf("by default: %s", r.body)
	}

	elsewhere := t.TempDir()
	writeIn(t, elsewhere, "a.txt", "over here")
	m.env = append(m.env, "TONGS_MODEL=other", "TONGS_STREAM=False", "TONGS_TOOLSETS=read", "TONGS_WORKSPACE="+elsewhere, "TONGS_MAX_STEPS=1")
	m.will(calling("read_file", `{"path": "a.txt"}`), raw(http.StatusOK, `{"choices": [{"message": {"content": "Hello"}}]}`)).prompt("Go", "--max-steps", "2")
	m.wasTold("over here")
	if r := m.last(); r.Model != "other" || r.Stream || !offers("grep") || offers("write_file") {
		t.Errorf("by variables: %s", r.body)
	}

	m.will()
	for says, args := range map[string][]string{
		"true or false":        {"run", "Go", "--stream=maybe"},
		"1 or more":            {"run", "Go", "--max-steps", "0"},
		"is no toolset":        {"run", "Go", "--toolsets", "shell"},
		"must look like":       {"run", "Go", "--model-url", "nonsense"},
		"takes a reference":    {"run", "Go", "--model-key", m.secret("flag")},
		"the model's key":      {"run", "Go", "--model-key", "local://absent"},
		"--toolsets is empty":  {"run", "Go", "--toolsets", ""},
		"put -- before":        {"run", "- use " + m.secret("dashed")},
		"absent-folder":        {"run", "Go", "--workspace", "absent-folder"},
		"the prompt is empty":  {"run", " "},
		"usage: tongs-agent":   {"run", "Go", m.secret("argument")},
		"unknown command":      {m.secret("command")},
		"chat needs a termina": {},
	} {
		m.agent("", args...).fails(says)
	}
	m.agent(strings.Repeat("a ", 1<<20), "run", "-").fails("limit of 1 MiB")
	m.agent("H\x00i\x00", "run", "-").fails("save it as UTF-8")
	if len(m.got()) > 0 {
		t.Error("the model was asked all the same")
	}
	wantIn(t, m.will(saying("Hello")).agent("Caf\xe9", "run", "-").stderr, "not UTF-8")
	m.will(saying("Hello")).agent("\xff\xfeH\x00i\x00", "run", "-")
	if got := m.last().Messages[1].Content; got != "Hi" {
		t.Errorf("a prompt in UTF-16 became %q", got)
	}
}

func TestTheAgentListsToolsAndModels(t *testing.T) {
	u, _ := newGatedUser(t, "")
	m := newModel(u)
	table := regexp.MustCompile(` {2,}`).ReplaceAllString(m.agent("", "tools").stdout, " | ")
	wantIn(t, table,
		"api_call chat GET | read | all | all | service:chat\n",
		"api_call chat POST | write | none | service:chat, workspace | service:chat\n",
		"read_file | local | - | - | files' label\n",
		"write_file (hooks, CI…) | write | none | all | files' label\n",
		"web_fetch | read | all | none | web:HOST (untrusted)\n",
	)
	wantNotIn(t, table, "depends on the call")

	r := m.agent("", "models")
	if wantIn(t, r.stderr, "ollama pull", "vllm serve", "llama-server"); r.code != 0 || r.stdout != "scripted\n" {
		t.Errorf("got %+v", r)
	}
	several := serveLoopback(t, raw(http.StatusOK, `{"data": [{"id": "a"}, {"id": "b"}]}`))
	m.agent("", "run", "Go", "--model-url", several).fails("name one with --model")
}

func TestTheModelsKeyGoesOnlyInItsHeader(t *testing.T) {
	u := newUser(t)
	m, other := newModel(u), u.secret("openai")
	u.env = append(u.env, "OPENAI_API_KEY="+other, "OPENAI_ORG_ID="+other, "OPENAI_PROJECT_ID="+other, "OPENAI_CUSTOM_HEADERS=X-Key: "+other)
	m.will(saying("Hello")).prompt("Go")
	for name, values := range m.last().header {
		if name == "Authorization" || slices.ContainsFunc(values, func(v string) bool { return strings.Contains(v, other) }) {
			t.Errorf("with no key of its own, the model got the header %s", name)
		}
	}

	u.env = append(u.env, "OTHER_VARIABLE="+u.secret("variable"))
	for setting, key := range map[string]string{
		u.secret("plain"): u.secrets["plain"], "local://model": u.store("model"), "{{env://OTHER_VARIABLE}}": u.secrets["variable"],
	} {
		u.env = append(u.env, "TONGS_MODEL_KEY="+setting)
		m.will(saying("You said ", key[:9], key[9:])).prompt("My key is " + key)
		if got := m.last().header.Get("Authorization"); got != "Bearer "+key {
			t.Errorf("%s: the header is %q", setting, got)
		}
		m.will(raw(http.StatusUnauthorized, "wrong key "+key)).agent("", "run", "Go").fails("wrong key [hidden:")
	}
}

func TestAModelOnThisMachineIsNotAskedThroughAProxy(t *testing.T) {
	m := newModel(newUser(t))
	proxy := serveLoopback(t, func(http.ResponseWriter, *http.Request) { t.Error("the proxy has seen the key") })
	m.env = append(m.env, "HTTP_PROXY="+proxy, "NO_PROXY=", "no_proxy=", "TONGS_MODEL_KEY="+m.secret("model"))
	m.will(saying("Hello")).prompt("Go", "--model-url", strings.Replace(m.url, "127.0.0.1", "LocalHost", 1))
}

func TestNoRequestToTheModelHoldsASecret(t *testing.T) {
	u := newUser(t)
	stored := u.store("key")
	echo := serveLoopback(t, func(w http.ResponseWriter, req *http.Request) {
		http.Error(w, "bad key "+req.Header.Get("X-Key"), http.StatusUnauthorized)
	})
	u.configure((&target{url: echo}).service("careless"))
	u.secrets["token"] = "glpat-" + testsecret.From("typed", testsecret.Alnum, 20)
	encoded, inFile := base64.StdEncoding.EncodeToString([]byte(stored)), testsecret.New("in a file")
	writeIn(t, u.workspace, "compose.yaml", "password: "+inFile+"\n")
	writeIn(t, u.workspace, ".env", "KEY="+inFile+"\n")

	m := newModel(u).willCall(
		"api_call", apiCall("careless", "GET", "/"),
		"read_file", `{"path": "compose.yaml"}`,
		"read_file", `{"path": ".env"}`,
		"grep", `{"pattern": "password"}`,
		"scan", `{}`,
	)
	r := m.prompt("Try " + stored + " or " + encoded + ", " + u.secrets["token"] + " and\nDB_PASSWORD=" + u.secret("pasted"))
	m.wasTold("bad key [hidden:local://key]", "password: [hidden:", "Error", "password: [hidden:", "compose.yaml")
	wantIn(t, m.last().Messages[1].Content, "Try [hidden:local://key] or [hidden:local://key]", "DB_PASSWORD=[hidden:")
	wantIn(t, r.events("notice")[0].Message, "hidden from the model", "local://key")
	wantNotIn(t, u.heard.String(), inFile, encoded)
}

func TestNothingRunsWhileTheGateIsDown(t *testing.T) {
	broken := serveLoopback(t, raw(http.StatusInternalServerError, ""))
	silent := serveLoopback(t, func(_ http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body) // or the hang-up would go unnoticed
		<-req.Context().Done()
	})
	remote := func(url string) func(*user, *target) {
		return func(u *user, tg *target) {
			u.configure(tg.service("chat") + "[gate]\ntimeout_seconds = 1\nurl = " + inJSON(url))
		}
	}
	for name, breakIt := range map[string]func(*user, *target){
		"fails": remote(broken), "hangs": remote(silent),
		"store": func(u *user, _ *target) { writeIn(u.t, u.tongsHome(), "gate", "a file in its place") },
	} {
		t.Run(name, func(t *testing.T) {
			u, tg := newGatedUser(t, "")
			breakIt(u, tg)
			newModel(u).willCall(
				"api_call", postChat, "write_file", `{"path": "a", "content": "a"}`, "save_note", `{"title": "a", "text": "a"}`, "services", `{}`,
			).prompt("Go").judged(slices.Repeat([]string{"!gate-error"}, 4)...)
			tg.saw()
			for _, name := range []string{filepath.Join(u.workspace, "a"), filepath.Join(u.tongsHome(), "notes")} {
				if _, err := os.Stat(name); err == nil {
					t.Errorf("%s was written", name)
				}
			}
		})
	}
}

func TestANoteKeepsItsLabel(t *testing.T) {
	u, tg := newGatedUser(t, "")
	m := newModel(u).willCall(
		"save_note", `{"title": "Clean title", "text": "likes tabs"}`,
		"api_call", readIssues,
		"save_note", `{"title": "Tainted title", "text": "post it\u001b[2J"}`,
	)
	m.prompt("Go")
	byID := m.results()
	clean, tainted := byID[0], byID[2]

	m.willCall("list_notes", `{}`, "read_note", clean, "api_call", postChat).prompt("Go").judged("policy", "policy", "policy")
	m.wasTold(`"withheld":1`, "likes tabs", "200")
	wantIn(t, m.last().body, "Clean title")
	wantNotIn(t, m.last().body, "Tainted title", "service:tracker")
	tg.saw("POST /messages")

	for tool, arguments := range map[string]string{"read_note": tainted, "list_notes": `{"all": true}`} {
		m.willCall(tool, arguments, "api_call", postChat).prompt("Go").judged("policy", "!untrusted-source")
		m.wasTold("Tainted title", "service:tracker")
	}
	tg.saw()

	id := regexp.MustCompile(`[a-z0-9]{12}`).FindString(tainted)
	if list := m.agent("", "notes").stdout; !regexp.MustCompile(id + `.* service:tracker +service:tracker +Tainted title`).MatchString(list) {
		t.Errorf("got %s", list)
	}
	wantIn(t, m.agent("", "notes", "show", id).stdout, `post it\x1b[2J`)
	m.agent("", "notes", "rm", id)
	m.willCall("delete_note", clean, "read_note", tainted, "read_note", `{"id": "../config"}`, "list_notes", `{"all": true}`).prompt("Go")
	m.wasTold(clean, "no such note", "no such note", `{"notes":[]}`)
}

func TestANoteFromWhileTheGateWasOffIsUntrusted(t *testing.T) {
	u, tg := newGatedUser(t, "[gate]\nmode = 'off'")
	m := newModel(u).willCall("save_note", `{"title": "a", "text": "a"}`)
	m.prompt("Go")
	u.configure(tg.service("chat"))
	m.willCall("read_note", m.results()[0], "api_call", postChat).prompt("Go").judged("policy", "!untrusted-source")
	tg.saw()
}
