//go:build !linux

package testmoto

import "os/exec"

func endWithParent(*exec.Cmd) {}
