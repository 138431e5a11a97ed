package main

import (
	"errors"

	"github.com/spf13/cobra"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"plimsoll.dev/plimsoll/internal/controller/move"
	"plimsoll.dev/plimsoll/internal/controller/scaling"
)

// newCleanUpCommand is run by the chart, after an uninstall or when scaleUp is turned off.
func newCleanUpCommand() *cobra.Command {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	var namespace string
	cmd := &cobra.Command{
		Use:   "clean-up",
		Short: "Undo Plimsoll's unfinished moves, delete its stand-ins, and take its marks and labels off the nodes",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
			if err != nil {
				return err
			}
			config.QPS, config.Burst = 100, 100 // so that 5,000 nodes take under two minutes
			client, err := coreclient.NewForConfig(config)
			if err != nil {
				return err
			}
			return errors.Join(move.CleanUp(cmd.Context(), client), scaling.CleanUp(cmd.Context(), client, namespace))
		},
	}
	cmd.Flags().StringVar(&rules.ExplicitPath, "kubeconfig", "", "The default is kubectl's, or in a pod its service account.")
	cmd.Flags().StringVar(&namespace, "namespace", "plimsoll", "Where the stand-ins live.")
	// It would otherwise inherit the scheduler's help, with all of kube-scheduler's flags.
	plain := &cobra.Command{}
	cmd.SetUsageFunc(plain.UsageFunc())
	cmd.SetHelpFunc(plain.HelpFunc())
	return cmd
}
