//go:build unix

package proc

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// interrupt stops read from waiting, now and from now on.
func (p *pump) interrupt() {
	_ = p.src.SetReadDeadline(time.Now()) // fails only if the pump has ended
}

// read returns no bytes at the stream's end, however that is reported, or when
// it was interrupted and nothing is buffered.
func (p *pump) read(buf []byte) int {
	n, err := p.src.Read(buf)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		n, _ = withFD(p.src, func(fd int) (int, error) { return unix.Read(fd, buf) })
	}
	return n
}

// withFD calls use with f's descriptor. Unlike f.Fd, it leaves f non-blocking
// and is safe beside Close.
func withFD[T any](f *os.File, use func(fd int) (T, error)) (result T, err error) {
	conn, err := f.SyscallConn()
	if err != nil {
		return result, err
	}
	if closed := conn.Control(func(fd uintptr) { result, err = use(int(fd)) }); closed != nil {
		return result, closed
	}
	return result, err
}
