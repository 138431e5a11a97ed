package main

import (
	"fmt"
	"io"
	"os"
)

// progress says what is going on: on one line that it rewrites if it can, else a line a step.
type progress struct {
	out      io.Writer
	terminal bool
}

func newProgress(out *os.File) *progress { return &progress{out: out, terminal: isTerminal(out)} }

func (p *progress) show(step string) {
	p.clear()
	fmt.Fprint(p.out, step, " ...")
	if !p.terminal {
		fmt.Fprintln(p.out)
	}
}

func (p *progress) clear() {
	if p.terminal {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
}
