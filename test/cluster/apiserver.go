package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/spf13/pflag"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/kubernetes"
	basecompatibility "k8s.io/component-base/compatibility"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	apiserveroptions "k8s.io/kubernetes/cmd/kube-apiserver/app/options"
)

// apiServer is kube-apiserver at one address, through any number of restarts.
type apiServer struct {
	address string
	binary  string // empty for the embedded server
	dir     string
	flags   []string
	halt    func() // nil while stopped
}

func newAPIServer(dir, etcdURL string, credentials *credentials, options Options) (*apiServer, error) {
	address, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	address = cmp.Or(options.RealNodesAt, address)
	host, port, _ := net.SplitHostPort(address)
	auditFlags, err := auditFlags(dir)
	if err != nil {
		return nil, err
	}
	flags := append(auditFlags,
		"--etcd-servers="+etcdURL,
		"--bind-address="+host,
		"--advertise-address="+host,
		"--secure-port="+port,
		"--endpoint-reconciler-type=none", // an Endpoints object may not hold a loopback address
		"--service-cluster-ip-range=10.96.0.0/16",
		"--tls-cert-file="+credentials.certificateFile,
		"--tls-private-key-file="+credentials.keyFile,
		"--token-auth-file="+credentials.tokenFile,
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+credentials.keyFile,
		"--service-account-signing-key-file="+credentials.keyFile,
		// The controllers that would lift these taints and finalizers do not run here.
		"--disable-admission-plugins=TaintNodesByCondition,StorageObjectInUseProtection",
		"--enable-priority-and-fairness=false",
	)
	if options.RealNodesAt != "" {
		flags = append(flags, frontProxyFlags(credentials)...)
	}
	return &apiServer{
		address: address,
		binary:  cmp.Or(options.APIServerBinary, os.Getenv(EnvAPIServer)),
		dir:     dir,
		flags:   append(flags, options.APIServerFlags...),
	}, nil
}

func (s *apiServer) start(ctx context.Context, client kubernetes.Interface) error {
	launch := s.launchBinary
	if s.binary == "" {
		launch = s.launchEmbedded
		// To stop a server in its start-up hooks is fatal to the process, so see the start through.
		ctx = context.WithoutCancel(ctx)
	}
	exited, err := launch()
	if err != nil {
		return fmt.Errorf("kube-apiserver: %w", err)
	}
	var unready error
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 2*Patience, true, func(ctx context.Context) (bool, error) {
		select {
		case err := <-exited:
			return false, fmt.Errorf("exited: %w", err)
		default:
			unready = client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
			return unready == nil, nil
		}
	})
	if err != nil {
		return fmt.Errorf("kube-apiserver: %w (last probe: %w)", err, unready)
	}
	return nil
}

func (s *apiServer) stop() {
	if s.halt != nil {
		s.halt()
		s.halt = nil
	}
}

func (s *apiServer) launchBinary() (<-chan error, error) {
	child, err := StartProcess(s.dir, s.binary, s.flags...)
	if err != nil {
		return nil, err
	}
	s.halt = child.Kill
	exited := make(chan error, 1)
	go func() {
		<-child.Done()
		exited <- fmt.Errorf("%w\n%s", child.Err(), child.LogTail())
	}()
	return exited, nil
}

func (s *apiServer) launchEmbedded() (<-chan error, error) {
	tcp, err := net.Listen("tcp", s.address)
	if err != nil {
		return nil, err
	}
	listener := &severingListener{Listener: tcp}
	ctx, cancel := context.WithCancel(context.Background())
	exited, done := make(chan error, 1), make(chan struct{})
	go func() {
		defer close(done)
		exited <- runAPIServer(ctx, listener, s.flags)
		_ = listener.Close()
	}()
	s.halt = func() {
		cancel()
		<-done
	}
	return exited, nil
}

// runAPIServer does what kube-apiserver's main does, less the parts that work once in a process.
func runAPIServer(ctx context.Context, listener net.Listener, args []string) error {
	registry := basecompatibility.NewComponentGlobalsRegistry()
	if err := registry.Register(basecompatibility.DefaultKubeComponent,
		releaseVersion{compatibility.DefaultBuildEffectiveVersion()}, feature.DefaultMutableFeatureGate.DeepCopy()); err != nil {
		return err
	}
	options := apiserveroptions.NewServerRunOptions()
	options.GenericServerRunOptions.ComponentGlobalsRegistry = registry
	options.SecureServing.Listener = listener
	flags := pflag.NewFlagSet("kube-apiserver", pflag.ContinueOnError)
	for _, set := range options.Flags().FlagSets {
		flags.AddFlagSet(set)
	}
	if err := flags.Parse(args); err != nil {
		return err
	}
	if err := registry.Set(); err != nil {
		return err
	}
	completedOptions, err := options.Complete(ctx)
	if err != nil {
		return err
	}
	if err := utilerrors.NewAggregate(completedOptions.Validate()); err != nil {
		return err
	}
	config, err := app.NewConfig(completedOptions)
	if err != nil {
		return err
	}
	completedConfig, err := config.Complete()
	if err != nil {
		return err
	}
	server, err := app.CreateServerChain(completedConfig)
	if err != nil {
		return err
	}
	prepared, err := server.PrepareRun()
	if err != nil {
		return err
	}
	return prepared.Run(ctx)
}

// releaseVersion makes /version name a release. Without linker flags it says v0.0.0, which Helm refuses.
type releaseVersion struct {
	basecompatibility.MutableEffectiveVersion
}

func (v releaseVersion) Info() *version.Info {
	info := v.MutableEffectiveVersion.Info()
	info.GitVersion = fmt.Sprintf("v%d.%d.%d", v.BinaryVersion().Major(), v.BinaryVersion().Minor(), v.BinaryVersion().Patch())
	return info
}

// StopAPIServer drops every connection and stops serving. etcd keeps the objects.
func (c *Cluster) StopAPIServer() { c.apiServer.stop() }

// RestartAPIServer stops the API server if it runs, and returns when a new one is ready.
func (c *Cluster) RestartAPIServer() {
	c.t.Helper()
	c.apiServer.stop()
	c.Must(c.apiServer.start(c.Context(), c.Client))
}
