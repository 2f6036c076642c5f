package mcpserver

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mcpserver/tool"
	"github.com/tongs/tongs/runner"
)

const (
	heartbeat  = time.Second
	maxMessage = 200
)

// Progress sets the message of the next progress notification for the call that
// ctx belongs to. A client that asks for progress gets one each second, masked.
func Progress(ctx context.Context, message string) { runner.Progress(ctx, message) }

// reportProgress keeps a client from timing out while a call of session runs.
func reportProgress(ctx context.Context, req *mcp.CallToolRequest, s mask.Sanitizer, session *tool.Session) (stop func()) {
	token := req.Params.GetProgressToken()
	if token == nil {
		return func() {}
	}
	var latest atomic.Pointer[string]
	session.Progress = func(message string) { latest.Store(&message) }
	var reporter sync.WaitGroup
	reporting, cancel := context.WithCancel(ctx)
	reporter.Go(func() {
		ticker := time.NewTicker(heartbeat)
		defer ticker.Stop()
		for beat := 1; ; beat++ {
			select {
			case <-reporting.Done():
				return
			case <-ticker.C:
			}
			message := fmt.Sprint("running for ", time.Duration(beat)*heartbeat)
			if text := latest.Load(); text != nil {
				message = mask.Head(s, *text, maxMessage).Text
			}
			// A client that has gone ends the call by itself.
			_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
				ProgressToken: token, Progress: float64(beat), Message: message,
			})
		}
	})
	return func() { cancel(); reporter.Wait() }
}
