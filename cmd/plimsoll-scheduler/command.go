package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apiserver/pkg/server"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/component-base/cli/globalflag"
	"k8s.io/component-base/logs"
	logsapi "k8s.io/component-base/logs/api/v1"
	"k8s.io/component-base/term"
	kubeversion "k8s.io/component-base/version"
	"k8s.io/component-base/version/verflag"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"

	"plimsoll.dev/plimsoll/plugin"
)

// newCommand has kube-scheduler's flags. Upstream's own command leaves no way to act before
// app.Setup, or between it and app.Run.
func newCommand() *cobra.Command {
	opts := options.NewOptions()
	cmd := &cobra.Command{
		Use: "plimsoll-scheduler",
		Long: `plimsoll-scheduler is kube-scheduler with the Plimsoll plugin, which places pods by what
nodes really use and turns placement wishes into guarantees. Enable the plugin in a profile of the
file given to --config. Every flag is kube-scheduler's. Unless --emulated-version is given, it is
chosen to suit the API server.`,
		Args: noArguments,
		// Feature gates must be final before cli.Run sets up logging.
		PersistentPreRunE: func(*cobra.Command, []string) error { return opts.ComponentGlobalsRegistry.Set() },
		RunE: func(cmd *cobra.Command, _ []string) error {
			if printVersion(cmd) {
				return nil
			}
			return run(server.SetupSignalContext(), cmd, opts)
		},
	}

	global := opts.Flags.FlagSet("global")
	verflag.AddFlags(global)
	globalflag.AddGlobalFlags(global, cmd.Name(), logs.SkipLoggingConfigurationFlags())
	for _, section := range opts.Flags.FlagSets {
		cmd.Flags().AddFlagSet(section)
	}
	width, _, _ := term.TerminalSize(cmd.OutOrStdout()) // 0, for no wrapping, off a terminal
	cliflag.SetUsageAndHelpFunc(cmd, *opts.Flags, width)
	cmd.AddCommand(newCleanUpCommand())
	cmd.CompletionOptions.DisableDefaultCmd = true
	return cmd
}

// noArguments lets empty ones through, as kube-scheduler does: templates leave them behind.
func noArguments(cmd *cobra.Command, args []string) error {
	for _, arg := range args {
		if arg != "" {
			return fmt.Errorf("%s takes only flags, but got %q", cmd.Name(), arg)
		}
	}
	return nil
}

// printVersion answers --version, and reports whether it was asked.
func printVersion(cmd *cobra.Command) bool {
	switch cmd.Flags().Lookup("version").Value.String() {
	case string(verflag.VersionTrue):
		fmt.Fprintf(cmd.OutOrStdout(), "Plimsoll %s\nKubernetes %s\n", version, kubeversion.Get())
	case string(verflag.VersionRaw):
		fmt.Fprintf(cmd.OutOrStdout(), "Plimsoll %s\n%#v\n", version, kubeversion.Get())
	default:
		return false
	}
	return true
}

func run(ctx context.Context, cmd *cobra.Command, opts *options.Options) error {
	gates := utilfeature.DefaultMutableFeatureGate
	if err := logsapi.ValidateAndApply(opts.Logs, gates); err != nil {
		return err
	}
	klog.FromContext(ctx).Info("Starting Plimsoll", "version", version)

	if opts.WriteConfigTo == "" {
		if err := suitServer(ctx, cmd.Flags(), opts); err != nil {
			if ctx.Err() != nil {
				return nil // asked to stop while waiting
			}
			return err
		}
	}
	cliflag.PrintFlags(cmd.Flags())

	var err error
	if opts.InformerName, err = cache.NewInformerName("kube-scheduler"); err != nil {
		return err
	}
	config, sched, err := app.Setup(ctx, opts, app.WithPlugin(plugin.Name, plugin.New))
	if err != nil {
		return err
	}
	gates.AddMetrics()
	opts.ComponentGlobalsRegistry.AddMetrics()

	client, err := dynamic.NewForConfig(config.KubeConfig)
	if err != nil {
		return err
	}
	go stallReporter{config.InformerFactory, config.DynInformerFactory, client}.run(ctx, stallInterval)

	plugin.Attach(sched)
	return app.Run(ctx, config, sched)
}
