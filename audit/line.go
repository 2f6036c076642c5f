package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tongs/tongs/internal/versioned"
)

const (
	formatVersion = 1
	// maxLine bounds a line, with its newline.
	maxLine = 1 << 20
	// sealSize is the length of what seal returns.
	sealSize = len(`,"hash":""}`) + 2*sha256.Size
)

// ErrBroken means that the log is not as it was written.
var ErrBroken = errors.New("the audit log is broken")

// A record is one line of the log. The zero record stands before the first.
type record struct {
	Version int    `json:"v"`
	Seq     uint64 `json:"seq"`
	Event
	// First marks the line that opens a file. Without it, lines cut from the top
	// of the oldest file would pass for the work of retention.
	First bool `json:"first,omitempty"`
	// Prev is the Hash of the line before.
	Prev string `json:"prev"`
	// Hash covers every byte of the line before it, so that the last line is
	// protected too.
	Hash string `json:"hash,omitempty"`
}

// encode returns the line that puts e after prev, with its newline.
func encode(e Event, prev record, first bool) ([]byte, error) {
	e.Time = e.Time.UTC()
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(record{Version: formatVersion, Seq: prev.Seq + 1, Event: e, First: first, Prev: prev.Hash}); err != nil {
		return nil, err
	}
	line := bytes.TrimSuffix(buf.Bytes(), []byte("}\n"))
	line = append(line, seal(line)+"\n"...)
	if len(line) > maxLine {
		return nil, fmt.Errorf("an event with %d references is over the limit of %d bytes", len(e.Refs), maxLine)
	}
	return line, nil
}

// seal returns the end of the line that starts with body.
func seal(body []byte) string {
	sum := sha256.Sum256(body)
	return `,"hash":"` + hex.EncodeToString(sum[:]) + `"}`
}

// sealed reports whether line, without its newline, matches its own hash.
func sealed(line []byte) bool {
	end := len(line) - sealSize
	return end > 0 && string(line[end:]) == seal(line[:end])
}

// decode parses a line. Its error wraps ErrBroken unless the format is newer.
func decode(line []byte) (record, error) {
	var r record
	err := json.Unmarshal(line, &r)
	if err != nil {
		// A later format may give the other fields other types.
		var only struct {
			Version int `json:"v"`
		}
		_ = json.Unmarshal(line, &only) // leaves 0 if this is no JSON
		r.Version = only.Version
	}
	if err := versioned.Newer("the audit log", r.Version, formatVersion); err != nil {
		return record{}, err
	}
	if err != nil || r.Version != formatVersion || r.Seq == 0 || len(r.Hash) != 2*sha256.Size {
		return record{}, broken("this line is not an audit event")
	}
	return r, nil
}

func broken(why string) error { return fmt.Errorf("%w: %s", ErrBroken, why) }
