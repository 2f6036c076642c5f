//go:build !linux && !darwin

package workspace

import "os"

func copyAttributes(*os.Root, string, *os.File) error { return nil }
