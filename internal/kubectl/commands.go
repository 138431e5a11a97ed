package kubectl

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"plimsoll.dev/plimsoll/internal/kubectl/explain"
	"plimsoll.dev/plimsoll/internal/kubectl/nodes"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/setup"
	"plimsoll.dev/plimsoll/internal/kubectl/snapshot"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

const poolLabelUsage = "The node label that names pools"

func (o *options) nodesCommand() *cobra.Command {
	var poolLabel, selector string
	command := &cobra.Command{
		Use: "nodes", Aliases: []string{"node"},
		Short: "Show each node's memory against the line, and its CPU",
		Args:  cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			wanted, err := labels.Parse(selector)
			if err != nil {
				return fmt.Errorf("--selector: %w", err)
			}
			world, err := o.load(command.Context())
			if err != nil {
				return err
			}
			result, err := nodes.Survey(command.Context(), world, wanted, poolLabel)
			if err != nil {
				return err
			}
			return o.print(world, result)
		},
	}
	command.Flags().StringVarP(&selector, "selector", "l", "", "Show only the nodes with these labels")
	command.Flags().StringVar(&poolLabel, "pool-label", "", poolLabelUsage+"; by default, capacity type")
	return command
}

func (o *options) explainCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "explain POD | KIND/NAME | node/NAME",
		Short: "Say why a pod is where it is, what it waits for and what has happened to it, or what fills a node",
		Example: "  kubectl plimsoll explain web-5d8f7c9b6-x2x4q\n" +
			"  kubectl plimsoll explain deployment/web -n shop\n" +
			"  kubectl plimsoll explain node/spot-a",
		ValidArgsFunction: o.completeTargets,
		Args: func(_ *cobra.Command, words []string) error {
			if len(words) != 1 && len(words) != 2 {
				return errors.New("name one pod, one workload such as deployment/web, or one node/NAME")
			}
			return nil
		},
		RunE: func(command *cobra.Command, words []string) error {
			world, err := o.load(command.Context())
			if err != nil {
				return err
			}
			target := explain.Target(o.scope(), words)
			if target.Kind == workload.Pod {
				o.readEvents(command.Context(), world, target.Namespace, target.Name)
			}
			result, err := explain.Explain(command.Context(), world, target)
			if err != nil {
				return err
			}
			return o.print(world, result)
		},
	}
}

func (o *options) snapshotCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "snapshot",
		Short: "Save what scheduling needs to know of the cluster, for --from",
		Long: "Save what scheduling needs to know of the whole cluster, for --from.\n" +
			"It holds names, labels and images, and no environment values, arguments or secrets.",
		Example: "  kubectl plimsoll snapshot > cluster.json",
		Args:    cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			world, err := o.load(command.Context())
			if err != nil {
				return err
			}
			o.readEvents(command.Context(), world, "", "")
			return o.save(world)
		},
	}
}

func (o *options) save(world *trial.World) error {
	if world.Config = nil; world.Setup.Origin != setup.DefaultOrigin {
		text, err := world.Setup.Portable()
		if err != nil {
			return err
		}
		world.Config = &snapshot.Config{Origin: world.Setup.Origin, Text: string(text)}
	}
	fmt.Fprintf(o.ErrOut, "%s and %s. Configuration: %s.\n",
		screen.Count(len(world.Nodes), "node"), screen.Count(len(world.Pods), "pod"), screen.Clean(world.Setup.Origin))
	for _, note := range world.AllNotes() {
		fmt.Fprintln(o.ErrOut, "Note:", screen.Clean(note))
	}
	if o.output != "yaml" {
		return world.Write(o.Out, o.version)
	}
	var saved bytes.Buffer
	if err := world.Write(&saved, o.version); err != nil {
		return err
	}
	return o.printYAML(saved.Bytes())
}
