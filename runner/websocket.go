package runner

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/internal/found"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/runner/internal/wsframe"
)

// A WebSocket is one call, from its handshake until either end hangs up. Each message is read
// whole before any of it is passed on, as a secret may lie across fragments.

const (
	extensions = "Sec-Websocket-Extensions"
	// linger is how long the service may take to accept the last messages of a client that has gone.
	linger = 5 * time.Second
)

// prepareSocket turns the op of a GET into that of a handshake.
func (t transport) prepareSocket(req *http.Request, op *Op[*http.Response]) error {
	op.Target += " (WebSocket)"
	p, err := t.api.ClassifySocket(req.URL)
	if err != nil {
		return refuse("service %s: %w", t.api.name, err)
	}
	action := p.Action(p.Effect, flow.Service(t.api.name))
	action.Produces, action.Task = op.Action.Produces, op.Action.Task+", with any message on a WebSocket"
	op.Action, op.Arguments = action, op.Arguments+"(a WebSocket, whose messages are not judged)"
	req.Header = req.Header.Clone()
	drop(req.Header, extensions) // a compressed message could not be checked
	return nil
}

// A socketBody is the client's end. As with net/http, the body of a 101 can be written to.
type socketBody struct {
	*maskedBody
	io.Writer
}

// Close tells why the socket was cut off, if it was: a client may stop reading at the Close message.
func (b socketBody) Close() error {
	err := b.maskedBody.Close()
	return errors.Join(err, b.failure)
}

// carrySocket passes head to body, and then messages both ways.
func (t transport) carrySocket(call *Call, handshake *http.Request, head *http.Response, body *maskedBody) error {
	service, ok := head.Body.(io.ReadWriteCloser)
	defer head.Body.Close()
	if !ok || !strings.EqualFold(head.Header.Get("Upgrade"), "websocket") || head.Header[extensions] != nil {
		return errors.New("the answer is no plain WebSocket, so it cannot be checked for secrets")
	}
	fromClient, toService := io.Pipe()
	hangUp := sync.OnceValue(func() *time.Timer {
		_ = toService.Close()
		return time.AfterFunc(linger, func() { _ = service.Close() })
	})
	head.Body, body.closeSource = socketBody{body, toService}, func() error { hangUp(); return nil }
	body.head <- head

	sent := make(chan error, 1)
	go func() {
		// If the service has gone, what it sent before is still to be read.
		err := relay(wsframe.NewReader(fromClient, true), func(m wsframe.Message) error {
			err := t.checkMessage(call, handshake, m)
			if err == nil {
				_ = wsframe.Write(service, m, true)
			}
			return err
		})
		_, _ = fromClient.Close(), service.Close()
		sent <- err
	}()
	err := relay(wsframe.NewReader(service, false), func(m wsframe.Message) error {
		t.refresh(handshake)
		m, err := maskMessage(call, m)
		if err != nil {
			return err
		}
		return wsframe.Write(body.writer, m, false)
	})
	defer hangUp().Stop()
	if fault, ok := errors.AsType[*wsframe.Error](errors.Join(<-sent, err)); ok {
		_ = wsframe.Write(body.writer, wsframe.Closing(fault.Code, "tongs: "+fault.Reason), false) // the client may have gone
		return fault
	}
	if body.closed.Load() {
		return nil
	}
	return err
}

// relay hands each message to pass. However a connection ends after a Close, that is no failure.
func relay(from *wsframe.Reader, pass func(wsframe.Message) error) error {
	for closing := false; ; {
		m, err := from.Next()
		if err != nil && closing || errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := pass(m); err != nil {
			return err
		}
		closing = closing || m.Kind == wsframe.Close
	}
}

// maskMessage puts markers into text. Anything else it passes unchanged or not at all.
func maskMessage(call *Call, m wsframe.Message) (wsframe.Message, error) {
	const codeSize = 2
	masked, hidden := mask.String(call.sanitizer, string(m.Data), forPrograms)
	call.Hid(hidden)
	switch {
	case len(hidden) == 0:
		return m, nil
	case m.Kind == wsframe.Text:
		m.Data = []byte(found.KeepJSON(masked, string(m.Data)))
	case m.Kind == wsframe.Close && len(m.Data) > codeSize && strings.HasPrefix(masked, string(m.Data[:codeSize])):
		m = wsframe.Closing(binary.BigEndian.Uint16(m.Data), masked[codeSize:])
	default:
		labels := strings.Join(slices.Sorted(maps.Keys(hidden)), ", ")
		return m, &wsframe.Error{Code: wsframe.PolicyViolation, Reason: fmt.Sprintf("a message holds a secret (%s), and cannot be masked as it is not text", labels)}
	}
	if call.isCommands() {
		call.parent.noteMarked(hidden)
	}
	return m, nil
}

// checkMessage ends a socket whose grant has gone, and keeps a command from writing a marker
// over the secret that it stands for.
func (t transport) checkMessage(call *Call, handshake *http.Request, m wsframe.Message) error {
	if m.Kind >= wsframe.Close {
		return nil
	}
	if err := t.api.checkAgain(handshake); err != nil {
		return &wsframe.Error{Code: wsframe.PolicyViolation, Reason: err.Error()}
	}
	if !call.isCommands() || t.api.Model {
		return nil
	}
	for _, label := range call.parent.markedLabels() {
		if marker := "[hidden:" + label + "]"; bytes.Contains(m.Data, []byte(marker)) {
			return &wsframe.Error{Code: wsframe.PolicyViolation, Reason: fmt.Sprintf(
				"a message holds %s from an earlier reply, which would be written over the secret; a person can give the command that secret", marker)}
		}
	}
	return nil
}
