package kubectl

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/term"
	"sigs.k8s.io/yaml"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
)

var outputs = []string{"json", "yaml", "wide"}

type report interface{ Print(*screen.Screen) }

// basis is what every report says of what it rests on.
type basis struct {
	TakenAt       time.Time `json:"takenAt"`
	Configuration string    `json:"configuration"`
	Profiles      []string  `json:"profiles,omitempty"`
	Notes         []string  `json:"notes,omitempty"`
}

func (o *options) checkOutput(more ...string) error {
	if known := slices.Concat(outputs, more); o.output != "" && !slices.Contains(known, o.output) {
		return fmt.Errorf("there is no output format %q, only %s", o.output, screen.List(known, len(known)))
	}
	return nil
}

func (o *options) print(world *trial.World, r report) error {
	b := basis{world.TakenAt, world.Setup.Origin, world.ProfilesUsed(), world.AllNotes()}
	if o.output == "json" || o.output == "yaml" {
		return o.printData(b, r)
	}
	out := bufio.NewWriter(o.Out)
	s := o.screen(out)
	footer := "Configuration: " + b.Configuration
	if len(b.Profiles) > 0 {
		footer += ", profile " + screen.List(b.Profiles, 3)
	}
	if len(o.from) > 0 {
		footer += ". Cluster as of " + b.TakenAt.UTC().Format("2006-01-02 15:04:05 MST")
	}
	footer += "."
	s.Reserve("", "")
	s.Reserve("", footer)
	for _, note := range b.Notes {
		s.Reserve("Note: ", note)
	}
	r.Print(s)
	s.Blank()
	s.Hang(screen.Faint, "", footer)
	for _, note := range b.Notes {
		s.Hang(screen.Yellow, "Note: ", note)
	}
	return out.Flush()
}

// printData prints the fields of both as one object.
func (o *options) printData(b basis, r report) error {
	head, err := json.Marshal(b)
	if err != nil {
		return err
	}
	body, err := json.Marshal(r)
	if err != nil {
		return err
	}
	joined := json.RawMessage(slices.Concat(head[:len(head)-1], []byte(","), body[1:]))
	if o.output == "yaml" {
		return o.printYAML(joined)
	}
	encoder := json.NewEncoder(o.Out)
	encoder.SetIndent("", "    ")
	return encoder.Encode(joined)
}

func (o *options) printYAML(document []byte) error {
	text, err := yaml.JSONToYAML(document)
	if err == nil {
		_, err = o.Out.Write(text)
	}
	return err
}

func (o *options) screen(out *bufio.Writer) *screen.Screen {
	const widest, narrowest, height = 100, 40, 24
	s := &screen.Screen{Out: out, Width: widest, Height: height, Wide: o.output == "wide"}
	if file, ok := o.Out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		s.Coloured = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		if columns, rows, err := term.GetSize(int(file.Fd())); err == nil && columns >= narrowest {
			s.Width, s.Height = min(columns, widest), max(rows-1, height)
		}
	}
	return s
}
