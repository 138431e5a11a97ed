// Package kubectl is the program kubectl-plimsoll.
package kubectl

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/component-base/version"
	"k8s.io/klog/v2"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/usage"
)

// As with kubectl diff, so that CI can tell a finding from a failure.
const (
	statusFindings = 1
	statusFailure  = 2
)

var errFindings = errors.New("the report has what the user asked to fail on")

// The scheduler's log is not for the reader of a report.
var silenceLog = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

// Run runs the program with a command line like os.Args, and returns its exit status.
func Run(ctx context.Context, programVersion string, newPlugin frameworkruntime.PluginFactory, commandLine []string, streams genericiooptions.IOStreams) int {
	silenceLog()
	o := &options{IOStreams: streams, version: programVersion, newPlugin: newPlugin, kube: genericclioptions.NewConfigFlags(true)}
	arguments := append([]string{}, commandLine[1:]...)
	if strings.HasPrefix(filepath.Base(commandLine[0]), "kubectl_complete-") { // how kubectl asks a plugin
		arguments = append([]string{cobra.ShellCompRequestCmd}, arguments...)
	}
	root := o.rootCommand()
	root.SetArgs(arguments)
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, errFindings):
		return statusFindings
	default:
		fmt.Fprintln(streams.ErrOut, "error:", screen.Clean(screen.Clip(strings.Join(strings.Fields(err.Error()), " "), 1000)))
		return statusFailure
	}
}

// options are the flags that every command takes.
type options struct {
	genericiooptions.IOStreams
	version   string
	newPlugin frameworkruntime.PluginFactory

	kube            *genericclioptions.ConfigFlags
	allNamespaces   bool
	from            []string
	output          string
	config, profile string
	ignoreInstalled bool
	prometheus      usage.PrometheusConfig // of the commands that take --prometheus
}

func (o *options) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-plimsoll",
		Short: "Explain and predict where pods go",
		Long: "Explain and predict where pods go, with the stock scheduler and with Plimsoll.\n" +
			"It runs both on your machine, only reads from the cluster, and works before Plimsoll is installed.",
		Annotations:       map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl plimsoll"},
		Version:           fmt.Sprintf("%s (Kubernetes %s)", o.version, version.Get().GitVersion),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(*cobra.Command, []string) error { return o.checkOutput() },
	}
	root.SetIn(o.In)
	root.SetOut(o.Out)
	root.SetErr(o.ErrOut)

	flags := root.PersistentFlags()
	o.kube.CacheDir = nil // there is no discovery, and so no cache
	o.kube.AddFlags(flags)
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"kubeconfig", "context", "namespace", "as", "request-timeout"}, flag.Name)
	})
	flags.BoolVarP(&o.allNamespaces, "all-namespaces", "A", false, "Look in every namespace")
	flags.StringVarP(&o.output, "output", "o", "", "Output format: json, yaml or wide, and for report also html, csv or patch")
	flags.StringArrayVar(&o.from, "from", nil, "Read the cluster from a snapshot, or from files or folders of nodes and pods, as kubectl saves them; - is stdin")
	flags.Var((*onePath)(&o.config), "config", "The scheduler configuration to use if no installed one can be read")
	flags.BoolVar(&o.ignoreInstalled, "ignore-installed", false, "Use --config or the defaults even if Plimsoll is installed")
	flags.StringVar(&o.profile, "profile", "", "The Plimsoll profile to use; by default the one that a pod names, else the first")

	root.AddCommand(o.movesCommand(), o.explainCommand(), o.simulateCommand(), o.checkCommand())
	root.AddCommand(o.withPrometheus(o.nodesCommand()), o.withPrometheus(o.reportCommand()), o.withPrometheus(o.snapshotCommand()))
	o.completeFlags(root)
	return root
}

// onePath is a flag that refuses a second file, where a plain one would drop the first.
type onePath string

func (p *onePath) String() string { return string(*p) }
func (*onePath) Type() string     { return "string" }

func (p *onePath) Set(path string) error {
	if *p != "" && string(*p) != path { // completion parses the flags twice
		return fmt.Errorf("it takes one file, and already has %s", *p)
	}
	*p = onePath(path)
	return nil
}
