package kubectl

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

// files are the flags that name manifests, and then what was in them.
type files struct {
	paths     []string
	recursive bool

	objects []manifest.Object
	plans   []*workload.Plan
	notes   []string
}

func (f *files) addFlags(command *cobra.Command) {
	command.Flags().StringSliceVarP(&f.paths, "filename", "f", nil, "A file or directory of manifests; - is stdin")
	command.Flags().BoolVarP(&f.recursive, "recursive", "R", false, "Read the subdirectories of a directory too")
	cobra.CheckErr(command.MarkFlagFilename("filename", manifest.Extensions...))
}

func (o *options) read(f *files) (err error) {
	if readers := slices.DeleteFunc(append([]string{o.from, o.config}, f.paths...), func(path string) bool { return path != "-" }); len(readers) > 1 {
		return errors.New("only one of -f, --from and --config can read stdin")
	}
	if f.objects, f.notes, err = manifest.ReadAll(f.paths, f.recursive, o.In); err != nil {
		return err
	}
	const mostNotes = 10
	if more := len(f.notes) - mostNotes; more > 0 {
		f.notes = append(f.notes[:mostNotes], fmt.Sprintf("%d more documents were skipped.", more))
	}
	var unread []string
	if f.plans, unread, err = workload.Plans(f.objects, o.namespace()); len(unread) > 0 {
		f.notes = append(f.notes, fmt.Sprintf("No pod template could be read in %s, so any pods of theirs are left out.", screen.List(unread, 8)))
	}
	return err
}
