package kubectl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/history"
	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
	"plimsoll.dev/plimsoll/internal/kubectl/setup"
	"plimsoll.dev/plimsoll/internal/kubectl/snapshot"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/usage"
)

var errNoCluster = errors.New("no cluster is configured: give --kubeconfig, or --from with a snapshot")

// load reads the cluster, the scheduler's configuration, and the past if the user asked for it.
func (o *options) load(ctx context.Context) (*trial.World, error) {
	prometheus, err := o.askedPrometheus()
	if err != nil {
		return nil, err
	}
	world, err := o.loadPresent(ctx)
	if err == nil && prometheus != nil {
		o.readPast(ctx, world, prometheus)
	}
	return world, err
}

func (o *options) loadPresent(ctx context.Context) (*trial.World, error) {
	if len(o.from) == 0 {
		return o.loadLive(ctx)
	}
	cluster, err := o.openFile()
	if err != nil {
		return nil, err
	}
	var installed *setup.Setup
	if saved := cluster.Config; saved != nil && !o.ignoreInstalled {
		if installed, err = setup.Parse([]byte(saved.Text), saved.Origin); err != nil {
			cluster.Notes = append(cluster.Notes, fmt.Sprintf("The snapshot's configuration is not used: %v.", err))
		}
	}
	return o.world(cluster, installed)
}

// loadNothing stands in for a cluster.
func (o *options) loadNothing() (*trial.World, error) {
	return o.world(&snapshot.Snapshot{TakenAt: time.Now().UTC()}, nil)
}

// openFile reads a path that is given twice in a row only once, since completion parses the flags twice.
func (o *options) openFile() (*snapshot.Snapshot, error) {
	if err := o.checkStdin(nil); err != nil {
		return nil, err
	}
	files, err := manifest.ReadAll(slices.Compact(slices.Clone(o.from)), true, o.In)
	if err != nil {
		return nil, err
	}
	return snapshot.Open(files...)
}

func (o *options) loadLive(ctx context.Context) (*trial.World, error) {
	client, err := o.client()
	if err != nil {
		return nil, err
	}
	cluster, err := snapshot.Take(ctx, client, o.namespace())
	if err != nil {
		return nil, err
	}
	var installed *setup.Setup
	if !o.ignoreInstalled {
		if installed, err = setup.Installed(ctx, client); err != nil {
			cluster.Notes = append(cluster.Notes, fmt.Sprintf("If Plimsoll is installed, its configuration is not used: %v.", err))
		}
	}
	cluster.NoLabelPolicy = setup.LacksLabelPolicy(ctx, client, installed != nil)
	world, err := o.world(cluster, installed)
	if err != nil {
		return nil, err
	}
	readHistory(ctx, world, client)
	err = o.measure(ctx, world, client, installed != nil)
	world.TakenAt = time.Now().UTC().Truncate(time.Millisecond) // so that no figure is from the future
	return world, err
}

// readEvents is for one pod, or with no name for all. Few commands need events, and they are slow to list.
func (o *options) readEvents(ctx context.Context, world *trial.World, namespace, pod string) {
	if len(o.from) > 0 {
		return
	}
	client, err := o.client()
	if err == nil {
		err = world.AddEvents(ctx, client, namespace, pod)
	}
	if err != nil {
		world.Notes = append(world.Notes, "The events could not be listed, so `explain` knows less of what has happened to a pod.")
	}
}

// readHistory leaves a note, and no history, if the store cannot be read.
func readHistory(ctx context.Context, world *trial.World, client kubernetes.Interface) {
	store := world.Setup.For("").Args.History.Store
	if store.Name == "" {
		return
	}
	var err error
	if world.History, err = history.Read(ctx, client, store); err != nil {
		world.Notes = append(world.Notes, fmt.Sprintf("The history in ConfigMap %s is not used, so peaks and start sizes go by one sample: %v.", store, err))
	}
}

// measure follows a Prometheus URL only from the user's own file. One from the cluster could make
// this program send a local file, as the token, to a host of someone else's choice.
func (o *options) measure(ctx context.Context, world *trial.World, client kubernetes.Interface, fromCluster bool) error {
	wanted := world.Setup.For("").Args.Usage
	if wanted.Source == args.Prometheus && !fromCluster {
		source, err := usage.NewPrometheus(wanted.Prometheus)
		if err == nil {
			o.tellPrivately(world.Measure(ctx, source, "Prometheus"))
		}
		return err
	}
	if wanted.Source == args.Prometheus {
		world.Note("The scheduler reads Prometheus, and this reads the metrics API. For the same figures, give --ignore-installed and a --config whose URL works from here.")
	}
	err := world.Measure(ctx, usage.NewMetricsServer(client.CoreV1().RESTClient()), "the metrics API")
	if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) { // of which the note says all
		o.tellPrivately(err)
	}
	return nil
}

func (o *options) world(cluster *snapshot.Snapshot, chosen *setup.Setup) (*trial.World, error) {
	var err error
	switch {
	case chosen != nil && o.config != "":
		cluster.Notes = append(cluster.Notes, fmt.Sprintf("%s is not used, since the installed configuration comes first. Add --ignore-installed to use it.", o.config))
	case chosen != nil:
	case o.config != "":
		chosen, err = setup.Read(o.config, o.In)
	default:
		chosen, err = setup.Defaults()
	}
	if err == nil && o.profile != "" {
		err = chosen.Force(o.profile)
	}
	if err != nil {
		return nil, err
	}
	chosen.NoLabelPolicy = cluster.NoLabelPolicy
	return &trial.World{Snapshot: cluster, Setup: chosen, NewPlugin: o.newPlugin}, nil
}

func (o *options) client() (kubernetes.Interface, error) {
	config, err := o.kube.ToRESTConfig()
	if clientcmd.IsEmptyConfig(err) || err == nil && o.isFallback(config) {
		return nil, errNoCluster
	}
	if err != nil {
		return nil, err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{} // its requests go one at a time
	config.UserAgent = "kubectl-plimsoll/" + o.version
	return kubernetes.NewForConfig(config)
}

// isFallback spots the localhost:8080 that client-go makes up when it is given no server.
func (o *options) isFallback(config *rest.Config) bool {
	if config.Host != clientcmd.ClusterDefaults.Server || *o.kube.APIServer != "" {
		return false
	}
	written, _ := o.kube.ToRawKubeConfigLoader().RawConfig()
	for _, cluster := range written.Clusters {
		if cluster.Server == config.Host {
			return false
		}
	}
	return true
}

// namespace ignores the kubeconfig when the cluster is a file, which may be of another cluster.
func (o *options) namespace() string {
	namespace := *o.kube.Namespace
	if namespace == "" && len(o.from) == 0 {
		namespace, _, _ = o.kube.ToRawKubeConfigLoader().Namespace() // a bad kubeconfig is reported on connecting
	}
	return cmp.Or(namespace, metav1.NamespaceDefault)
}

// scope is the namespace to look in, or "" for all.
func (o *options) scope() string {
	if o.allNamespaces {
		return metav1.NamespaceAll
	}
	return o.namespace()
}
