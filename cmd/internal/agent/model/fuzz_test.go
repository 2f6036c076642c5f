package model

import (
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
)

// A reply is what was heard, however its bytes arrive and its lines end.
func FuzzReply(f *testing.F) {
	for _, body := range []string{
		`data: {"choices":[{"delta":{"content":"a","tool_calls":[{"index":0,"id":"1","function":{"name":"f","arguments":"{"}}]}}]}` + "\n\n: ping\n\n" +
			`data: {"choices":[{"delta":{"tool_calls":[{"function":{"arguments":"}"}},{"function":{"name":"f","arguments":{}}}]}}]}` + "\n\ndata: [DONE]",
		`{"choices":[{"message":{"content":[{"type":"text","text":"é"}],"refusal":"no"},"finish_reason":"stop"}]}`,
		`data: {"choices":[{"finish_reason":"length"}]}`, "event: error\n" + `data: {"error":{"message":"m","code":429}}`, " <html>",
	} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		want, wantErr := assemble(body)
		if len(want.Calls) > maxCalls {
			t.Fatalf("it has %d calls", len(want.Calls))
		}
		var heard strings.Builder
		a := assembly{heard: func(text string) { heard.WriteString(text) }}
		var got Reply
		err := a.read(&http.Response{Body: io.NopCloser(iotest.OneByteReader(strings.NewReader(body)))})
		if err == nil {
			got, err = a.reply()
		}
		if (err == nil) != (wantErr == nil) || !reflect.DeepEqual(got, want) || err == nil && heard.String() != got.Text {
			t.Fatalf("byte by byte it is %+v, %v, heard as %q, and whole %+v, %v", got, err, heard.String(), want, wantErr)
		}
		if wantErr != nil || strings.ContainsAny(body, "\r\x00") {
			return
		}
		got, err = assemble(strings.ReplaceAll(body, "\n", "\r\n"))
		if err != nil || got.Text != want.Text || len(got.Calls) != len(want.Calls) {
			t.Fatalf("with CRLF it is %+v, %v, and not %+v", got, err, want)
		}
	})
}
