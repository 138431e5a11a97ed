// Package cluster is a Kubernetes cluster inside the calling process, for tests and the demo.
//
// etcd, kube-apiserver and the workload controllers are the real ones, on loopback. Kubelets and
// metrics-server are simulated. The scheduler is a child process, run from the built binary.
//
//	func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }
//
//	func TestHotNodeIsAvoided(t *testing.T) {
//		c := cluster.Shared(t)
//		c.Create(cluster.Node("hot", "4", "16Gi"), cluster.Node("cool", "4", "16Gi"))
//		c.Metrics.SetNodeMemory("hot", "15Gi")
//		c.StartScheduler(cluster.SchedulerOptions{})
//		c.Create(cluster.Deployment(3, cluster.Template("web")))
//		c.Settle("web", 3)
//		c.Placed("web").Expect(t, cluster.Counts{"cool": 3})
//	}
package cluster

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/klog/v2"
)

// The environment variables that the package reads.
const (
	EnvScheduler = "PLIMSOLL_SCHEDULER"      // the scheduler binary, in place of bin/plimsoll-scheduler
	EnvAPIServer = "PLIMSOLL_KUBE_APISERVER" // a kube-apiserver binary, in place of the embedded one
	EnvVerbose   = "PLIMSOLL_CLUSTER_LOG"    // if set, the control plane logs to standard error
)

// Patience bounds every wait. It is long because only a failure, or a busy machine, uses it up.
const Patience = 2 * time.Minute

// Options vary a control plane. The zero value suits most tests.
type Options struct {
	APIServerFlags  []string // appended to the usual ones
	APIServerBinary string   // overrides EnvAPIServer

	// RealNodesAt is a host:port for the API server that real kubelets can reach. With it nothing is
	// simulated: Kubelets and Metrics are nil, and Reset cannot be used.
	RealNodesAt string
}

// ControlPlane is the running cluster. Its clients and Kubeconfig have every permission.
type ControlPlane struct {
	Dir        string // scratch space, removed by Stop
	Kubeconfig string // a path
	Config     *rest.Config
	Client     kubernetes.Interface
	Dynamic    dynamic.Interface
	Kubelets   *Kubelets
	Metrics    *Metrics

	credentials *credentials
	apiServer   *apiServer
	mapper      *restmapper.DeferredDiscoveryRESTMapper
	pods        corelisters.PodLister
	nodes       corelisters.NodeLister
	stops       []func()
}

// Start returns once the whole cluster serves. The context bounds only the start.
func Start(ctx context.Context, options Options) (*ControlPlane, error) {
	quietLogs()
	dir, err := os.MkdirTemp("", "plimsoll-cluster-")
	if err != nil {
		return nil, err
	}
	p := &ControlPlane{Dir: dir}
	p.onStop(func() { _ = os.RemoveAll(dir) })
	if err := p.start(ctx, options); err != nil {
		p.Stop()
		return nil, fmt.Errorf("starting the control plane: %w", err)
	}
	return p, nil
}

// Stop ends everything that Start began, and removes its files.
func (p *ControlPlane) Stop() {
	for _, stop := range slices.Backward(p.stops) {
		stop()
	}
	p.stops = nil
}

func (p *ControlPlane) onStop(stop func()) { p.stops = append(p.stops, stop) }

func (p *ControlPlane) start(ctx context.Context, options Options) (err error) {
	if p.credentials, err = newCredentials(p.Dir, options.RealNodesAt); err != nil {
		return err
	}
	etcdURL, stopEtcd, err := startEtcd(ctx, p.Dir)
	if err != nil {
		return err
	}
	p.onStop(stopEtcd)

	if p.apiServer, err = newAPIServer(p.Dir, etcdURL, p.credentials, options); err != nil {
		return err
	}
	if err := p.connect(); err != nil {
		return err
	}
	p.onStop(p.apiServer.stop)
	if err := p.apiServer.start(ctx, p.Client); err != nil {
		return err
	}

	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	p.onStop(cancel)
	factory := informers.NewSharedInformerFactory(p.Client, 0)
	p.pods, p.nodes = factory.Core().V1().Pods().Lister(), factory.Core().V1().Nodes().Lister()
	if options.RealNodesAt != "" {
		err = p.startNodeControllers(running, factory)
	} else {
		p.Metrics = newMetrics(p.nodes, p.pods)
		p.Kubelets, err = startKubelets(running, p.Client, factory)
	}
	if err != nil {
		return err
	}
	if err := p.startControllers(running, factory); err != nil {
		return err
	}
	if p.Metrics != nil {
		if err := p.serveMetrics(ctx); err != nil {
			return err
		}
	}
	return p.awaitNamespace(ctx, "default")
}

func (p *ControlPlane) connect() (err error) {
	p.Config = &rest.Config{
		Host:            "https://" + p.apiServer.address,
		BearerToken:     p.credentials.adminToken,
		TLSClientConfig: rest.TLSClientConfig{CAData: p.credentials.certificate},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
	if p.Kubeconfig, err = p.writeKubeconfig(p.credentials.adminToken); err != nil {
		return err
	}
	if p.Client, err = kubernetes.NewForConfig(p.Config); err != nil {
		return err
	}
	p.mapper = restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(p.Client.Discovery()))
	p.Dynamic, err = dynamic.NewForConfig(p.Config)
	return err
}

// quietLogs leaves only fatal errors on standard error. The loggers belong to the whole process.
var quietLogs = sync.OnceFunc(func() {
	if os.Getenv(EnvVerbose) != "" {
		return
	}
	flags := flag.NewFlagSet("klog", flag.PanicOnError)
	klog.InitFlags(flags)
	_ = flags.Parse([]string{"-logtostderr=false", "-stderrthreshold=FATAL"})
	klog.SetOutput(io.Discard)
	log.SetOutput(io.Discard)
	// The API server's etcd client took the pointer os.Stderr before main ran, and has no setting
	// that quiets it. Give it the null device, and everyone else the real file at a new address.
	if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		stderr := *os.Stderr
		*os.Stderr = *null
		os.Stderr = &stderr
	}
})
