package cluster

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
)

// Run lets a program that is not a test drive a control plane. What would fail a test is returned.
func Run(ctx context.Context, plane *ControlPlane, drive func(*Cluster)) error {
	s := &script{ctx: ctx}
	done := make(chan struct{})
	go func() {
		defer close(done)
		drive(plane.For(s))
	}()
	<-done
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	return s.err
}

// script is a T outside `go test`.
type script struct {
	ctx      context.Context
	cleanups []func()
	err      error
}

func (s *script) Cleanup(cleanup func())   { s.cleanups = append(s.cleanups, cleanup) }
func (s *script) Context() context.Context { return s.ctx }
func (s *script) Failed() bool             { return s.err != nil }
func (s *script) Helper()                  {}

func (s *script) Errorf(format string, args ...any) {
	s.err = errors.Join(s.err, fmt.Errorf(format, args...))
}

func (s *script) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	runtime.Goexit()
}

// Logf keeps only what explains a failure.
func (s *script) Logf(format string, args ...any) {
	if s.Failed() {
		s.Errorf(format, args...)
	}
}
