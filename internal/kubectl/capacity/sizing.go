package capacity

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

// Workload is a workload whose memory request is far from what its pods use. Amounts are for each pod.
type Workload struct {
	workload.ID
	Containers     []string `json:"containers"`
	Pods           int      `json:"pods"`
	RequestedBytes int64    `json:"requestedBytes"`
	UsedBytes      int64    `json:"usedBytes"` // by the pod that uses most
	PeakBytes      int64    `json:"peakBytes"`
	// WatchedSeconds is the time that the figures behind the peak cover. It is 0 for one sample.
	WatchedSeconds int64 `json:"watchedSeconds"`
	// Request is the request to write, for all the pod's containers together.
	Request      string `json:"request"`
	RequestBytes int64  `json:"requestBytes"`
	AtLimit      bool   `json:"atLimit,omitempty"` // the limit leaves no room for the margin
	// ChangeBytes is what writing it adds to the requests of all the pods. It is negative for a cut.
	ChangeBytes int64 `json:"changeBytes"`
}

// Workloads lists those that are furthest off first.
type Workloads struct {
	OverRequests  []Workload `json:"overRequests"`
	UnderRequests []Workload `json:"underRequests"`
}

// sizeRequests gives each pod its request to write. A workload with no warm pod keeps the one that it has.
func (in *inventory) sizeRequests() Workloads {
	workloads := Workloads{OverRequests: []Workload{}, UnderRequests: []Workload{}}
	for _, group := range groupByTemplate(in.pods) {
		if !slices.ContainsFunc(group, func(p *pod) bool { return p.warm }) {
			continue
		}
		first := group[0]
		sizing, used := cshim.Sizing{Pods: int32(len(group)), Request: first.load.Request[cshim.Memory]}, int64(0)
		for _, p := range group {
			used, sizing.Peak = max(used, p.used), max(sizing.Peak, p.used)
			if p.warm { // until then a pod's peak is at least its request
				sizing.Peak, sizing.Limit = max(sizing.Peak, p.load.Peak[cshim.Memory]), max(sizing.Limit, p.limit)
			}
		}
		verdict := sizing.Judge()
		for _, p := range group {
			p.resized, p.likePeak = sizing.ToWrite, sizing.Peak
		}
		w := Workload{
			ID: first.owner, Containers: containersOf(first), Pods: len(group), RequestedBytes: sizing.Request, UsedBytes: used, PeakBytes: sizing.Peak,
			WatchedSeconds: in.historyOf(first.Pod, first.node()).Workload.WatchedMs / 1000,
			Request:        resource.NewQuantity(sizing.ToWrite, resource.BinarySI).String(), RequestBytes: sizing.ToWrite,
			AtLimit: sizing.ToWrite == sizing.Limit, ChangeBytes: sizing.Change,
		}
		switch verdict {
		case cshim.UsesMore:
			workloads.OverRequests = append(workloads.OverRequests, w)
		case cshim.UsesLess:
			workloads.UnderRequests = append(workloads.UnderRequests, w)
		}
	}
	slices.SortStableFunc(workloads.OverRequests, func(a, b Workload) int { return cmp.Compare(b.ChangeBytes, a.ChangeBytes) })
	slices.SortStableFunc(workloads.UnderRequests, func(a, b Workload) int { return cmp.Compare(a.ChangeBytes, b.ChangeBytes) })
	return workloads
}

// groupByTemplate keeps apart the kinds of pod that one owner may have, such as a head and its workers.
func groupByTemplate(pods []*pod) (groups [][]*pod) {
	type template struct {
		owner      workload.ID
		containers string
		request    int64
	}
	indexes := map[template]int{}
	for _, p := range pods {
		key := template{p.owner, strings.Join(containersOf(p), ","), p.load.Request[cshim.Memory]}
		if _, known := indexes[key]; !known {
			indexes[key], groups = len(groups), append(groups, nil)
		}
		groups[indexes[key]] = append(groups[indexes[key]], p)
	}
	return groups
}

func containersOf(p *pod) (names []string) {
	for i := range p.Spec.Containers {
		names = append(names, p.Spec.Containers[i].Name)
	}
	return names
}
