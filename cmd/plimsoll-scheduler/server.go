package main

import (
	"context"

	"github.com/spf13/pflag"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"
)

// suitServer emulates the API server's version.
func suitServer(ctx context.Context, flags *pflag.FlagSet, opts *options.Options) error {
	if flags.Changed("emulated-version") {
		return nil
	}
	kubeconfig := opts.Deprecated.Kubeconfig
	if opts.ConfigFile != "" {
		config, err := options.LoadConfigFromFile(klog.FromContext(ctx), opts.ConfigFile)
		if err != nil {
			return err
		}
		kubeconfig = config.ClientConnection.Kubeconfig
	}
	connection, err := clientcmd.BuildConfigFromFlags(opts.Master, kubeconfig)
	if err != nil {
		return err
	}
	client, err := discovery.NewDiscoveryClientForConfig(connection)
	if err != nil {
		return err
	}
	info, err := client.ServerVersion()
	if err != nil {
		return err
	}
	if err := flags.Set("emulated-version", info.Major+"."+info.Minor); err != nil {
		return err
	}
	return opts.ComponentGlobalsRegistry.Set()
}
