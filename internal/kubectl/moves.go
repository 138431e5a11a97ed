package kubectl

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/internal/kubectl/moves"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
)

func (o *options) movesCommand() *cobra.Command {
	var asked moves.Options
	command := &cobra.Command{
		Use: "moves", Aliases: []string{"move"},
		Short: "List the pods that Plimsoll would move and why, and those that cannot move",
		Long: "List the pods that Plimsoll would move and why, and those that should move and cannot.\n" +
			"It looks at every namespace, and evicts nothing. Pods of the default scheduler are taken to be Plimsoll's.",
		Example: "  kubectl plimsoll moves\n" +
			"  kubectl plimsoll moves --empty-nodes",
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			world, err := o.load(command.Context())
			if err != nil {
				return err
			}
			if !o.allNamespaces && o.kube.Namespace != nil {
				asked.Namespace = *o.kube.Namespace
			}
			if asked.Budgets, err = o.budgets(command.Context(), world); err != nil {
				return err
			}
			result, err := moves.Plan(command.Context(), world, asked)
			if err != nil {
				return err
			}
			return o.print(world, result)
		},
	}
	command.Flags().BoolVar(&asked.EmptyNodes, "empty-nodes", false, "Also plan as with moves.emptyNodes and Pack, even if the profile has neither")
	command.Flags().BoolVar(&asked.Rebalance, "rebalance", false, `Also plan as if rebalance: "true" were every pod's default`)
	return command
}

// budgets are no part of a snapshot, since what they allow changes from moment to moment.
func (o *options) budgets(ctx context.Context, world *trial.World) ([]policyv1.PodDisruptionBudget, error) {
	if len(o.from) > 0 {
		world.Note("A file has no disruption budgets, so a pod that one protects may be listed.")
		return nil, nil
	}
	client, err := o.client()
	if err != nil {
		return nil, err
	}
	list, err := client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if apierrors.IsForbidden(err) {
		world.Note("You may not list poddisruptionbudgets, so a pod that one protects may be listed.")
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("listing poddisruptionbudgets: %w", err)
	}
	return list.Items, nil
}
