//go:build !linux && !darwin && !windows

package workspace

import (
	"io/fs"
	"time"
)

func changeTime(info fs.FileInfo) time.Time { return info.ModTime() }

// BirthOf returns that of the folder at path.
func BirthOf(string) Birth { return Birth{} }
