package capacity

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/sizing"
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
	// Request is the request to write, for all the pod's containers together. It is empty if it would
	// be lower, and there is less than resize.after of history.
	Request      string `json:"request"`
	RequestBytes int64  `json:"requestBytes"`
	AtLimit      bool   `json:"atLimit,omitempty"` // the limit leaves no room for the margin
	// LeftAlone says why resizing would not change it.
	LeftAlone sizing.Reason `json:"leftAlone,omitempty"`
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
		warm := slices.IndexFunc(group, func(p *pod) bool { return p.warm })
		if warm < 0 {
			continue
		}
		first := group[warm]
		advice := sizing.Sum(in.sizer.Advise(first.Pod), cshim.Memory)
		if !advice.Known {
			continue
		}
		w := Workload{
			ID: first.owner, Containers: containersOf(first), Pods: len(group), RequestedBytes: first.load.Request[cshim.Memory], PeakBytes: advice.Peak,
			WatchedSeconds: advice.WatchedMs / 1000, RequestBytes: advice.Advised, AtLimit: advice.AtLimit, LeftAlone: advice.Alone,
		}
		for _, p := range group {
			w.UsedBytes, p.likePeak = max(w.UsedBytes, p.used), advice.Peak
			if advice.Advised != advice.Request {
				p.resized = advice.Advised
			}
		}
		if advice.Alone != "" && advice.Peak > advice.Request { // its author can still mend that
			w.RequestBytes = advice.Size
		}
		w.ChangeBytes = (w.RequestBytes - advice.Request) * int64(len(group))
		if w.RequestBytes > advice.Written || advice.EnoughHistory {
			w.Request = resource.NewQuantity(w.RequestBytes, resource.BinarySI).String()
		}
		switch {
		case w.ChangeBytes > 0:
			workloads.OverRequests = append(workloads.OverRequests, w)
		case w.ChangeBytes < 0:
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
