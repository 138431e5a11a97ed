package kubectl

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/internal/kubectl/capacity"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

// The formats that only the report has.
const (
	htmlOutput  = "html"
	csvOutput   = "csv"
	patchOutput = "patch"
)

func (o *options) reportCommand() *cobra.Command {
	var question capacity.Question
	var prices []string
	command := &cobra.Command{
		Use:   "report [-o patch [KIND/NAME...]]",
		Short: "Say how many nodes the pods need, which requests are wrong, and the steps to take",
		Long: "Say how many nodes the pods need, which requests are wrong, what is at risk, and the steps to take.\n" +
			"It covers the whole cluster. Besides the usual formats, -o html writes one page with charts, -o csv the rows of --by,\n" +
			"and -o patch the advised requests, for kubectl patch or Kustomize.",
		Example: "  kubectl plimsoll report --price spot=95 --price on-demand=280\n" +
			"  kubectl plimsoll report -o html > report.html\n" +
			"  kubectl plimsoll report --by team -o csv > idle.csv\n" +
			"  kubectl plimsoll report -o patch -n shop deployment/web > web.yaml",
		ValidArgsFunction: cobra.NoFileCompletions,
		PersistentPreRunE: func(*cobra.Command, []string) error { return o.checkOutput(htmlOutput, csvOutput, patchOutput) },
		RunE: func(command *cobra.Command, names []string) (err error) {
			if question.Prices, err = capacity.ParsePrices(prices); err != nil {
				return err
			}
			only, err := o.workloadsToPatch(names, question.By)
			if err != nil {
				return err
			}
			progress := newProgress(o.ErrOut)
			defer progress.clear()
			question.Progress = progress.show
			progress.show("Reading the cluster", 0, 0)
			world, err := o.load(command.Context())
			if err != nil {
				return err
			}
			if o.output == patchOutput {
				progress.clear()
				return o.printPatches(command.Context(), world, only)
			}
			if *o.kube.Namespace != "" {
				world.Note("The report covers every namespace, since they share the nodes.")
			}
			if o.output == csvOutput {
				progress.clear()
				return o.printIdleRoom(command.Context(), world, question.By)
			}
			result, err := capacity.Run(command.Context(), world, question)
			if err != nil {
				return err
			}
			if progress.clear(); o.output == htmlOutput {
				return o.printPage(world, result)
			}
			return o.print(world, result)
		},
	}
	command.Flags().StringArrayVar(&prices, "price", nil, "What one node of a pool costs, as POOL=AMOUNT, for any one period")
	command.Flags().StringVar(&question.PoolLabel, "pool-label", "", poolLabelUsage+"; by default, capacity type")
	command.Flags().StringVar(&question.By, "by", "", `Say who holds the idle room: by "namespace", or by a label of pods or of their namespaces`)
	return command
}

func (o *options) workloadsToPatch(names []string, by string) (only []workload.ID, err error) {
	switch {
	case o.output != patchOutput && len(names) > 0:
		return nil, errors.New("the report covers the whole cluster: only -o patch takes the names of workloads")
	case o.output == patchOutput && by != "":
		return nil, errors.New("--by has no part in -o patch: choose workloads with -n, or as KIND/NAME")
	}
	for _, typed := range names {
		kind, name, _ := strings.Cut(typed, "/")
		if kind == "" || name == "" {
			return nil, fmt.Errorf("%q is not KIND/NAME, such as deployment/web", typed)
		}
		only = append(only, workload.ID{Kind: workload.Kind(kind), Namespace: o.namespace(), Name: name})
	}
	return only, nil
}

// printPage writes all of the page or none of it.
func (o *options) printPage(world *trial.World, result *capacity.Report) error {
	var page bytes.Buffer
	if err := result.WritePage(&page, capacity.Source{TakenAt: world.TakenAt, Configuration: world.Setup.Origin, Notes: world.AllNotes()}); err != nil {
		return err
	}
	_, err := page.WriteTo(o.Out)
	return err
}

func (o *options) printIdleRoom(ctx context.Context, world *trial.World, by string) error {
	room, err := capacity.FindIdleRoom(ctx, world, by)
	if err != nil {
		return err
	}
	printNotes(o.ErrOut, world)
	return room.WriteCSV(o.Out)
}

func (o *options) printPatches(ctx context.Context, world *trial.World, only []workload.ID) error {
	question := capacity.PatchQuestion{Only: only}
	if !o.allNamespaces {
		question.Namespace = *o.kube.Namespace
	}
	question.Templates = o.readTemplates(ctx, question.Namespace)
	if err := capacity.WritePatches(ctx, o.Out, world, question); err != nil {
		return err
	}
	printNotes(o.ErrOut, world)
	return nil
}

// readTemplates returns those that it can. A patch says so if its template was not read.
func (o *options) readTemplates(ctx context.Context, namespace string) map[workload.ID]*v1.PodSpec {
	templates := map[workload.ID]*v1.PodSpec{}
	if len(o.from) > 0 {
		return templates
	}
	client, err := o.client()
	if err != nil {
		return templates
	}
	if list, err := client.AppsV1().DaemonSets(namespace).List(ctx, metav1.ListOptions{}); err == nil {
		for _, set := range list.Items {
			templates[workload.ID{Kind: workload.DaemonSet, Namespace: set.Namespace, Name: set.Name}] = &set.Spec.Template.Spec
		}
	}
	if list, err := client.BatchV1().CronJobs(namespace).List(ctx, metav1.ListOptions{}); err == nil {
		for _, job := range list.Items {
			templates[workload.ID{Kind: capacity.CronJob, Namespace: job.Namespace, Name: job.Name}] = &job.Spec.JobTemplate.Spec.Template.Spec
		}
	}
	return templates
}

// printNotes is for the formats that have no place for them.
func printNotes(out io.Writer, world *trial.World) {
	for _, note := range world.AllNotes() {
		fmt.Fprintln(out, "Note:", screen.Clean(note))
	}
}
