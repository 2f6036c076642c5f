package runner

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"mime"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/internal/found"
	"github.com/tongs/tongs/internal/workspace"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mask/detect"
	"github.com/tongs/tongs/runner/internal/jq"
	"github.com/tongs/tongs/runner/internal/jsoncut"
)

// maxSearched is how much of a download's start is searched for secrets that are not known.
const maxSearched = 1 << 20

// How much of a JSON reply is read to cut it well, and to select from it.
const maxFitted, maxSelected = 1 << 20, 8 << 20

// maxReserved bounds the memory that a Content-Length can claim ahead of its body.
const maxReserved = 4 << 20

// contentType returns the media type, and a decoder if the charset is not UTF-8.
func contentType(resp *http.Response) (kind string, decoder transform.Transformer) {
	header := resp.Header.Get("Content-Type")
	kind, _, _ = mime.ParseMediaType(header)
	if encoding, name, declared := charset.DetermineEncoding(nil, header); declared && name != "utf-8" {
		decoder = unicode.BOMOverride(encoding.NewDecoder())
	}
	return kind, decoder
}

// mintsFrom names the service, unless the request has failed and so made nothing.
func (c *Call) mintsFrom(resp *http.Response) string {
	if resp.StatusCode/100 != 2 {
		return ""
	}
	return c.api.name
}

// show puts the start of a text body into result. It reads no further than it must.
func (r *Runner) show(ctx context.Context, call *Call, resp *http.Response, selection string, result *CallResult) error {
	kind, decoder := contentType(resp)
	var body io.Reader = resp.Body
	raw := call.sanitizer.Writer(io.Discard, forPrograms)
	if decoder != nil {
		body = transform.NewReader(io.TeeReader(body, raw), decoder)
	}
	// Twice as much is read as can be shown, as markers may be shorter than what they hide.
	read := &head{limit: 2*min(r.limits.MaxOutput, math.MaxInt/4) + 2*detect.MaxMatch}
	if selection != "" {
		read.limit = max(read.limit, maxSelected)
	} else if strings.HasSuffix(kind, "json") { // so that a cursor after a long list is kept
		read.limit = max(read.limit, maxFitted)
	}
	read.text.Grow(int(min(max(resp.ContentLength, 0), int64(read.limit), maxReserved)))
	_, err := copyPooled(read, body)
	isCut := errors.Is(err, errFull)
	if err = cmp.Or(raw.Close(), err); err != nil && !isCut {
		return fmt.Errorf("its body broke off: %w", err)
	}
	_ = r.Preload(ctx) // a value may have been stored meanwhile; what was known stays so
	actual, hide := read.text.String(), call.hider(ctx, call.mintsFrom(resp))
	concealed := found.Replace(r.detector, "", call.replaceMarked(resp, actual, hide), hide)
	// After the body, which may mint the same value, and before that is masked, as it may repeat one.
	call.concealHeader(ctx, resp)
	text, hidden := mask.String(call.sanitizer, concealed, mask.Options{})
	call.Hid(hidden)
	text = found.KeepJSON(text, concealed)
	if isCut && call.plan.Action.Effect >= flow.Write {
		call.warn("the reply was not read to its end, so a new secret further on was not kept")
	}
	if isCut { // its end may be the start of a secret
		text = text[:max(len(text)-detect.MaxMatch, 0)]
	} else if text != actual {
		call.showed(resp.Request, text, actual)
	}
	// Decoding by a false charset spells a secret in other letters.
	for label := range raw.Hidden() {
		if hidden[label] < raw.Hidden()[label] {
			call.Hid(raw.Hidden())
			result.Truncated, result.Note = true, "the body holds a secret and is not in the charset that it names, so it is not shown"
			return nil
		}
	}

	if selection != "" {
		text, isCut = r.selectIn(ctx, call, resp, selection, text, isCut)
	}
	r.cut(text, kind, isCut, result)
	return nil
}

