//go:build !linux

package testdb

import (
	"os/exec"
	"testing"
)

func endWithParent(*exec.Cmd) {}

func (*Server) handOver(_ testing.TB, _ string, command commander) commander { return command }
