//go:build !linux

package testvault

import "os/exec"

func endWithParent(*exec.Cmd) {}
