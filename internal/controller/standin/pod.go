package standin

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"

	"plimsoll.dev/plimsoll/cshim"
)

// Never pulled. It is a real image because admission policies may look it up.
const image = "busybox:1.37"

func digest[V any](value V) string {
	encoded, _ := json.Marshal(value) // API types always encode
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}

// workloadOf names the pod's controller, or else the pod.
func workloadOf(pod *v1.Pod) types.UID {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return owner.UID
	}
	return pod.UID
}

// newStandIn meets the restricted Pod Security level, and takes from the pod only its size and
// what decides its node.
func (c *Config) newStandIn(pod *v1.Pod, size cshim.Amounts, nodes selector) *v1.Pod {
	standIn := &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   c.Namespace,
			Name:        nameFor(pod.UID),
			Labels:      map[string]string{Label: digest(workloadOf(pod))},
			Annotations: map[string]string{podAnnotation: pod.Namespace + "/" + pod.Name, profileAnnotation: c.Profile},
		},
		Spec: v1.PodSpec{
			SchedulerName:                schedulerName,
			AutomountServiceAccountToken: new(false),
			EnableServiceLinks:           new(false),
			Tolerations:                  pod.Spec.Tolerations,
			Affinity:                     &v1.Affinity{},
			Containers: []v1.Container{{
				Name: "stand-in", Image: image, Resources: resourcesOf(pod, size),
				SecurityContext: &v1.SecurityContext{
					AllowPrivilegeEscalation: new(false),
					RunAsNonRoot:             new(true),
					Capabilities:             &v1.Capabilities{Drop: []v1.Capability{"ALL"}},
					SeccompProfile:           &v1.SeccompProfile{Type: v1.SeccompProfileTypeRuntimeDefault},
				},
			}},
		},
	}
	if pod.Spec.NodeName != "" {
		standIn.Annotations[nodeAnnotation] = pod.Spec.NodeName
	}
	// Cluster Autoscaler adds no node for a pod below its priority cutoff, so nor should a stand-in.
	if corehelpers.PodPriority(pod) < 0 {
		standIn.Spec.PriorityClassName = pod.Spec.PriorityClassName
	}
	if required := nodes.nodeSelector(); required != nil {
		standIn.Spec.Affinity.NodeAffinity = &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}
	}
	if onePerNode(pod) {
		standIn.Spec.Affinity.PodAntiAffinity = &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{{
			LabelSelector: &metav1.LabelSelector{MatchLabels: standIn.Labels}, TopologyKey: v1.LabelHostname,
		}}}
	}
	standIn.Annotations[specAnnotation] = digest(standIn.Spec)
	return standIn
}

func resourcesOf(pod *v1.Pod, size cshim.Amounts) v1.ResourceRequirements {
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	requests[v1.ResourceMemory] = *resource.NewQuantity(size[cshim.Memory], resource.BinarySI)
	requests[v1.ResourceCPU] = *resource.NewMilliQuantity(size[cshim.CPU], resource.DecimalSI)
	limits := v1.ResourceList{}
	for name, quantity := range requests {
		if !v1helper.IsOvercommitAllowed(name) {
			limits[name] = quantity
		}
	}
	return v1.ResourceRequirements{Requests: requests, Limits: limits}
}

// sizeOf is zero for no stand-in.
func sizeOf(standIn *v1.Pod) (size cshim.Amounts) {
	if standIn == nil {
		return size
	}
	// A webhook may have added containers.
	for _, container := range standIn.Spec.Containers {
		if requests := container.Resources.Requests; container.Name == "stand-in" {
			size[cshim.Memory], size[cshim.CPU] = requests.Memory().Value(), requests.Cpu().MilliValue()
		}
	}
	return size
}

// onePerNode says whether two replicas of the pod cannot share a node.
func onePerNode(pod *v1.Pod) bool {
	_, away := requiredPodTerms(pod)
	shunsItself := slices.ContainsFunc(away, func(rule v1.PodAffinityTerm) bool {
		selected, err := metav1.LabelSelectorAsSelector(rule.LabelSelector)
		return err == nil && rule.TopologyKey == v1.LabelHostname && selected.Matches(labels.Set(pod.Labels))
	})
	return shunsItself || slices.ContainsFunc(pod.Spec.Containers, func(container v1.Container) bool {
		return slices.ContainsFunc(container.Ports, func(port v1.ContainerPort) bool { return port.HostPort != 0 })
	})
}
