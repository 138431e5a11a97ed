package kubectl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/simulate"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

func (o *options) simulateCommand() *cobra.Command {
	var input files
	var question simulate.Question
	var replicas int
	var failOnPending bool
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
			return o.simulate(command.Context(), &input, question, failOnPending)
		},
	}
	input.addFlags(command)
	command.Flags().IntVar(&replicas, "replicas", 0, "Give each workload this many replicas")
	command.Flags().StringSliceVar(&question.Without, "without", nil, "Take away a pool first: a name such as spot, or LABEL=VALUE")
	command.Flags().StringVar(&question.PoolLabel, "pool-label", "", poolLabelUsage+"; by default, the one that a workload's rules name")
	command.Flags().BoolVar(&failOnPending, "fail-on-pending", false, "Exit with status 1 if a pod would stay Pending under the scheduler that it goes to")
	return command
}

func (o *options) simulate(ctx context.Context, input *files, question simulate.Question, failOnPending bool) error {
	if len(input.paths)+len(question.Without) == 0 {
		return errors.New("give manifests with -f, or a pool to lose with --without")
	}
	if err := o.read(input); err != nil {
		return err
	}
	if len(input.refused) > 0 {
		return input.refused[0].Err
	}
	var partial []string
	input.plans = slices.DeleteFunc(input.plans, func(plan *workload.Plan) bool {
		if plan.Partial {
			partial = append(partial, plan.String())
		}
		return plan.Partial
	})
	if len(partial) > 0 {
		input.notes = append(input.notes, fmt.Sprintf("Skipped %s, as only an operator knows what pods it makes of a template.", screen.List(partial, 3)))
	}
	question.Plans, question.Objects, question.Namespace = input.plans, input.objects, o.namespace()
	if !o.allNamespaces {
		question.Only = *o.kube.Namespace // a pool is the whole cluster's, so the kubeconfig's namespace does not narrow it
	}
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
	if err := o.print(world, result); err != nil || !failOnPending || result.Total.Pending == 0 {
		return err
	}
	fmt.Fprintf(o.ErrOut, "%s would stay Pending.\n", screen.Count(result.Total.Pending, "pod"))
	return errFindings
}
