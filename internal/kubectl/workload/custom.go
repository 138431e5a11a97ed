package workload

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
)

// What lies under these keys describes other objects' pods, as in a Kyverno policy.
var patternKeys = []string{"pattern", "anyPattern", "patchStrategicMerge", "patch"}

// customPlans finds the pod templates in a custom resource. Where there are several, each plan's
// name ends with the path of its template.
//
// An operator may have a form of its own, or fill in variables, so what is not a valid pod template
// is passed over. An Argo Rollout takes its template whole, and is held to it as a Deployment is.
func customPlans(object *unstructured.Unstructured, id ID) (plans []*Plan, skipped bool, err error) {
	whole := object.GroupVersionKind().GroupKind().String() == "Rollout.argoproj.io"
	templates := findTemplates(nil, object.Object["spec"], []string{"spec"}, 1)
	for _, found := range templates {
		plan := &Plan{ID: id, Replicas: int(int32(found.replicas)), Partial: !whole}
		if len(templates) > 1 {
			plan.Name += ":" + found.path
		}
		if whole {
			plan.maxSurge = maxSurgeOf(appsv1.DeploymentStrategy{})
		}
		if err := plan.decode(found.fields); err == nil {
			plans = append(plans, plan)
		} else if whole {
			return nil, false, err
		}
	}
	return plans, len(plans) < max(len(templates), 1), nil
}

func (p *Plan) decode(template map[string]any) error {
	text, err := json.Marshal(template)
	if err != nil {
		return err
	}
	if err := manifest.CheckQuantities(text, &p.template); err != nil {
		return err
	}
	if err := kjson.UnmarshalCaseSensitivePreserveInts(text, &p.template); err != nil {
		return err
	}
	return p.validate()
}

type customTemplate struct {
	fields   map[string]any
	path     string
	replicas int64
}

// findTemplates carries down the nearest count of replicas, which operators put beside a template or above it.
func findTemplates(found []customTemplate, value any, path []string, replicas int64) []customTemplate {
	const deepest = 20
	if len(path) > deepest {
		return found
	}
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			found = findTemplates(found, item, append(path, strconv.Itoa(i)), replicas)
		}
	case map[string]any:
		if isTemplate(path[len(path)-1], value) {
			return append(found, customTemplate{value, screen.Clip(strings.Join(path, "."), 200), replicas})
		}
		if count, ok := value["replicas"].(int64); ok {
			replicas = count
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if !slices.Contains(patternKeys, key) {
				found = findTemplates(found, value[key], append(path, key), replicas)
			}
		}
	}
	return found
}

func isTemplate(key string, value map[string]any) bool {
	spec, hasSpec := value["spec"].(map[string]any)
	_, hasContainers := spec["containers"].([]any)
	return hasContainers || hasSpec && strings.Contains(strings.ToLower(key), "podtemplate")
}
