package proc

import (
	"time"

	"golang.org/x/sys/windows"
)

// interrupt cancels reads until the pump has ended. A read can be cancelled
// only while it waits, which is when the pipe is empty.
func (p *pump) interrupt() {
	conn, err := p.src.SyscallConn()
	if err != nil {
		return
	}
	for {
		select {
		case <-p.done:
			return
		case <-time.After(50 * time.Millisecond):
			_ = conn.Control(func(h uintptr) {
				_ = windows.CancelIoEx(windows.Handle(h), nil) // fails if no read waits
			})
		}
	}
}

// read returns no bytes at the stream's end, or when it was interrupted.
func (p *pump) read(buf []byte) int {
	for {
		// An empty write arrives as an empty read.
		if n, err := p.src.Read(buf); n > 0 || err != nil {
			return n
		}
	}
}