// selectIn returns the text as it is if the expression cannot be applied: the call has had its effect.
func (r *Runner) selectIn(ctx context.Context, call *Call, resp *http.Response, expression, text string, isStart bool) (string, bool) {
	var selected string
	var err error
	switch {
	case resp.StatusCode/100 != 2:
		err = fmt.Errorf("the status is %d", resp.StatusCode)
	case isStart:
		err = fmt.Errorf("the body is larger than %d MiB", maxSelected>>20)
	default:
		selected, err = jq.Run(ctx, expression, strings.TrimPrefix(text, found.BOM), maxSelected)
	}
	if err != nil {
		call.warn("select was not applied: " + call.Mask(err.Error(), mask.Options{}))
		return text, isStart
	}
	return call.Mask(call.Conceal(ctx, "", "", selected), mask.Options{}), false // it may have decoded something
}

// cut puts as much of a masked body into result as may be shown.
func (r *Runner) cut(text, kind string, isStart bool, result *CallResult) {
	const advice = "; ask for a smaller page, or call with select or save_to"
	if result.Truncated = isStart || len(text) > r.limits.MaxOutput; result.Truncated {
		if fitted, lacks, ok := jsoncut.Fit(strings.ToValidUTF8(text, "?"), isStart, r.limits.MaxOutput); ok {
			if result.Body, result.Truncated = fitted, lacks != ""; result.Truncated {
				result.Note = "the body is cut, and lacks " + lacks + advice
			}
			return
		}
		text = text[:min(len(text), r.limits.MaxOutput)]
		if end := strings.LastIndex(text, "\n"); end > len(text)/2 { // so that each line of results stays valid
			text = text[:end+1]
		}
		result.Note = fmt.Sprint("the body is cut at ", len(text), " bytes", advice)
	}
	for i := 1; i < utf8.UTFMax && result.Truncated; i++ {
		if c, size := utf8.DecodeLastRuneInString(text); c == utf8.RuneError && size == 1 {
			text = text[:len(text)-1] // cut inside a character
		}
	}
	valid := utf8.ValidString(text)
	if strings.Contains(text, "\x00") || !isTextual(kind) && !valid {
		result.Truncated, result.Note = true, "the body is binary; to get it, call with save_to"
		return
	}
	if result.Body = text; !valid {
		result.Body = strings.ToValidUTF8(text, "?")
	}
}

func isTextual(kind string) bool {
	return strings.HasPrefix(kind, "text/") || kind == formType ||
		slices.ContainsFunc([]string{"json", "jsonl", "xml", "yaml", "toml", "javascript", "graphql"}, func(format string) bool {
			return strings.HasSuffix(kind, format)
		})
}

// canSave checks save_to before the request is sent.
func (r *Runner) canSave(method, name string) error {
	if method == http.MethodHead {
		return errors.New("the answer to HEAD has no body; use GET")
	}
	rel, err := r.workspace.Resolve(name)
	if err != nil {
		return err
	}
	for _, p := range r.programs { // also one that is not there yet
		if own, err := r.workspace.Resolve(cmp.Or(p.path, p.Path)); err == nil && own != "." && strings.EqualFold(own, rel) {
			return fmt.Errorf("%q is %w", name, workspace.ErrProgram)
		}
	}
	return r.workspace.CanWrite(name)
}

// whyNotSave explains a response whose body is not the thing that was asked for. Only 200
// says that an empty one is, and the body of a 202 tells of work that has yet to be done.
func (r *Runner) whyNotSave(resp *http.Response, name string) string {
	status := fmt.Sprint("nothing was saved, as the status is ", resp.StatusCode)
	if resp.StatusCode/100 != 2 {
		return status
	}
	if resp.StatusCode == http.StatusOK {
		return ""
	}
	body := bufio.NewReader(resp.Body)
	resp.Body = struct {
		io.Reader
		io.Closer
	}{body, resp.Body}
	if first, _ := body.Peek(1); len(first) == 0 {
		return status + " and there is no body"
	}
	if info, err := os.Stat(r.workspace.Join(name)); err == nil && info.Size() > 0 && resp.StatusCode == http.StatusAccepted {
		return status + ", which is no result yet, and the file has content"
	}
	return ""
}

