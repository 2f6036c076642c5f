package runner

import (
	"bytes"
	"encoding/json"
	"io"
	"mime/multipart"
	"slices"
	"strings"
	"testing"
)

// streamSetsMethod is bodySetsMethod for a body that comes in parts of a size.
func streamSetsMethod(kind, body string, size int) bool {
	finder := methodFinder(kind, true)
	for part := range slices.Chunk([]byte(body), size) {
		if _, err := finder.Write(part); err != nil {
			return true
		}
	}
	return false
}

func TestOnlyAFieldSetsTheMethod(t *testing.T) {
	const (
		form  = "multipart/form-data; boundary=X"
		field = "Content-Disposition: form-data; name=\"_method\"\r\n\r\nDELETE"
		file  = "--X\r\nContent-Disposition: form-data; name=file\r\n\r\n"
	)
	for name, c := range map[string]struct {
		kind, body string
		want       bool
	}{
		"a mention in a file":  {form, file + field, false},
		"a longer name":        {form, "--X\r\n" + strings.Replace(field, "_method", "_methods", 1), false},
		"a list":               {"application/json", `[{"_method":"DELETE"}]`, false},
		"a later line":         {"application/x-ndjson", "{}\n" + `{"_method":"DELETE"}`, false},
		"after a list":         {"application/JSON", `{"a":[{}],"_method":"DELETE"}`, true},
		"after a file":         {form, file + "a\r\n--X\r\n" + field, true},
		"after an empty file":  {form, file + "--X\r\n" + field, true},
		"after an empty line":  {form, file + "\r\n--X\r\n\r\n" + field, true},
		"bare line feeds":      {form, strings.ReplaceAll(file+"a\n--X\n"+field, "\r", ""), true},
		"two boundaries":       {form + "; boundary=Y", file + "\r\n--Y\r\n" + field, true},
		"one within the other": {`multipart/form-data; boundary="Xboundary=Y"`, file + "\r\n--Y\r\n" + field, true},
	} {
		if got := bodySetsMethod(c.kind, c.body); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
		for size := 1; size <= len(c.body); size++ {
			if got := streamSetsMethod(c.kind, c.body, size); got != c.want {
				t.Errorf("%s, in parts of %d: got %v", name, size, got)
			}
		}
	}
}

func FuzzMethodSearch(f *testing.F) {
	f.Add(`{"a":["}"],"_m\u0065thod":1}`, uint8(2))
	f.Add("--X\r\nContent-Disposition: form-data; name=_method\r\n\r\nPUT\r\n--X--\r\n", uint8(0))
	f.Fuzz(func(t *testing.T, body string, size uint8) {
		const form = "multipart/form-data; boundary=X"
		streamed := func(kind, body string) bool { return streamSetsMethod(kind, body, int(size)+1) }
		if json.Valid([]byte(body)) && streamed("json", body) != bodySetsMethod("json", body) || streamed(form, body) != bodySetsMethod(form, body) {
			t.Fatalf("%q is judged otherwise when it streams", body)
		}
		for _, name := range []string{"method", "_method"} {
			var upload bytes.Buffer
			w := multipart.NewWriter(&upload)
			file, _ := w.CreateFormFile("file", "a")
			_, _ = io.WriteString(file, body)
			_ = w.WriteField(name, "DELETE")
			if got := streamed(w.FormDataContentType(), upload.String()); got != (name == "_method") {
				t.Fatalf("%s after the file %q: got %v", name, body, got)
			}
		}
	})
}
