package setup

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins"
	"sigs.k8s.io/yaml"

	"plimsoll.dev/plimsoll/internal/args"
)

// Portable returns the configuration as a snapshot may hold it: with no address and no path.
func (s *Setup) Portable() ([]byte, error) {
	var whole configv1.KubeSchedulerConfiguration
	if err := yaml.Unmarshal(s.text, &whole); err != nil {
		return nil, err
	}
	for i := range whole.Profiles {
		profile := &whole.Profiles[i]
		profile.PluginConfig = slices.DeleteFunc(profile.PluginConfig, func(entry configv1.PluginConfig) bool {
			return entry.Name != args.PluginName && plugins.NewInTreeRegistry()[entry.Name] == nil
		})
		for j := range profile.PluginConfig {
			if entry := &profile.PluginConfig[j]; entry.Name == args.PluginName && len(entry.Args.Raw) > 0 {
				if err := dropPrometheus(&entry.Args); err != nil {
					return nil, err
				}
			}
		}
	}
	return json.Marshal(map[string]any{
		"apiVersion": whole.APIVersion, "kind": whole.Kind,
		"percentageOfNodesToScore": whole.PercentageOfNodesToScore, "profiles": whole.Profiles,
	})
}

func dropPrometheus(arguments *runtime.RawExtension) (err error) {
	var fields map[string]any
	if err := json.Unmarshal(arguments.Raw, &fields); err != nil {
		return err
	}
	unstructured.RemoveNestedField(fields, "usage", "prometheus")
	if source, _, _ := unstructured.NestedString(fields, "usage", "source"); source != args.None {
		unstructured.RemoveNestedField(fields, "usage", "source")
	}
	arguments.Raw, err = json.Marshal(fields)
	return err
}
