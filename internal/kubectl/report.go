package kubectl

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"plimsoll.dev/plimsoll/internal/kubectl/capacity"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
)

const htmlOutput = "html"

func (o *options) reportCommand() *cobra.Command {
	var poolLabel string
	var prices []string
	command := &cobra.Command{
		Use:   "report",
		Short: "Say how many nodes the pods need, which requests are wrong, and what is at risk",
		Long: "Say how many nodes the pods need, which requests are wrong, and what is at risk.\n" +
			"It covers the whole cluster. Besides the usual formats, -o html writes one page with charts.",
		Example: "  kubectl plimsoll report --price spot=95 --price on-demand=280\n" +
			"  kubectl plimsoll report -o html > report.html",
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		PersistentPreRunE: func(*cobra.Command, []string) error { return o.checkOutput(htmlOutput) },
		RunE: func(command *cobra.Command, _ []string) error {
			parsed, err := capacity.ParsePrices(prices)
			if err != nil {
				return err
			}
			progress := newProgress(o.ErrOut)
			defer progress.clear()
			progress.show("Reading the cluster")
			world, err := o.load(command.Context())
			if err != nil {
				return err
			}
			if *o.kube.Namespace != "" {
				world.Note("The report covers every namespace, since they share the nodes.")
			}
			result, err := capacity.Run(command.Context(), world, capacity.Question{PoolLabel: poolLabel, Prices: parsed, Progress: progress.show})
			if err != nil {
				return err
			}
			if progress.clear(); o.output == htmlOutput {
				return o.printPage(world, result)
			}
			return o.print(world, result)
		},
	}
	command.Flags().StringArrayVar(&prices, "price", nil, "What one node of a pool costs, as POOL=AMOUNT, for any one period")
	command.Flags().StringVar(&poolLabel, "pool-label", "", poolLabelUsage+"; by default, capacity type")
	return command
}

// printPage writes all of the page or none of it.
func (o *options) printPage(world *trial.World, result *capacity.Report) error {
	var page bytes.Buffer
	if err := result.WritePage(&page, capacity.Source{TakenAt: world.TakenAt, Configuration: world.Setup.Origin, Notes: world.AllNotes()}); err != nil {
		return err
	}
	_, err := page.WriteTo(o.Out)
	return err
}

// progress is one line that is written over, on a terminal. Anywhere else it writes nothing.
type progress struct {
	terminal io.Writer
	shownAt  time.Time
}

func newProgress(out io.Writer) *progress {
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		return &progress{terminal: out}
	}
	return &progress{}
}

const eraseLine = "\r\x1b[K"

func (p *progress) show(text string) {
	if p.terminal != nil && time.Since(p.shownAt) > 100*time.Millisecond {
		fmt.Fprint(p.terminal, eraseLine, text, "...")
		p.shownAt = time.Now()
	}
}

func (p *progress) clear() {
	if !p.shownAt.IsZero() {
		fmt.Fprint(p.terminal, eraseLine)
		p.shownAt = time.Time{}
	}
}
