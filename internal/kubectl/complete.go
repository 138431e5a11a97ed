package kubectl

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/snapshot"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

// A completion that fails or is slow offers nothing: it has no way to report an error.
const completionPatience = 5 * time.Second

func (o *options) completeFlags(root *cobra.Command) {
	for flag, choices := range map[string]func(context.Context) []string{
		"output":    func(context.Context) []string { return slices.Clone(outputs) },
		"context":   o.contexts,
		"namespace": o.namespaces,
	} {
		cobra.CheckErr(root.RegisterFlagCompletionFunc(flag, completion(choices)))
	}
}

func (o *options) completeTargets(command *cobra.Command, words []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(words) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return completion(o.targets)(command, words, typed)
}

func completion(choices func(context.Context) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(command.Context(), completionPatience)
		defer cancel()
		offered := slices.DeleteFunc(choices(ctx), func(choice string) bool {
			return !strings.HasPrefix(choice, typed) || screen.Clean(choice) != choice
		})
		slices.Sort(offered)
		return slices.Compact(offered), cobra.ShellCompDirectiveNoFileComp
	}
}

func (o *options) contexts(context.Context) []string {
	written, _ := o.kube.ToRawKubeConfigLoader().RawConfig()
	return slices.Collect(maps.Keys(written.Contexts))
}

func (o *options) namespaces(ctx context.Context) (names []string) {
	if len(o.from) > 0 {
		for _, pod := range o.podsToOffer(ctx).Pods {
			names = append(names, pod.Namespace)
		}
	} else if client, err := o.client(); err == nil {
		if list, err := client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{}); err == nil {
			for i := range list.Items {
				names = append(names, list.Items[i].Name)
			}
		}
	}
	return names
}

func (o *options) targets(ctx context.Context) (names []string) {
	scope := o.scope()
	for _, w := range workload.Running(o.podsToOffer(ctx)) {
		if scope != metav1.NamespaceAll && w.Namespace != scope {
			continue
		}
		if w.Kind != workload.Pod {
			names = append(names, w.String())
		}
		for _, pod := range w.Pods {
			names = append(names, pod.Name)
			if pod.Spec.NodeName != "" {
				names = append(names, workload.Node+"/"+pod.Spec.NodeName)
			}
		}
	}
	return names
}

func (o *options) podsToOffer(ctx context.Context) *snapshot.Snapshot {
	found := &snapshot.Snapshot{}
	if len(o.from) == 0 {
		if client, err := o.client(); err == nil {
			if list, err := client.CoreV1().Pods(o.scope()).List(ctx, metav1.ListOptions{}); err == nil {
				for i := range list.Items {
					found.Pods = append(found.Pods, &list.Items[i])
				}
			}
		}
	} else if !slices.Contains(o.from, "-") {
		if saved, err := o.openFile(); err == nil {
			found = saved
		}
	}
	return found
}