// save writes the body to a file byte for byte, or not at all. It goes through
// the sanitizer, so that a secret never reaches even the temporary file.
func (r *Runner) save(call *Call, resp *http.Response, name string, deadline *time.Timer, result *CallResult) error {
	tooLarge := fmt.Errorf("its body is larger than %d bytes, so nothing was saved", r.limits.MaxDownload)
	if resp.ContentLength > r.limits.MaxDownload {
		return tooLarge
	}
	return r.workspace.Write(name, func(file io.Writer) error {
		stream := call.sanitizer.Writer(file, forPrograms)
		body := io.TeeReader(io.LimitReader(resp.Body, r.limits.MaxDownload+1), postpone{deadline, r.limits.CallTimeout})
		// The body is also searched as its reader will see it.
		text := call.sanitizer.Writer(io.Discard, forPrograms)
		closeDecoder := func() error { return nil }
		if _, decoder := contentType(resp); decoder != nil {
			decoding := transform.NewWriter(text, decoder)
			body, closeDecoder = io.TeeReader(body, decoding), decoding.Close
		}
		start := newEnds(2 * maxSearched)
		n, err := copyPooled(stream, io.TeeReader(body, start))
		err = cmp.Or(err, stream.Close(), closeDecoder(), text.Close())
		hidden := mask.Report{}
		maps.Copy(hidden, stream.Hidden())
		maps.Copy(hidden, text.Hidden())
		call.Hid(hidden)
		switch {
		case err != nil:
			return fmt.Errorf("nothing was saved: %w", err)
		case n > r.limits.MaxDownload:
			return tooLarge
		case len(hidden) > 0:
			labels := strings.Join(slices.Sorted(maps.Keys(hidden)), ", ")
			return fmt.Errorf("its body holds a secret (%s), so nothing was saved", labels)
		}
		result.Note = fmt.Sprintf("saved %d bytes to %s", n, name)
		// Nothing in the file tells that a marked field is secret, so the session has to remember it.
		saved := string(start.head)
		rest := call.replaceMarked(resp, saved, func(name, value string) string { return call.found.Hide(call.plan.Target, name, value, nil) })
		if found.Replace(r.detector, "", rest, func(_, _ string) string { return "" }) == saved {
			return nil
		}
		result.Note += "; it holds secrets, so only its owner can read it"
		return file.(*os.File).Chmod(0o600)
	})
}

// postpone restarts a timer whenever data arrives.
type postpone struct {
	timer *time.Timer
	by    time.Duration
}

func (p postpone) Write(data []byte) (int, error) {
	p.timer.Reset(p.by)
	return len(data), nil
}

const formType = "application/x-www-form-urlencoded"

// A form repeats a name for each value below it, so a small object can make a huge one.
const (
	maxFormName = 1 << 10
	maxForm     = 16 << 20
)

// encodeForm spells a JSON object as a form, with nested values in brackets:
// items[0][price]=5. Null and what is empty have an empty value, which unsets a field.
func encodeForm(object string) (string, error) {
	var fields map[string]any
	decoder := json.NewDecoder(strings.NewReader(object))
	decoder.UseNumber()
	if decoder.Decode(&fields) != nil {
		return "", errors.New("a form needs an object, or text that is already encoded")
	}
	var f form
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		f.add(name, fields[name])
	}
	return strings.TrimPrefix(f.text.String(), "&"), f.err
}

type form struct {
	text strings.Builder
	err  error
}

func (f *form) add(name string, value any) {
	if f.err == nil && (len(name) > maxFormName || f.text.Len() > maxForm) {
		f.err = fmt.Errorf("a form may have %d MiB, and a name in it %d bytes", maxForm>>20, maxFormName)
	}
	if f.err != nil {
		return
	}
	before, text := f.text.Len(), ""
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			f.add(name+"["+key+"]", value[key])
		}
	case []any:
		for i, item := range value {
			f.add(name+"["+strconv.Itoa(i)+"]", item)
		}
	case string, json.Number, bool:
		text = fmt.Sprint(value)
	}
	if f.text.Len() == before { // nothing lies below it
		f.text.WriteString("&" + url.QueryEscape(name) + "=" + url.QueryEscape(text))
	}
}
