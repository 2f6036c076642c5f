//go:build !linux && !darwin && !windows

package workspace

import (
	"io/fs"
	"time"
)

func changeTime(info fs.FileInfo) time.Time { return info.ModTime() }

// Identity is "", as nothing here tells a folder from a later one.
func Identity(string) string { return "" }
