package console

import (
	"os"

	"golang.org/x/sys/windows"
)

// obeyEscapes has a console interpret escape sequences, which an older one must be told.
func obeyEscapes(screen *os.File) (restore func()) {
	handle, mode := windows.Handle(screen.Fd()), uint32(0)
	if windows.GetConsoleMode(handle, &mode) != nil {
		return func() {}
	}
	_ = windows.SetConsoleMode(handle, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) // or the sequences show
	return func() { _ = windows.SetConsoleMode(handle, mode) }
}
