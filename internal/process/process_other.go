//go:build !linux && !darwin && !windows

package process

func lookUp(int) (info, bool) { return info{}, false }

func running() []int { return nil }
