package secretfile

import "io/fs"

// owned relies on each Windows user having a temporary folder of their own.
func owned(fs.FileInfo) bool { return true }

// private cannot be told from modes here, so $XDG_RUNTIME_DIR is never used.
func private(fs.FileInfo) bool { return false }
