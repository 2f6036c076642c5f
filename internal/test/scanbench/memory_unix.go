//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
)

// peakMemory is an upper bound: Linux starts a child's count at its parent's size.
func peakMemory(state *os.ProcessState) int64 {
	peak := int64(state.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // 32 bits on some systems
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10
}
