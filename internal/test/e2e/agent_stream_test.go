package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
)

var (
	// The arguments of two calls, and the halves of each, as JSON strings.
	argsA, argsB = apiCall("chat", "GET", "/a"), apiCall("chat", "GET", "/b")
	wholeA       = inJSON(argsA)
	wholeB       = inJSON(argsB)
	headOfBoth   = inJSON(argsA[:20])
	tailA, tailB = inJSON(argsA[20:]), inJSON(argsB[20:])
)

// opening is the fragment that names a call, and more one that goes on with it.
func opening(keys, arguments string) string {
	return callChunk(`{` + keys + `"function": {"name": "api_call", "arguments": ` + arguments + `}}`)
}

func moreOf(keys, arguments string) string {
	return callChunk(`{` + keys + `"function": {"arguments": ` + arguments + `}}`)
}

// Each reply is a step of one conversation, and spells the same two calls.
func TestTheAgentReadsEveryServersCalls(t *testing.T) {
	const first, second, done = `"index": 0, `, `"index": 1, `, "[DONE]"
	a, b, end := opening(first+`"id": "a", `, wholeA), opening(second+`"id": "b", `, wholeB), finishChunk("tool_calls")
	whole := func(a, b string) string {
		return fmt.Sprintf(`{"choices": [{"message": {"content": null, "tool_calls": [
			{"function": {"name": "api_call", "arguments": %s}}, {"function": {"name": "api_call", "arguments": %s}}]}}]}`, a, b)
	}
	quirks := []struct{ name, body string }{
		{"none", sse(a, b, end, `{"choices": [], "usage": {}}`, done)},
		{"interleaved", sse(opening(first, headOfBoth), opening(second, headOfBoth), moreOf(first, tailA), moreOf(second, tailB), end, done)},
		{"no index", sse(opening(`"id": "a", `, headOfBoth), moreOf("", tailA), opening(`"id": "b", `, headOfBoth), moreOf("", tailB), end, done)},
		{"index always 0", sse(a, opening(first+`"id": "b", `, wholeB), end, done)},
		{"index always 0, and no id", sse(opening(first, wholeA), opening(first, wholeB), end, done)},
		{"one id for both", sse(a, opening(second+`"id": "a", `, wholeB), end, done)},
		{"no arguments at first", sse(callChunk(`{"index": 0, "function": {"name": "api_call"}}`), moreOf(first, wholeA), opening(second, "null"), moreOf(second, wholeB), end, done)},
		{"a new id on each fragment", sse(opening(first+`"id": "x", `, headOfBoth), moreOf(first+`"id": "y", `, tailA), b, end, done)},
		{"the name on each fragment", sse(opening(first+`"id": "a", `, headOfBoth), opening(first+`"id": "a", `, tailA), b, end, done)},
		{"arguments as an object", sse(opening(first, argsA), opening(second, argsB), end, done)},
		{"an empty finish", sse(a, b, finishChunk(""), done)},
		{"a finish of stop", sse(a, b, finishChunk("stop"), done)},
		{"two finishes", sse(a, end, b, finishChunk("stop"), done)},
		{"no [DONE], nor a last empty line", strings.TrimSpace(sse(a, b, end))},
		{"comments", ": PROCESSING\n\n" + sse(a) + ": ping\n\n" + sse(b, end, done)},
		{"CRLF", strings.ReplaceAll(sse(a, b, end, done), "\n", "\r\n")},
		{"no stream", "\n\n" + whole(wholeA, wholeB)},
		{"no stream, and objects", whole(argsA, argsB)},
	}
	u, _ := newGatedUser(t, "")
	var replies []http.HandlerFunc
	for _, q := range quirks {
		replies = append(replies, raw(http.StatusOK, q.body))
	}
	m := newModel(u).will(append(replies, saying("All done."))...)
	m.prompt("Go").judged(slices.Repeat([]string{"policy"}, 2*len(quirks))...)
	for i, q := range quirks {
		calls := m.last().Messages[2+3*i].Calls
		if len(calls) != 2 || calls[0].Function.Arguments != argsA || calls[1].Function.Arguments != argsB {
			t.Fatalf("%s: got %+v", q.name, calls)
		}
	}
}

