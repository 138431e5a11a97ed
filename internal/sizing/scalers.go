package sizing

import (
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// The resources that Scalers come from.
var (
	HPAs = autoscalingv2.SchemeGroupVersion.WithResource("horizontalpodautoscalers")
	VPAs = schema.GroupVersionResource{Group: "autoscaling.k8s.io", Version: "v1", Resource: "verticalpodautoscalers"}
)

// Scaler is one way in which an autoscaler depends on a workload's requests. Snapshots store it.
type Scaler struct {
	Kind      string          `json:"kind"` // of the target
	Name      string          `json:"name"`
	Vertical  bool            `json:"vertical,omitempty"`  // it sets them all
	Resource  v1.ResourceName `json:"resource,omitempty"`  // or else it scales by the utilization of this one
	Container string          `json:"container,omitempty"` // empty for all
}

// ScalersOf reads an HPA or a VPA. There are none in one that does not depend on requests.
func ScalersOf(object *unstructured.Unstructured) (scalers []Scaler) {
	text := func(fields ...string) string {
		value, _, _ := unstructured.NestedString(object.Object, fields...)
		return value
	}
	if object.GroupVersionKind().Group == VPAs.Group {
		if text("spec", "updatePolicy", "updateMode") == "Off" || text("spec", "targetRef", "name") == "" {
			return nil
		}
		return []Scaler{{Kind: text("spec", "targetRef", "kind"), Name: text("spec", "targetRef", "name"), Vertical: true}}
	}
	add := func(resource v1.ResourceName, container string, target autoscalingv2.MetricTarget) {
		if target.AverageValue == nil { // the controller goes by that, and not by the target's type
			scalers = append(scalers, Scaler{Kind: text("spec", "scaleTargetRef", "kind"), Name: text("spec", "scaleTargetRef", "name"), Resource: resource, Container: container})
		}
	}
	var hpa autoscalingv2.HorizontalPodAutoscaler
	if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &hpa) != nil || len(hpa.Spec.Metrics) == 0 {
		add(v1.ResourceCPU, "", autoscalingv2.MetricTarget{}) // the default
	}
	for _, metric := range hpa.Spec.Metrics {
		if metric.Resource != nil {
			add(metric.Resource.Name, "", metric.Resource.Target)
		}
		if metric.ContainerResource != nil {
			add(metric.ContainerResource.Name, metric.ContainerResource.Container, metric.ContainerResource.Target)
		}
	}
	return scalers
}

// owners names a pod's controller, and the controller of that as far as the pod tells.
type owners struct{ kind, name, parent string }

var noRules cshim.Rules

func ownersOf(pod *v1.Pod) owners {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return owners{}
	}
	return owners{owner.Kind, owner.Name, podinfo.WorkloadOf(pod, &noRules).Name}
}

var (
	// The kinds that own pods, and those that own them through one of these.
	controllers = []string{"ReplicaSet", "StatefulSet", "ReplicationController", "DaemonSet", "Job"}
	parents     = map[string]string{"Deployment": "ReplicaSet", "Rollout": "ReplicaSet", "CronJob": "Job"}
)

// covers is true for any pod of the namespace if the target is of a custom kind. An operator may
// make its pods through a Deployment or a StatefulSet of any name, and nothing on them leads back to it.
func (s Scaler) covers(o owners) bool {
	if child, known := parents[s.Kind]; known {
		return o.kind == child && o.parent == s.Name
	}
	return !slices.Contains(controllers, s.Kind) || o.kind == s.Kind && o.name == s.Name
}
