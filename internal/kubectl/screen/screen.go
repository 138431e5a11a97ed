// Package screen lays out text for a terminal. All that it prints is cleaned first, because names,
// labels and annotations come from files and clusters that the reader may not control.
package screen

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Colour is an SGR parameter.
type Colour string

// The colours in use.
const (
	Plain  Colour = ""
	Bold   Colour = "1"
	Faint  Colour = "2"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
)

// Screen is where a report goes.
type Screen struct {
	Out      io.Writer
	Width    int // at which sentences wrap
	Height   int // that a report should fit, if it can choose what to leave out
	Coloured bool
	Wide     bool // leave nothing out

	lines int
}

// Say prints a wrapped paragraph.
func (s *Screen) Say(text string) { s.Hang(Plain, "", text) }

// Hang prints a paragraph after a label, and indents its later lines to match.
func (s *Screen) Hang(colour Colour, label, text string) {
	for _, line := range s.wrap(label, text) {
		s.line(s.paint(colour, line))
	}
}

// Verbatim prints a line that is to be pasted, so it is never wrapped.
func (s *Screen) Verbatim(colour Colour, text string) { s.line(s.paint(colour, Clean(text))) }

// Blank prints an empty line.
func (s *Screen) Blank() { s.line("") }

// Room returns how many lines of the screen are left.
func (s *Screen) Room() int { return s.Height - s.lines }

// Reserve sets aside the lines that a paragraph will take later.
func (s *Screen) Reserve(label, text string) { s.Height -= len(s.wrap(label, text)) }

func (s *Screen) wrap(label, text string) (lines []string) {
	line, fresh := label, true
	for word := range strings.SplitSeq(Clean(text), " ") {
		if !fresh && width(line)+1+width(word) > s.Width {
			lines = append(lines, line)
			line, fresh = strings.Repeat(" ", width(label)), true
		}
		if !fresh {
			line += " "
		}
		line, fresh = line+word, false
	}
	return append(lines, line)
}

func (s *Screen) line(text string) {
	fmt.Fprintln(s.Out, text)
	s.lines++
}

func (s *Screen) paint(colour Colour, text string) string {
	if !s.Coloured || colour == Plain {
		return text
	}
	return "\x1b[" + string(colour) + "m" + text + "\x1b[0m"
}

func width(text string) int { return utf8.RuneCountInString(text) }

// Clean spells out the characters that a terminal would obey instead of showing.
func Clean(text string) string {
	var clean strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			clean.WriteRune(r)
		} else {
			clean.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return clean.String()
}
