package tool

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/tongs/tongs/internal/jsonmap"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/runner"
)

// maskResult masks each text by itself, so that JSON stays JSON whatever the sanitizer does.
func maskResult(call *runner.Call, r Result) (_ Result, err error) {
	r.reply = nil // a host's tool may have changed a reply
	if r.Content != nil {
		return maskMCP(call, r)
	}
	if r.Structured == nil {
		r.Structured = json.RawMessage("{}")
	}
	r.Structured, err = jsonmap.Texts(r.Structured, call.MaskField)
	return r, err
}

// maskMCP masks any MCP result. A file in it is in base64, and is masked as its reader will
// see it. A marker would corrupt one that is no text, so that passes whole or not at all.
func maskMCP[T any](call *runner.Call, result T) (T, error) {
	var unmaskable error
	result, err := jsonmap.Value(result, func(path []string, text string) string {
		if slices.Equal(path, []string{"requestState"}) { // it must come back as it was, and may look like a token
			return call.Mask(text, mask.Options{KnownOnly: true})
		}
		file, isFile := fileAt(path, text)
		if !isFile {
			return call.MaskField(path, text)
		}
		isText := utf8.ValidString(file)
		masked := call.Mask(file, mask.Options{KnownOnly: !isText})
		if masked == file {
			return call.Mask(text, mask.Options{KnownOnly: true})
		}
		if !isText {
			unmaskable = errors.New("the result is withheld, as a binary file in it holds a secret")
		}
		return base64.StdEncoding.EncodeToString([]byte(masked))
	})
	return result, cmp.Or(unmaskable, err)
}

// fileAt decodes text if it stands where MCP has an image, a sound or a resource's bytes.
func fileAt(path []string, text string) (_ string, ok bool) {
	if len(path) < 2 || !slices.Contains([]string{"content", "contents", "messages"}, path[0]) ||
		!slices.Contains([]string{"data", "blob"}, path[len(path)-1]) {
		return "", false
	}
	file, err := base64.StdEncoding.DecodeString(text)
	return string(file), err == nil
}
