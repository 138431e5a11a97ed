package main

import (
	"fmt"
	"os"
)

// progress says what is going on: on one line that it rewrites if it can, else a line a step.
// It keeps no copy of os.Stderr, which the cluster replaces when it starts.
type progress struct {
	terminal bool
}

func newProgress() *progress { return &progress{terminal: isTerminal(os.Stderr)} }

func (p *progress) show(step string) {
	p.clear()
	fmt.Fprint(os.Stderr, step, " ...")
	if !p.terminal {
		fmt.Fprintln(os.Stderr)
	}
}

func (p *progress) clear() {
	if p.terminal {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
