//go:build !linux && !darwin && !windows

package project

func created(string) int64 { return 0 }
