package mask

import (
	"context"
	"encoding"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"slices"
)

// Records returns a writer that masks each write as a whole and passes it on at once,
// as a logger needs. It does not see a secret that is split between two writes.
func Records(s Sanitizer, w io.Writer) io.Writer { return records{s, w} }

type records struct {
	sanitizer Sanitizer
	to        io.Writer
}

func (r records) Write(p []byte) (int, error) {
	text, _ := String(r.sanitizer, string(p), Options{})
	if _, err := io.WriteString(r.to, text); err != nil {
		return 0, err
	}
	return len(p), nil
}

// LogHandler returns a handler that masks each record's message, keys and values for
// next. A value that holds no secret is passed on as it is.
func LogHandler(s Sanitizer, next slog.Handler) slog.Handler {
	return logHandler{sanitizer: s, next: next}
}

type logHandler struct {
	sanitizer Sanitizer
	next      slog.Handler
	// with is applied for each record, as a secret may be learned after it was attached.
	with []attachment
}

// An attachment is a group or attributes.
type attachment struct {
	group string
	attrs []slog.Attr
}

func (h logHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.next.Enabled(ctx, level)
}

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.with = append(slices.Clip(h.with), attachment{attrs: attrs})
	return h
}

func (h logHandler) WithGroup(name string) slog.Handler {
	h.with = append(slices.Clip(h.with), attachment{group: name})
	return h
}

func (h logHandler) Handle(ctx context.Context, r slog.Record) error {
	next := h.next
	for _, a := range h.with {
		if a.group != "" {
			next = next.WithGroup(h.text(a.group))
		} else {
			next = next.WithAttrs(h.attrs(a.attrs))
		}
	}
	masked := slog.NewRecord(r.Time, r.Level, h.text(r.Message), r.PC)
	masked.AddAttrs(h.attrs(slices.Collect(r.Attrs))...)
	return next.Handle(ctx, masked)
}

func (h logHandler) attrs(attrs []slog.Attr) []slog.Attr {
	masked := make([]slog.Attr, len(attrs))
	for i, a := range attrs {
		masked[i] = slog.Attr{Key: h.text(a.Key), Value: h.value(a.Key, a.Value.Resolve())}
	}
	return masked
}

func (h logHandler) value(key string, v slog.Value) slog.Value {
	if v.Kind() == slog.KindGroup {
		return slog.GroupValue(h.attrs(v.Group())...)
	}
	// These are the forms in which slog's handlers would write it.
	text := fmt.Sprintf("%+v", v.Any())
	encoded, _ := json.Marshal(v.Any())
	if m, ok := v.Any().(encoding.TextMarshaler); ok && encoded != nil {
		marshalled, _ := m.MarshalText()
		text = string(marshalled)
	} else if bytes := reflect.ValueOf(v.Any()); bytes.Kind() == reflect.Slice && bytes.Type().Elem().Kind() == reflect.Uint8 {
		text = string(bytes.Bytes())
	}
	masked, inText := Field(h.sanitizer, []string{key}, text, Options{})
	maskedJSON, inJSON, err := JSON(h.sanitizer, encoded, Options{})
	switch _, isError := v.Any().(error); {
	case len(inText)+len(inJSON) == 0:
		return v
	case v.Kind() != slog.KindAny || isError || err != nil || encoded[0] == '"':
		return slog.StringValue(masked)
	}
	return slog.AnyValue(maskedValue{masked, maskedJSON})
}

// A maskedValue keeps the two forms apart, as each may leave out what the other shows.
type maskedValue struct {
	text string
	json []byte
}

func (v maskedValue) String() string               { return v.text }
func (v maskedValue) MarshalJSON() ([]byte, error) { return v.json, nil }

func (h logHandler) text(text string) string {
	text, _ = String(h.sanitizer, text, Options{})
	return text
}
