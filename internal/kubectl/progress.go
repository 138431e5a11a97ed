package kubectl

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
)

// progress is one line that is written over, on a terminal. Anywhere else it writes nothing.
type progress struct {
	terminal io.Writer
	width    int // a line that wrapped could not be erased
	what     string
	shownAt  time.Time
}

func newProgress(out io.Writer) *progress {
	file, ok := out.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return &progress{}
	}
	const usual, narrowest = 80, 10
	if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns >= narrowest {
		return &progress{terminal: out, width: columns}
	}
	return &progress{terminal: out, width: usual}
}

const eraseLine = "\r\x1b[K"

// show has no bar if the whole is 0.
func (p *progress) show(what string, done, whole int) {
	if p.terminal == nil || what == p.what && time.Since(p.shownAt) < 100*time.Millisecond {
		return
	}
	const cells = 24
	line := what + "..."
	if whole > 0 {
		filled := cells * min(done, whole) / whole
		line = fmt.Sprintf("[%s%s] %s", strings.Repeat("#", filled), strings.Repeat("-", cells-filled), what)
	}
	fmt.Fprint(p.terminal, eraseLine, screen.Clip(line, p.width-1))
	p.what, p.shownAt = what, time.Now()
}

func (p *progress) clear() {
	if !p.shownAt.IsZero() {
		fmt.Fprint(p.terminal, eraseLine)
		p.shownAt = time.Time{}
	}
}
