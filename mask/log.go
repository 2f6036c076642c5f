package mask

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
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
// next. A value that holds a secret becomes a string; any other keeps its type.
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
		masked[i] = slog.Attr{Key: h.text(a.Key), Value: h.value(a.Value.Resolve())}
	}
	return masked
}

func (h logHandler) value(v slog.Value) slog.Value {
	if v.Kind() == slog.KindGroup {
		return slog.GroupValue(h.attrs(v.Group())...)
	}
	forms := []string{fmt.Sprintf("%+v", v.Any())}
	if v.Kind() == slog.KindAny { // a handler may print either form, and only JSON follows pointers
		encoded, _ := json.Marshal(v.Any())
		forms = append(forms, string(encoded))
	}
	for _, form := range forms {
		if masked := h.text(form); masked != form {
			return slog.StringValue(masked)
		}
	}
	return v
}

func (h logHandler) text(text string) string {
	text, _ = String(h.sanitizer, text, Options{})
	return text
}
