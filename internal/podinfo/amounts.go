package podinfo

import (
	"math"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/usage"
)

var measuredNames = [cshim.Measured]v1.ResourceName{cshim.Memory: v1.ResourceMemory, cshim.CPU: v1.ResourceCPU}

// Measured picks memory and CPU out of the scheduler's sums.
func Measured(sums fwk.Resource) cshim.Amounts {
	return cshim.Amounts{cshim.Memory: sums.GetMemory(), cshim.CPU: sums.GetMilliCPU()}
}

// Listed picks memory and CPU out of a list.
func Listed(list v1.ResourceList) cshim.Amounts {
	return cshim.Amounts{cshim.Memory: scaled(list.Memory(), 0), cshim.CPU: scaled(list.Cpu(), resource.Milli)}
}

// scaled saturates, where ScaledValue would wrap.
func scaled(quantity *resource.Quantity, scale resource.Scale) int64 {
	if quantity.AsApproximateFloat64() > math.MaxInt64/2000 {
		return math.MaxInt64
	}
	return quantity.ScaledValue(scale)
}

// Scored picks the scored resources. As in upstream's scores, memory and CPU come from sums that
// count a container without requests as a small one.
func Scored(names []v1.ResourceName, sums fwk.Resource, nonZero cshim.Amounts) (amounts [cshim.MaxScored]int64) {
	for i, name := range names {
		switch name {
		case v1.ResourceMemory:
			amounts[i] = nonZero[cshim.Memory]
		case v1.ResourceCPU:
			amounts[i] = nonZero[cshim.CPU]
		case v1.ResourceEphemeralStorage:
			amounts[i] = sums.GetEphemeralStorage()
		default:
			amounts[i] = sums.GetScalarResources()[name]
		}
	}
	return amounts
}

// Usage converts a figure.
func Usage(figure usage.Figure) cshim.Usage {
	return cshim.Usage{Amount: cshim.Amounts{cshim.Memory: figure.MemoryBytes, cshim.CPU: figure.CPUMillis}, AtMs: figure.AtMillis}
}

// Pod reads what a pod says of itself. Its usage is left to the caller.
func Pod(info fwk.PodInfo, rules *cshim.Rules) cshim.PodInfo {
	pod := cshim.PodInfo{
		Request:        Measured(info.CalculateResource().Resource),
		Limit:          limits(info.GetPod()),
		ExpectedMemory: rules.ExpectedMemory,
	}
	ReadStatus(info.GetPod(), &pod)
	readImagined(info.GetPod(), &pod)
	return pod
}

// HugePages is the bytes of a node's memory that are set aside as huge pages.
func HugePages(node *v1.Node) int64 {
	var sum resource.Quantity
	for name, quantity := range node.Status.Capacity {
		if strings.HasPrefix(string(name), v1.ResourceHugePagesPrefix) {
			sum.Add(quantity)
		}
	}
	return scaled(&sum, 0)
}

// limits leaves out a resource that some container may use without bound.
func limits(pod *v1.Pod) (amounts cshim.Amounts) {
	var sums v1.ResourceList
	for r, name := range measuredNames {
		if !whollyLimited(pod, name) {
			continue
		}
		if sums == nil {
			sums = resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true})
		}
		amounts[r] = Listed(sums)[r]
	}
	return amounts
}

func whollyLimited(pod *v1.Pod, name v1.ResourceName) bool {
	limited := func(resources *v1.ResourceRequirements) bool {
		limit := resources.Limits[name]
		return limit.Sign() > 0
	}
	if pod.Spec.Resources != nil && limited(pod.Spec.Resources) {
		return true
	}
	// An ordinary init container has ended before the pod reaches its size.
	for container := range Lasting(pod) {
		if !limited(&container.Resources) {
			return false
		}
	}
	return true
}

// Millis is 0 for a time that is not set.
func Millis(at metav1.Time) int64 { return max(at.UnixMilli(), 0) }
