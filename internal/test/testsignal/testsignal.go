// Package testsignal lets tests signal their children, however they were started.
package testsignal

import (
	"os"
	"os/signal"
	"syscall"
)

// Unignore has children start with the default actions. Under nohup or in a shell's
// background they would inherit an ignored SIGHUP or SIGINT, but no child inherits a handler.
func Unignore() {
	for _, sig := range []os.Signal{syscall.SIGHUP, os.Interrupt} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
}
