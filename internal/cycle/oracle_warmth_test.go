package cycle_test

// The oracle's account of how warm each node is.

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
)

const measuredCPU = 50 // what each pod uses in a sample

func cpuOf(node *v1.Node) int64 { return node.Status.Allocatable.Cpu().MilliValue() }

// cpuOfNew is what a pod that has not started will use, and what it counts for.
func (w *world) cpuOfNew(pod *v1.Pod) (likely, counted int64) {
	request := pod.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
	if w.appOf(pod).measured {
		return measuredCPU, max(request, measuredCPU)
	}
	return cmp.Or(request, 100), cmp.Or(request, 100)
}

// steered is the loads of a node that steer a pod.
type steered struct{ usedNow, peak, cpuNow, cpu int64 }

// steering takes a node with no figure to be as full as the median one, with the pods that have not started on top.
func (w *world) steering() map[string]steered {
	loads, given := map[string]steered{}, map[string]steered{}
	var memoryShares, cpuShares []int64
	for _, node := range w.nodes {
		_, measured := w.sample.Nodes[node.Name]
		s, added := steered{usedNow: w.system[node.Name], peak: w.load(node).peak}, steered{peak: w.load(node).projected - w.system[node.Name]}
		for _, pod := range w.pods {
			if likely, counted := w.cpuOfNew(pod); pod.Spec.NodeName == node.Name && pod.Status.StartTime == nil {
				s.cpu, added.cpu = s.cpu+likely, added.cpu+counted
			} else if pod.Spec.NodeName == node.Name {
				s.usedNow, s.cpuNow, s.cpu = s.usedNow+w.appOf(pod).uses, s.cpuNow+measuredCPU, s.cpu+measuredCPU
			}
		}
		if measured {
			memoryShares, cpuShares = append(memoryShares, min(10000*s.peak/sizeOf(node), 10000)), append(cpuShares, min(10000*s.cpu/cpuOf(node), 10000))
		} else {
			s.peak, given[node.Name] = s.peak-w.system[node.Name], added
		}
		loads[node.Name] = s
	}
	slices.Sort(memoryShares)
	slices.Sort(cpuShares)
	for _, node := range w.nodes {
		if added, unmeasured := given[node.Name]; unmeasured && len(memoryShares) > 0 {
			memory := memoryShares[len(memoryShares)/2]*sizeOf(node)/10000 + added.peak
			cpu := max(cpuShares[len(cpuShares)/2]*cpuOf(node)/10000+added.cpu, loads[node.Name].cpu)
			loads[node.Name] = steered{peak: max(memory, loads[node.Name].peak), cpu: cpu}
		} else if unmeasured {
			loads[node.Name] = steered{}
		}
	}
	return loads
}

// warmth is in hundredths of a point, from 20 points under the line. Busy CPU counts as memory that is past the line.
func (w *world) warmth(pod *v1.Pod) map[string]int64 {
	warmth, loads := map[string]int64{}, w.steering()
	likely, _ := w.cpuOfNew(pod)
	for _, node := range w.nodes {
		s := loads[node.Name]
		warmth[node.Name] = max(10000*s.peak/sizeOf(node)-100*(lineOf(node)-20), 0)
		if over := s.cpu + likely - 85*cpuOf(node)/100; over > 0 {
			warmth[node.Name] += 2501 + 10000*over/cpuOf(node)
		}
	}
	return warmth
}
