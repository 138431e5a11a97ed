package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"plimsoll.dev/plimsoll/test/demo/problems"
)

// Widths in columns: a row is an indent, a label and two sides.
const (
	pageWidth  = 80
	indent     = "   "
	labelWidth = 16
	sideWidth  = 30
	barWidth   = 18
)

// ANSI styles.
const (
	bold  = "1"
	dim   = "2"
	red   = "31"
	green = "32"
)

type report struct {
	out    io.Writer
	colour bool
}

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func newReport(out *os.File) *report {
	return &report{out: out, colour: isTerminal(out) && os.Getenv("NO_COLOR") == ""}
}

func (r *report) introduction() {
	r.paragraph("", "", "Seven problems, each played twice with the same manifests: under the stock scheduler, "+
		"then under Plimsoll. The control plane is real; kubelets are simulated, and so are their metrics, delays included.")
}

func (r *report) conclusion() {
	fmt.Fprintln(r.out)
	r.paragraph("", "", "Each has a page in docs/problems/ and a manifest in config/examples/.")
}

func (r *report) problem(number int, problem problems.Problem, stock, plimsoll problems.Outcome) {
	fmt.Fprintf(r.out, "\n%s\n", r.paint(bold, fmt.Sprintf("%d. %s", number, problem.Title)))
	r.paragraph(indent, dim, problem.Story)
	fmt.Fprintln(r.out)
	r.row("", bold, "stock", bold, "Plimsoll")
	for i, bar := range stock.Bars {
		r.row(bar.Label, styleOf(stock), draw(bar), styleOf(plimsoll), draw(plimsoll.Bars[i]))
	}
	r.row("", styleOf(stock), verdict(stock), styleOf(plimsoll), verdict(plimsoll))
}

func (r *report) row(label, leftStyle, left, rightStyle, right string) {
	fmt.Fprintf(r.out, "%s%-*s%s%s\n", indent, labelWidth, label,
		r.paint(leftStyle, fmt.Sprintf("%-*s", sideWidth, left)), r.paint(rightStyle, right))
}

func (r *report) paragraph(margin, style, text string) {
	line := ""
	for word := range strings.FieldsSeq(text) {
		if utf8.RuneCountInString(margin+line+" "+word) > pageWidth {
			fmt.Fprintln(r.out, margin+r.paint(style, line))
			line = ""
		}
		line = strings.TrimSpace(line + " " + word)
	}
	fmt.Fprintln(r.out, margin+r.paint(style, line))
}

func (r *report) paint(style, text string) string {
	if !r.colour || style == "" {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

// draw shades what was there before, and makes the new pods solid.
func draw(bar problems.Bar) string {
	cells := func(fraction float64) int { return min(barWidth, int(math.Round(fraction*barWidth))) }
	before, after := cells(bar.Before), cells(bar.After)
	return strings.Repeat("▒", before) + strings.Repeat("█", after-before) + strings.Repeat("·", barWidth-after) + " " + bar.Figure
}

func styleOf(outcome problems.Outcome) string {
	if outcome.Solved {
		return green
	}
	return red
}

func verdict(outcome problems.Outcome) string {
	if outcome.Solved {
		return "✓ " + outcome.Summary
	}
	return "✗ " + outcome.Summary
}
