//go:build !windows

package console

import "os"

func obeyEscapes(*os.File) (restore func()) { return func() {} }
