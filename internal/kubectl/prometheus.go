package kubectl

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"

	"plimsoll.dev/plimsoll/internal/history"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/usage"
)

// withPrometheus gives a command --prometheus, and the flags that go with it.
func (o *options) withPrometheus(command *cobra.Command) *cobra.Command {
	flags, config := command.Flags(), &o.prometheus
	flags.StringVar(&config.URL, "prometheus", "", "Read eight days of each container's use from the Prometheus at this URL")
	flags.StringVar(&config.Matchers, "prometheus-matchers", "", `The labels of this cluster's series, such as cluster="prod"`)
	flags.StringVar(&config.TokenFile, "prometheus-token-file", "", "A file with a bearer token, or with the password of the URL's user")
	flags.StringVar(&config.CAFile, "prometheus-ca-file", "", "PEM certificates to trust in place of the system's")
	flags.StringVar(&config.Tenant, "prometheus-tenant", "", "The tenant, for Mimir and Cortex")
	flags.StringVar(&config.SigV4.Region, "prometheus-sigv4-region", "", "Sign queries for Amazon Managed Service for Prometheus in this region")
	return command
}

// asFlags rewords a message that names the scheduler's arguments.
var asFlags = strings.NewReplacer(
	"usage.prometheus.url", "--prometheus", "usage.prometheus.matchers", "--prometheus-matchers",
	"usage.prometheus.tokenFile", "--prometheus-token-file", "usage.prometheus.caFile", "--prometheus-ca-file",
	"usage.prometheus.tenant", "--prometheus-tenant", "usage.prometheus.sigv4", "--prometheus-sigv4-region",
	"usage.prometheus.queries.", "the query for ",
)

// askedPrometheus returns nil if the user named none.
func (o *options) askedPrometheus() (*usage.Prometheus, error) {
	switch {
	case o.prometheus == usage.PrometheusConfig{}:
		return nil, nil
	case o.prometheus.URL == "":
		return nil, errors.New("the flags that begin with --prometheus- need --prometheus URL")
	}
	source, err := usage.NewPrometheus(o.prometheus)
	if err != nil {
		return nil, errors.New(asFlags.Replace(err.Error()))
	}
	return source, nil
}

// readPast adds to the world's history, up to the moment of its snapshot. It takes the sample too, if there is none.
func (o *options) readPast(ctx context.Context, world *trial.World, source *usage.Prometheus) {
	progress := newProgress(o.ErrOut)
	progress.show("Reading the history from Prometheus", 0, 0)
	var unmeasured error
	if world.Usage == nil {
		unmeasured = world.Measure(ctx, source.At(world.TakenAt), "Prometheus")
	}
	filled, err := fill(ctx, world, source)
	progress.clear()
	o.tellPrivately(unmeasured)
	o.tellPrivately(err)
	if err != nil {
		world.Notes = append(world.Notes, fmt.Sprintf("No history is taken from Prometheus: %s.", asFlags.Replace(usage.Summary(err))))
		return
	}
	world.Notes = append(world.Notes, fmt.Sprintf("Prometheus gave %s of history, for %d of %s.",
		screen.Span(world.TakenAt.Sub(filled.Since)), filled.Workloads, screen.Count(filled.OutOf, "workload")))
}

func fill(ctx context.Context, world *trial.World, source *usage.Prometheus) (history.Filled, error) {
	past := history.New(world.Setup.For("").Args, nil, func() time.Time { return world.TakenAt })
	if world.History != nil {
		if err := past.Restore(world.History); err != nil {
			world.Note(fmt.Sprintf("The stored history is not used, because %v.", err))
		}
	}
	cluster := history.Cluster{Nodes: world.Nodes, Pods: world.Pods}
	for _, object := range world.Others {
		if set, ok := object.(*appsv1.ReplicaSet); ok {
			cluster.ReplicaSets = append(cluster.ReplicaSets, set)
		}
	}
	filled, err := past.Fill(ctx, source, cluster)
	if err == nil {
		world.History, _ = past.Encode() // the bytes say how many records had no room
	}
	return filled, err
}

// tellPrivately writes to standard error what a note leaves out, since a note may be saved and passed on.
func (o *options) tellPrivately(err error) {
	if err != nil && usage.Summary(err) != err.Error() {
		fmt.Fprintln(o.ErrOut, "warning:", screen.Clean(screen.Clip(asFlags.Replace(err.Error()), 1000)))
	}
}
