//go:build !linux

package cluster

import "syscall"

// Only Linux has a parent-death signal. Elsewhere the child shares the terminal's Ctrl-C.
func dieWithParent() *syscall.SysProcAttr { return nil }
