package kubectl

import (
	"github.com/spf13/cobra"

	"plimsoll.dev/plimsoll/internal/kubectl/moves"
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
			result, err := moves.Plan(command.Context(), world, asked)
			if err != nil {
				return err
			}
			return o.print(world, result)
		},
	}
	command.Flags().BoolVar(&asked.EmptyNodes, "empty-nodes", false, "Also plan as with moves.emptyNodes and Pack, even if the profile has neither, and say why each node stays")
	command.Flags().BoolVar(&asked.DeleteEmptyDirData, "delete-emptydir-data", false, "Also plan as with moves.deleteEmptyDirData")
	command.Flags().BoolVar(&asked.Rebalance, "rebalance", false, `Also plan as if rebalance: "true" were every pod's default`)
	return command
}
