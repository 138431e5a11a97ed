package capacity

import (
	"cmp"
	"slices"
	"strings"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/sizing"
)

// Workload is a workload's requests beside what its pods use. Amounts are for each pod.
type Workload struct {
	workload.ID
	Containers     []string `json:"containers"`
	Pods           int      `json:"pods"`
	RequestedBytes int64    `json:"requestedBytes"`
	UsedBytes      int64    `json:"usedBytes"` // by the pod that uses most
	PeakBytes      int64    `json:"peakBytes"`
	// WatchedSeconds is the time that the figures behind the peak cover. It is 0 for one sample.
	WatchedSeconds int64 `json:"watchedSeconds"`
	Advice
	RequestBytes int64 `json:"requestBytes"`
	// ChangeBytes is what writing it adds to the requests of all the pods. It is negative for a cut.
	ChangeBytes int64       `json:"changeBytes"`
	CPU         WorkloadCPU `json:"cpu"`
}

// WorkloadCPU is the same for CPU.
type WorkloadCPU struct {
	RequestedMillis int64 `json:"requestedMillis"`
	UsedMillis      int64 `json:"usedMillis"`
	PeakMillis      int64 `json:"peakMillis"`
	Advice
	RequestMillis int64 `json:"requestMillis"`
	ChangeMillis  int64 `json:"changeMillis"`
}

// Advice is about one resource.
type Advice struct {
	// Request is the request to write, for all the pod's containers together. It is empty if it would
	// be lower, and there is less than resize.after of history.
	Request string `json:"request"`
	AtLimit bool   `json:"atLimit,omitempty"` // the limit leaves no room for the margin
	// LeftAlone says why resizing would not change it.
	LeftAlone sizing.Reason `json:"leftAlone,omitempty"`
}

// Workloads lists those that are furthest off first.
type Workloads struct {
	OverRequests  []Workload `json:"overRequests"`  // of memory
	UnderRequests []Workload `json:"underRequests"` // of memory
	CPUOnly       []Workload `json:"cpuOnly"`       // their memory requests stay as they are
	LeftAlone     []Workload `json:"leftAlone"`     // in memory or in CPU; they may be in another list too
}

// group is the pods of one owner that have the same containers and requests. An owner may have several
// kinds of pod, such as a head and its workers.
type group struct {
	pods []*pod
	sum  [cshim.Measured]sizing.Total
}

// sizeGroups leaves out a group that has only been seen while it starts.
func (in *inventory) sizeGroups() {
	type template struct {
		owner      workload.ID
		containers string
		request    cshim.Amounts
	}
	var groups []*group
	byTemplate := map[template]*group{}
	for _, p := range in.pods {
		key := template{p.owner, strings.Join(containersOf(p), ","), p.Request}
		if byTemplate[key] == nil {
			byTemplate[key] = &group{}
			groups = append(groups, byTemplate[key])
		}
		byTemplate[key].pods = append(byTemplate[key].pods, p)
	}
	for _, g := range groups {
		warm := slices.IndexFunc(g.pods, func(p *pod) bool { return p.measured() && p.Warm.On() })
		containers := in.sizer.Advise(g.pods[max(warm, 0)].Pod)
		for r := range cshim.Measured {
			g.sum[r] = sizing.Sum(containers, r)
		}
		if memory := g.sum[cshim.Memory]; memory.Known && (warm >= 0 || memory.WatchedMs > 0) {
			in.groups = append(in.groups, g)
			for _, p := range g.pods {
				p.group = g
			}
		}
	}
}

func containersOf(p *pod) (names []string) {
	for container := range podinfo.Lasting(p.Pod) {
		names = append(names, container.Name)
	}
	return names
}

func (in *inventory) workloads() Workloads {
	lists := Workloads{[]Workload{}, []Workload{}, []Workload{}, []Workload{}}
	for _, g := range in.groups {
		w := g.row()
		switch {
		case w.ChangeBytes > 0:
			lists.OverRequests = append(lists.OverRequests, w)
		case w.ChangeBytes < 0:
			lists.UnderRequests = append(lists.UnderRequests, w)
		case w.CPU.ChangeMillis != 0:
			lists.CPUOnly = append(lists.CPUOnly, w)
		}
		if w.LeftAlone != "" || w.CPU.LeftAlone != "" {
			lists.LeftAlone = append(lists.LeftAlone, w)
		}
	}
	largestFirst := func(list []Workload, amount func(*Workload) int64) {
		slices.SortStableFunc(list, func(a, b Workload) int { return cmp.Compare(amount(&b), amount(&a)) })
	}
	largestFirst(lists.OverRequests, func(w *Workload) int64 { return w.ChangeBytes })
	largestFirst(lists.UnderRequests, func(w *Workload) int64 { return -w.ChangeBytes })
	largestFirst(lists.CPUOnly, func(w *Workload) int64 { return max(w.CPU.ChangeMillis, -w.CPU.ChangeMillis) })
	largestFirst(lists.LeftAlone, func(w *Workload) int64 { return (w.RequestedBytes - w.PeakBytes) * int64(w.Pods) })
	return lists
}

func (g *group) row() Workload {
	first, memory := g.pods[0], &g.sum[cshim.Memory]
	w := Workload{
		ID: first.owner, Containers: containersOf(first), Pods: len(g.pods), WatchedSeconds: memory.WatchedMs / 1000,
		RequestedBytes: first.Request[cshim.Memory], PeakBytes: memory.Peak,
		CPU: WorkloadCPU{RequestedMillis: first.Request[cshim.CPU], PeakMillis: g.sum[cshim.CPU].Peak},
	}
	for _, p := range g.pods {
		w.UsedBytes, w.CPU.UsedMillis = max(w.UsedBytes, p.Used[cshim.Memory]), max(w.CPU.UsedMillis, p.Used[cshim.CPU])
	}
	w.Advice, w.RequestBytes, w.ChangeBytes = g.advise(cshim.Memory)
	w.CPU.Advice, w.CPU.RequestMillis, w.CPU.ChangeMillis = g.advise(cshim.CPU)
	return w
}

func (g *group) advise(r cshim.Resource) (advice Advice, request, change int64) {
	sum := &g.sum[r]
	request = sum.Advised
	// Resizing cannot mend this, but the workload's author can. Too little CPU gets no pod evicted.
	if sum.Alone == sizing.BestEffort || sum.Alone != "" && r == cshim.Memory && sum.Peak > g.pods[0].Request[r] {
		request = sum.Size
	}
	advice = Advice{AtLimit: sum.Known && sum.AtLimit && request == sum.Size, LeftAlone: sum.Alone}
	if request >= sum.Written || sum.EnoughHistory {
		advice.Request = new(sizing.Quantity(r, request)).String()
	}
	return advice, request, (request - sum.Request) * int64(len(g.pods))
}
