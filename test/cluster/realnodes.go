package cluster

import (
	"context"
	"errors"
	"net"
	"time"

	"k8s.io/client-go/informers"
	"k8s.io/kubernetes/pkg/controller/certificates/rootcacertpublisher"
	"k8s.io/kubernetes/pkg/controller/nodelifecycle"
)

// startNodeControllers runs what real kubelets need besides: the controller that taints a node under
// memory pressure, and the one that gives pods the API server's certificate.
func (p *ControlPlane) startNodeControllers(ctx context.Context, factory informers.SharedInformerFactory) error {
	// kube-controller-manager's defaults, but for the grace: an emulated node can be slow to report.
	const (
		period, grace                       = 5 * time.Second, 3 * time.Minute
		evictionRate, secondaryEvictionRate = 0.1, 0.01
		largeCluster, unhealthyZone         = 50, 0.55
	)
	core := factory.Core().V1()
	lifecycle, lifecycleErr := nodelifecycle.NewNodeLifecycleController(ctx, factory.Coordination().V1().Leases(),
		core.Pods(), core.Nodes(), factory.Apps().V1().DaemonSets(), p.Client,
		period, grace, grace, evictionRate, secondaryEvictionRate, largeCluster, unhealthyZone)
	publisher, publisherErr := rootcacertpublisher.NewPublisher(core.ConfigMaps(), core.Namespaces(), p.Client, p.credentials.certificate)
	if err := errors.Join(lifecycleErr, publisherErr); err != nil {
		return err
	}
	go lifecycle.Run(ctx)
	go publisher.Run(ctx, 1)
	return nil
}

// frontProxyFlags have the API server say who is asking, which the real metrics-server insists on.
func frontProxyFlags(c *credentials) []string {
	return []string{
		"--proxy-client-cert-file=" + c.certificateFile,
		"--proxy-client-key-file=" + c.keyFile,
		"--requestheader-client-ca-file=" + c.certificateFile,
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
	}
}

// StartMetricsServer runs a real metrics-server until the test ends. It is for a control plane
// with Options.RealNodesAt.
func (c *Cluster) StartMetricsServer(binary string) {
	c.t.Helper()
	address, err := FreeAddress()
	c.Must(err)
	host, port, _ := net.SplitHostPort(address)
	server, err := StartProcess(c.Dir, binary,
		"--bind-address="+host,
		"--secure-port="+port,
		"--tls-cert-file="+c.credentials.certificateFile,
		"--tls-private-key-file="+c.credentials.keyFile,
		"--kubeconfig="+c.Kubeconfig,
		"--authentication-kubeconfig="+c.Kubeconfig,
		"--authorization-kubeconfig="+c.Kubeconfig,
		"--kubelet-preferred-address-types=InternalIP",
		"--kubelet-insecure-tls", // a kubelet signs its own certificate
		// Its own manifest says 15s and 10s, in which a guest on a busy machine often cannot answer.
		"--metric-resolution=30s",
		"--kubelet-request-timeout=26s",
	)
	c.Must(err)
	c.t.Cleanup(func() {
		server.Kill()
		if c.t.Failed() {
			c.t.Logf("the log of metrics-server ends:\n%s", server.LogTail())
		}
	})
	c.Must(c.registerMetrics(c.Context(), port))
}
