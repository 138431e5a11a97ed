package kubectl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"plimsoll.dev/plimsoll/internal/kubectl/check"
	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/simulate"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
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
	f.plans, err = workload.Plans(f.objects, o.namespace())
	return err
}

func (o *options) simulateCommand() *cobra.Command {
	var input files
	var question simulate.Question
	var replicas int
	command := &cobra.Command{
		Use:   "simulate -f FILE",
		Short: "Show where manifests would land, stock beside Plimsoll",
		Example: "  kubectl plimsoll simulate -f web.yaml --replicas 20\n" +
			"  helm template shop ./chart | kubectl plimsoll simulate -f -\n" +
			"  kubectl plimsoll simulate --without spot",
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("replicas") {
				question.Replicas = &replicas
			}
			return o.simulate(command.Context(), &input, question)
		},
	}
	input.addFlags(command)
	command.Flags().IntVar(&replicas, "replicas", 0, "Give each workload this many replicas")
	command.Flags().StringSliceVar(&question.Without, "without", nil, "Take away a pool first: a name such as spot, or LABEL=VALUE")
	command.Flags().StringVar(&question.PoolLabel, "pool-label", "", poolLabelUsage+"; by default, the one that a workload's rules name")
	return command
}

func (o *options) simulate(ctx context.Context, input *files, question simulate.Question) error {
	if len(input.paths)+len(question.Without) == 0 {
		return errors.New("give manifests with -f, or a pool to lose with --without")
	}
	if err := o.read(input); err != nil {
		return err
	}
	question.Plans, question.Objects, question.Namespace = input.plans, input.objects, o.namespace()
	if len(input.paths) > 0 && len(input.plans) == 0 {
		return fmt.Errorf("nothing in the manifests makes pods. %s", strings.Join(input.notes, " "))
	}
	if err := question.Validate(); err != nil {
		return err
	}
	world, err := o.load(ctx)
	if err != nil {
		return err
	}
	world.Note(input.notes...)
	result, err := simulate.Run(ctx, world, question)
	if err != nil {
		return err
	}
	return o.print(world, result)
}

func (o *options) checkCommand() *cobra.Command {
	var input files
	var local bool
	var ignored []string
	command := &cobra.Command{
		Use:   "check [-f FILE]",
		Short: "Find placement rules that do not do what was meant",
		Long: "Find placement rules that do not do what was meant, in the cluster or in manifests.\n" +
			"The exit status is 0 with no error, 1 with one or more, and 2 if the check could not be made.",
		Example: "  kubectl plimsoll check -A\n" +
			"  helm template shop ./chart | kubectl plimsoll check --local -f -",
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			return o.check(command.Context(), &input, local, ignored)
		},
	}
	input.addFlags(command)
	command.Flags().BoolVar(&local, "local", false, "Check the manifests alone, with no cluster")
	command.Flags().StringSliceVar(&ignored, "ignore", nil, "Leave out the findings with this code")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("ignore", cobra.FixedCompletions(check.Codes, cobra.ShellCompDirectiveNoFileComp)))
	return command
}

func (o *options) check(ctx context.Context, input *files, local bool, ignored []string) error {
	if i := slices.IndexFunc(ignored, func(code string) bool { return !slices.Contains(check.Codes, code) }); i >= 0 {
		return fmt.Errorf("--ignore: there is no code %q, only %s", ignored[i], screen.List(check.Codes, len(check.Codes)))
	}
	if local && (len(input.paths) == 0 || o.from != "") {
		return errors.New("--local needs -f, and does not go with --from")
	}
	if err := o.read(input); err != nil {
		return err
	}
	world, err := o.loadForCheck(ctx, len(input.paths) > 0, local)
	if err != nil {
		return err
	}
	world.Note(input.notes...)
	var result *check.Report
	if checker := check.New(world.Snapshot, world.Setup, input.plans); len(input.paths) > 0 {
		result = checker.Manifests(input.plans)
	} else {
		result = checker.Cluster(o.scope())
	}
	result.Ignore(ignored)
	if err := o.print(world, result); err != nil || result.Errors() == 0 {
		return err
	}
	return errFindings
}

func (o *options) loadForCheck(ctx context.Context, hasManifests, local bool) (*trial.World, error) {
	if !local {
		world, err := o.load(ctx)
		if err != nil && hasManifests && o.from == "" && !errors.Is(err, errNoCluster) {
			return nil, fmt.Errorf("%w (--local checks the manifests with no cluster)", err)
		}
		if !hasManifests || !errors.Is(err, errNoCluster) {
			return world, err
		}
	}
	world, err := o.loadNothing()
	if err == nil {
		world.Note("No cluster was read, so taints, pools, usage and your own node labels are not checked.")
	}
	return world, err
}
