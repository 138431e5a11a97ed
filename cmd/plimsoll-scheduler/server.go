package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/spf13/pflag"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	apiversion "k8s.io/apimachinery/pkg/version"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/component-base/compatibility"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"
)

const (
	emulationFlag  = "emulated-version"
	requestTimeout = 10 * time.Second
	retryInterval  = 2 * time.Second
)

// suitServer waits for the API server and, unless the operator chose a version, behaves as the
// scheduler of the server's own. A newer scheduler would wait forever for APIs that it lacks.
func suitServer(ctx context.Context, flags *pflag.FlagSet, opts *options.Options) error {
	if flags.Changed(emulationFlag) {
		return nil
	}
	client, host, err := discoveryClient(klog.FromContext(ctx), opts)
	if err != nil {
		return err
	}
	info, err := client.ServerVersionWithContext(ctx)
	if err != nil {
		// A mistake in the configuration should not stay hidden for as long as the server is down.
		if err := checkConfiguration(ctx); err != nil {
			return err
		}
		if info, err = awaitVersion(ctx, client, host, retryInterval); err != nil {
			return err
		}
	}
	server, err := servedVersion(info)
	if err != nil {
		return err
	}

	registry := opts.ComponentGlobalsRegistry
	built := registry.EffectiveVersionFor(compatibility.DefaultKubeComponent).BinaryVersion()
	chosen, err := chooseEmulation(server, built)
	if err != nil {
		return err
	}
	chosen.log(klog.FromContext(ctx), server)
	if err := flags.Set(emulationFlag, chosen.version.String()); err != nil {
		return err
	}
	if err := registry.Set(); err != nil {
		return fmt.Errorf("emulating Kubernetes %s, to suit the API server: %w", chosen.version, err)
	}
	if chosen.withoutDRA {
		return turnOffDRA(utilfeature.DefaultMutableFeatureGate)
	}
	return nil
}

// discoveryClient finds the server as app.Setup will: beside --config, --kubeconfig is ignored.
func discoveryClient(logger klog.Logger, opts *options.Options) (*discovery.DiscoveryClient, string, error) {
	kubeconfig := opts.Deprecated.Kubeconfig
	if opts.ConfigFile != "" {
		config, err := options.LoadConfigFromFile(logger, opts.ConfigFile)
		if err != nil {
			return nil, "", fmt.Errorf("reading %s: %w", opts.ConfigFile, err)
		}
		kubeconfig = config.ClientConnection.Kubeconfig
	}
	connection, err := clientcmd.BuildConfigFromFlags(opts.Master, kubeconfig)
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", fmt.Errorf("no API server is named: outside a cluster, set clientConnection.kubeconfig "+
			"in the file given to --config, which takes the place of --kubeconfig: %w", rest.ErrNotInCluster)
	} else if err != nil {
		return nil, "", err
	}
	connection.Timeout = requestTimeout
	client, err := discovery.NewDiscoveryClientForConfig(connection)
	return client, connection.Host, err
}

// checkConfiguration builds the scheduler, plugins included, and throws it away. That takes a
// process of its own, because app.Setup fixes the feature gates and registers global metrics.
func checkConfiguration(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return nil // the mistake, if any, will show once the server answers
	}
	dryRun := exec.CommandContext(ctx, self, os.Args[1:]...)
	dryRun.Args = append(dryRun.Args, "--write-config-to="+os.DevNull, "--secure-port=0")
	output, _ := dryRun.CombinedOutput()
	if dryRun.ProcessState == nil || dryRun.ProcessState.ExitCode() <= 0 {
		return nil
	}
	_, _ = os.Stderr.Write(output)
	return errors.New("the configuration was refused, for the reason above")
}

// awaitVersion asks until the server answers, and says why after each failure. It does not give
// up, since a scheduler in a static pod may well start before its API server.
func awaitVersion(
	ctx context.Context, client discovery.ServerVersionInterfaceWithContext, host string, interval time.Duration,
) (*apiversion.Info, error) {
	for {
		info, err := client.ServerVersionWithContext(ctx)
		if err == nil || ctx.Err() != nil {
			return info, err
		}
		klog.FromContext(ctx).Error(err, "Not scheduling yet: cannot read the API server's version",
			"server", host, "advice", advice(err))
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(interval):
		}
	}
}

// servedVersion is the minor whose APIs the server offers, which is older than its binary if it
// emulates one. EKS and GKE write a minor as "34+".
func servedVersion(info *apiversion.Info) (*utilversion.Version, error) {
	for _, text := range []string{info.EmulationMajor + "." + info.EmulationMinor, info.Major + "." + info.Minor, info.GitVersion} {
		if parsed, err := utilversion.ParseMajorMinor(text); err == nil && parsed.Major() > 0 {
			return parsed, nil
		}
	}
	return nil, fmt.Errorf("cannot understand the API server's version %q: name its minor with --%s",
		info.GitVersion, emulationFlag)
}
