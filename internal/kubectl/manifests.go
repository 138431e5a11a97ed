package kubectl

import (
	"cmp"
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
	refused []*manifest.Refusal
}

func (f *files) addFlags(command *cobra.Command) {
	command.Flags().StringSliceVarP(&f.paths, "filename", "f", nil, "A file or directory of manifests; - is stdin")
	command.Flags().BoolVarP(&f.recursive, "recursive", "R", false, "Read the subdirectories of a directory too")
	cobra.CheckErr(command.MarkFlagFilename("filename", manifest.Extensions...))
}

func (o *options) read(f *files) error {
	if err := o.checkStdin(f.paths); err != nil {
		return err
	}
	read, err := manifest.ReadAll(f.paths, f.recursive, o.In)
	if err != nil {
		return err
	}
	for _, file := range read {
		objects, err := file.Objects(manifest.Written)
		if err != nil {
			return err
		}
		f.objects, f.notes, f.refused = append(f.objects, objects...), append(f.notes, file.Notes...), append(f.refused, file.Refusals...)
	}
	const mostNotes = 10
	if more := len(f.notes) - mostNotes; more > 0 {
		f.notes = append(f.notes[:mostNotes], fmt.Sprintf("%d more documents were skipped.", more))
	}
	plans, unread, refused := workload.Plans(f.objects, o.namespace())
	if f.plans, f.refused = plans, append(f.refused, refused...); len(unread) > 0 {
		f.notes = append(f.notes, fmt.Sprintf("No pod template could be read in %s, so any pods of theirs are left out.", screen.List(unread, 8)))
	}
	for _, refusal := range f.refused {
		if refusal.Kind != "Namespace" && refusal.Kind != "Node" {
			refusal.Namespace = cmp.Or(refusal.Namespace, o.namespace())
		}
	}
	return nil
}

func (o *options) checkStdin(manifests []string) error {
	if readers := slices.DeleteFunc(slices.Concat(o.from, []string{o.config}, manifests), func(path string) bool { return path != "-" }); len(readers) > 1 {
		return errors.New("only one of -f, --from and --config can read stdin")
	}
	return nil
}