func TestTheAgentRunsNothingOfAReplyThatEndsBadly(t *testing.T) {
	u, tg := newGatedUser(t, "")
	m, post := newModel(u), opening(`"index": 0, `, inJSON(postChat))
	for _, c := range []struct{ body, reason, says string }{
		{sse(post), "failed", "broke off"},
		{sse(post, `{"choices": [{"del`), "failed", "broke off"},
		{sse(post, `{"error": {"code": 400, "message": "provider gave up"}}`, "[DONE]"), "failed", "provider gave up"},
		{sse(post, `{"choices": [{"error": {"message": "provider gave up"}, "finish_reason": "error"}]}`, "[DONE]"), "failed", "provider gave up"},
		{sse(post) + "event: error\n" + sse("out of memory", "[DONE]"), "failed", "out of memory"},
		{sse(post, finishChunk("content_filter"), "[DONE]"), "failed", "content_filter"},
		{sse(post, finishChunk("length"), finishChunk("stop"), "[DONE]"), "context_full", "cut off"},
		{sse(append(slices.Repeat([]string{post}, 65), "[DONE]")...), "failed", "more than 64 calls"},
		{`{"error": "no such model"}`, "failed", "no such model"},
		{"<!doctype html>", "failed", "ends in /v1"},
		{sse(finishChunk("stop"), "[DONE]"), "failed", "empty"},
		{"", "failed", "broke off"},
	} {
		r := m.will(raw(http.StatusOK, c.body)).agent("", "run", "--json", "Go")
		r.fails(c.says)
		if end := r.events("end"); len(end) != 1 || end[0].Reason != c.reason {
			t.Errorf("%q: the end is %+v, want %s", c.body, end, c.reason)
		}
	}
	m.will(saying(`<tool_call>{"name": "api_call", "arguments": ` + postChat + `}</tool_call>`)).prompt("Go").judged()
	tg.saw()
}

func TestABadCallGoesBackToTheModel(t *testing.T) {
	u, tg := newGatedUser(t, "")
	m := newModel(u).will(calling(
		"api_call", strings.TrimSuffix(postChat, "}"),
		"api_call", "["+postChat+"]",
		"api_call", `{"service": 7}`,
		"approve", `{}`,
		"", `{}`,
		"services", "",
	), saying("Sorry."))
	m.prompt("Go").judged("!invalid-call", "!invalid-call", "!invalid-call", "!invalid-call", "!invalid-call", "policy")
	m.wasTold("not one JSON object", "not one JSON object", "invalid arguments", "unknown tool", "Error", "tracker")
	tg.saw()
	u.says("unknown +refused .* approve", "audit")
}

func TestTheAgentTriesABusyServerAgain(t *testing.T) {
	m := newModel(newUser(t))
	busy, failing := raw(http.StatusTooManyRequests, `{"error": {"message": "slow down"}}`), raw(http.StatusBadGateway, "<html>")
	r := m.will(busy, failing, raw(http.StatusOK, sse(`{"error": {"code": 503, "message": "loading"}}`)), saying("Hello")).agent("", "run", "Go")
	if wantIn(t, r.stderr, "trying again", "slow down", "502", "loading"); r.code != 0 || r.stdout != "Hello\n" {
		t.Errorf("got %+v", r)
	}
	for _, c := range []struct {
		reply http.HandlerFunc
		tries int
		says  string
	}{
		{failing, 5, "502"},
		{raw(http.StatusUnauthorized, ""), 1, "TONGS_MODEL_KEY"},
		{raw(http.StatusOK, sse(textChunk("Half. "), `{"error": {"code": 502, "message": "gone"}}`)), 1, "gone"}, // it would say that twice
		{raw(http.StatusBadRequest, `{"error": {"message": "This model's maximum context length is 8192 tokens"}}`), 1, "context is full"},
		{raw(http.StatusInternalServerError, `{"error": {"type": "exceed_context_size_error", "message": "too long"}}`), 1, "context is full"},
		{http.RedirectHandler("/v1/chat/completions", http.StatusTemporaryRedirect).ServeHTTP, 1, "no redirect is followed"},
	} {
		m.will(slices.Repeat([]http.HandlerFunc{c.reply}, 9)...).agent("", "run", "Go").fails(c.says)
		if len(m.got()) != c.tries {
			t.Errorf("%s: %d tries, want %d", c.says, len(m.got()), c.tries)
		}
	}
}

func TestTheAgentStopsAtItsStepLimit(t *testing.T) {
	m := newModel(newUser(t))
	for steps, flags := range map[int][]string{25: nil, 2: {"--max-steps", "2"}} {
		r := m.will(slices.Repeat([]http.HandlerFunc{calling("services", "{}")}, 30)...).agent("", append(flags, "run", "--json", "Go")...)
		r.fails("--max-steps")
		if end := r.events("end"); len(m.got()) != steps || end[0].Reason != "step_limit" || end[0].Steps != steps {
			t.Errorf("%d requests and %+v, want %d", len(m.got()), end, steps)
		}
	}
}
