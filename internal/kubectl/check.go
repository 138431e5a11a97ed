package kubectl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"plimsoll.dev/plimsoll/internal/kubectl/check"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
)

func (o *options) checkCommand() *cobra.Command {
	var input files
	var local, autoscaler bool
	var ignored []string
	command := &cobra.Command{
		Use:   "check [-f FILE]",
		Short: "Find workloads that cannot run, and placement rules that do nothing",
		Long: "Find workloads that cannot run, and placement rules that do nothing, in the cluster or in manifests.\n" +
			"The exit status is 0 with no error, 1 with one or more, and 2 if the check could not be made.",
		Example: "  kubectl plimsoll check -A\n" +
			"  helm template shop ./chart | kubectl plimsoll check --local -f -",
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			var given check.Options
			if command.Flags().Changed("autoscaler") {
				given.Autoscaler = &autoscaler
			}
			return o.check(command.Context(), &input, given, local, ignored)
		},
	}
	input.addFlags(command)
	command.Flags().BoolVar(&local, "local", false, "Check the manifests alone, with no cluster")
	command.Flags().BoolVar(&autoscaler, "autoscaler", false, "Whether an autoscaler may add a kind of node that the cluster lacks; by default, as the cluster suggests")
	command.Flags().StringSliceVar(&ignored, "ignore", nil, "Leave out the findings with this code")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("ignore", cobra.FixedCompletions(check.Codes, cobra.ShellCompDirectiveNoFileComp)))
	return command
}

func (o *options) check(ctx context.Context, input *files, given check.Options, local bool, ignored []string) error {
	if i := slices.IndexFunc(ignored, func(code string) bool { return !slices.Contains(check.Codes, code) }); i >= 0 {
		return fmt.Errorf("--ignore: there is no code %q, only %s", ignored[i], screen.List(check.Codes, len(check.Codes)))
	}
	if local && (len(input.paths) == 0 || len(o.from) > 0) {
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
	given.Plans, given.Objects, given.Refused, given.Namespace = input.plans, input.objects, input.refused, o.namespace()
	given.Advise = world.Adviser(ctx)
	if checker := check.New(world.Snapshot, world.Setup, given); len(input.paths) > 0 {
		result = checker.Manifests()
	} else {
		result = checker.Cluster(o.scope())
	}
	if result.Empty() {
		return o.nothingToCheck(input)
	}
	result.Ignore(ignored)
	if err := o.print(world, result); err != nil || result.Errors() == 0 {
		return err
	}
	return errFindings
}

// nothingToCheck is a failure, or a wrong path or namespace would pass every gate.
func (o *options) nothingToCheck(input *files) error {
	switch {
	case len(input.paths) > 0:
		return fmt.Errorf("there is nothing to check: nothing in %s makes pods. %s", screen.List(input.paths, 3), strings.Join(input.notes, " "))
	case o.allNamespaces:
		return errors.New("there is nothing to check: the cluster has no pods")
	}
	return fmt.Errorf("there is nothing to check: namespace %s has no pods; choose another with -n, or all with -A", o.namespace())
}

func (o *options) loadForCheck(ctx context.Context, hasManifests, local bool) (*trial.World, error) {
	if !local {
		world, err := o.load(ctx)
		if err != nil && hasManifests && len(o.from) == 0 && !errors.Is(err, errNoCluster) {
			return nil, fmt.Errorf("%w (--local checks the manifests with no cluster)", err)
		}
		if !hasManifests || !errors.Is(err, errNoCluster) {
			return world, err
		}
	}
	world, err := o.loadNothing()
	if err == nil {
		world.Note("No cluster was read, so sizes, taints, pools, usage, defaults and your own node labels are not checked.")
	}
	return world, err
}
