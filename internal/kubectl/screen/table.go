package screen

import "strings"

// Row is one line of a table.
type Row struct {
	Cells  []string
	Colour Colour
}

// Table prints rows under a header, in columns. A column with nothing in it is left out.
func (s *Screen) Table(header []string, rows []Row) {
	widths := make([]int, len(header))
	for _, row := range rows {
		for i, cell := range row.Cells {
			if cell != "" {
				widths[i] = max(widths[i], width(Clean(cell)), width(Clean(header[i])))
			}
		}
	}
	s.row(widths, Row{Cells: header, Colour: Bold})
	for _, row := range rows {
		s.row(widths, row)
	}
}

func (s *Screen) row(widths []int, row Row) {
	const gap = 2
	var line strings.Builder
	for i, cell := range row.Cells {
		if widths[i] > 0 {
			cell = Clean(cell)
			line.WriteString(cell + strings.Repeat(" ", widths[i]+gap-width(cell)))
		}
	}
	s.line(s.paint(row.Colour, strings.TrimRight(line.String(), " ")))
}
