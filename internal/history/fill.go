package history

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/usage"
)

// Cluster is what there is now. Only a workload that has a pod is filled in.
type Cluster struct {
	Nodes       []*v1.Node
	Pods        []*v1.Pod
	ReplicaSets []*appsv1.ReplicaSet
}

// Filled says how much of the past was found.
type Filled struct {
	Since            time.Time
	Workloads, OutOf int
}

var (
	errNothingFound = errors.New("it has no figures from cAdvisor for any of this cluster's containers")
	errOtherCluster = errors.New("it knows none of this cluster's running pods, so it may be another cluster's")
)

// Fill adds what Prometheus remembers of each workload's containers. On an error it adds nothing,
// since the part that is missing may hold a peak. It holds up no placement while it waits for replies.
func (h *History) Fill(ctx context.Context, source *usage.Prometheus, cluster Cluster) (Filled, error) {
	now := h.now()
	f := newFiller(h, cluster, now)
	err := source.Past(ctx, usage.PastQuestion{
		From: now.Add(-h.period), To: now, Day: h.day(), WarmUp: time.Duration(h.settings.WarmUpMs) * time.Millisecond, Namespaces: sets.List(f.namespaces),
	}, f.take)
	if err != nil {
		return Filled{}, err
	}
	entries := f.entries()
	switch {
	case len(entries) == 0:
		return Filled{}, errNothingFound
	case f.witnesses.Len() > 0 && !f.witnessed:
		return Filled{}, errOtherCluster
	}
	h.add(entries, f.since)
	return Filled{f.since, len(entries), len(f.workloads)}, nil
}

func (h *History) day() time.Duration { return h.period / cshim.DaysInHistory }

// IsYoung is true of a history that began within the last of its days, so that a scheduler which was
// restarted before it could fill its history tries again.
func (h *History) IsYoung() bool { return h.now().Sub(h.Since()) < h.day() }

// filler keeps the past apart from the history until all of it has come.
type filler struct {
	settings  *cshim.Settings
	historyMs int64
	lineage   *podinfo.Lineage

	namespaces sets.Set[string]
	workloads  map[podinfo.LikeKey]*pastWorkload
	pods       map[types.NamespacedName]presentPod
	families   map[podinfo.Family]*pastWorkload // nil for one whose pods have different records
	outdated   sets.Set[types.NamespacedName]   // ReplicaSets whose requests have since been changed
	since      time.Time

	// Other clusters have workloads of the same names. A pod's random name is this cluster's alone.
	witnesses sets.Set[types.NamespacedName]
	witnessed bool
}

type pastWorkload struct {
	podinfo.Like
	record     cshim.LikeRecord
	containers map[string]*cshim.ContainerRecord // those that its pods have now
}

type presentPod struct {
	workload *pastWorkload
	since    time.Time // before this, its name was another pod's
}

func newFiller(h *History, cluster Cluster, now time.Time) *filler {
	f := &filler{
		settings: h.settings, historyMs: h.period.Milliseconds(), lineage: podinfo.NewLineage(cluster.Pods, cluster.ReplicaSets), since: now,
		workloads: map[podinfo.LikeKey]*pastWorkload{}, pods: map[types.NamespacedName]presentPod{}, families: map[podinfo.Family]*pastWorkload{},
		namespaces: sets.New[string](),
		witnesses:  sets.New[types.NamespacedName](),
	}
	nodes := make(map[string]*v1.Node, len(cluster.Nodes))
	for _, node := range cluster.Nodes {
		nodes[node.Name] = node
	}
	var spare cshim.Rules
	for _, pod := range cluster.Pods {
		rules, _ := podinfo.Rules(pod, &spare)
		if like := podinfo.LikesOf(pod, rules, nodes[pod.Spec.NodeName]).Workload; like != (podinfo.Like{}) {
			f.addPod(pod, like, now)
		}
	}
	f.outdated = outdatedSets(cluster, f.lineage)
	return f
}

// outdatedSets compares each ReplicaSet's requests with those of the one that made its family's newest pod.
func outdatedSets(cluster Cluster, lineage *podinfo.Lineage) sets.Set[types.NamespacedName] {
	newest := map[podinfo.Family]*v1.Pod{}
	for _, pod := range cluster.Pods {
		if family := podinfo.FamilyOf(pod); family.Kind == "ReplicaSet" && (newest[family] == nil || newest[family].CreationTimestamp.Before(&pod.CreationTimestamp)) {
			newest[family] = pod
		}
	}
	requests := map[types.NamespacedName]uint32{}
	for _, set := range cluster.ReplicaSets {
		requests[types.NamespacedName{Namespace: set.Namespace, Name: set.Name}] = podinfo.Written(nil).Template(&v1.Pod{Spec: set.Spec.Template.Spec})
	}
	outdated := sets.New[types.NamespacedName]()
	for set, own := range requests {
		if pod := newest[lineage.OfController(set.Namespace, "ReplicaSet", set.Name)]; pod != nil {
			if current, known := requests[types.NamespacedName{Namespace: set.Namespace, Name: metav1.GetControllerOfNoCopy(pod).Name}]; known && current != own {
				outdated.Insert(set)
			}
		}
	}
	return outdated
}

func (f *filler) isOutdated(pod types.NamespacedName, window *usage.Window) bool {
	set := cmp.Or(window.Owners[pod].Name, pod.Name[:max(strings.LastIndexByte(pod.Name, '-'), 0)])
	return f.outdated.Has(types.NamespacedName{Namespace: pod.Namespace, Name: set})
}

func (f *filler) addPod(pod *v1.Pod, like podinfo.Like, now time.Time) {
	w := f.workloads[like.Key]
	if w == nil {
		w = &pastWorkload{Like: like, containers: map[string]*cshim.ContainerRecord{}}
		f.workloads[like.Key] = w
	}
	if len(containerIDs(pod, new([maxOfOnePod]uint32))) > 0 {
		for container := range podinfo.Lasting(pod) {
			if w.containers[container.Name] == nil {
				w.containers[container.Name] = &cshim.ContainerRecord{ID: containerID(container.Name)}
			}
		}
	}
	f.namespaces.Insert(pod.Namespace)
	name, family := types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}, podinfo.FamilyOf(pod)
	if family.Kind == "" {
		f.pods[name] = presentPod{w, pod.CreationTimestamp.Time}
		return
	}
	f.pods[name] = presentPod{workload: w}
	if other, seen := f.families[family]; seen && other != w {
		w = nil
	}
	f.families[family] = w
	if start := pod.Status.StartTime; family.Kind != "StatefulSet" && pod.Status.Phase == v1.PodRunning && start != nil && now.Sub(start.Time) > time.Hour {
		f.witnesses.Insert(name)
	}
}

// workloadOf returns nil for a pod that cannot be told to be one workload's.
func (f *filler) workloadOf(name types.NamespacedName, window *usage.Window) *pastWorkload {
	present, isPresent := f.pods[name]
	owner, ownerKnown := window.Owners[name]
	switch {
	case isPresent && !present.since.Before(window.To):
		return nil
	case isPresent:
		return present.workload
	case ownerKnown:
		return f.families[f.lineage.OfController(name.Namespace, owner.Kind, owner.Name)]
	}
	return f.families[f.lineage.OfName(name.Namespace, name.Name)]
}

func (f *filler) take(window *usage.Window) {
	type replicas struct {
		used     []cshim.PastUse
		watched  []time.Duration // in each slot, by the replica that was watched longest
		outdated bool
	}
	containers := map[*cshim.ContainerRecord]*replicas{}
	podPeaks := map[*pastWorkload]map[string]int64{}
	for name, use := range window.Containers {
		f.witnessed = f.witnessed || f.witnesses.Has(name.Pod)
		w := f.workloadOf(name.Pod, window)
		if w == nil || w.containers[name.Name] == nil {
			continue
		}
		record := w.containers[name.Name]
		if containers[record] == nil {
			containers[record] = &replicas{watched: make([]time.Duration, window.Slots())}
		}
		all := containers[record]
		all.outdated = all.outdated || f.isOutdated(name.Pod, window)
		all.used = append(all.used, cshim.PastUse{Used: cshim.Amounts{cshim.Memory: use.MemoryBytes}})
		for _, run := range use.Runs {
			all.used = append(all.used, cshim.PastUse{Used: cshim.Amounts{cshim.CPU: run.CPUMillis}, RanMs: total(run.Watched).Milliseconds()})
			for slot, watched := range run.Watched {
				if !f.pods[name.Pod].since.After(window.SlotStart(slot)) {
					all.watched[slot] = max(all.watched[slot], watched)
				}
			}
		}
		if podPeaks[w] == nil {
			podPeaks[w] = map[string]int64{}
		}
		podPeaks[w][name.Pod.Name] += use.MemoryBytes
	}
	end := cshim.Period{NowMs: window.To.UnixMilli() - 1, HistoryMs: f.historyMs}
	for record, all := range containers {
		f.settings.RecordPast(all.used, total(all.watched).Milliseconds(), cshim.FlagOf(!all.outdated), end, record)
		if slot := slices.IndexFunc(all.watched, func(d time.Duration) bool { return d > 0 }); slot >= 0 && window.SlotStart(slot).Before(f.since) {
			f.since = window.SlotStart(slot)
		}
	}
	for w, peaks := range podPeaks {
		w.record.RecordPastPeaks(slices.Collect(maps.Values(peaks)), end)
	}
}

func total(durations []time.Duration) (sum time.Duration) {
	for _, d := range durations {
		sum += d
	}
	return sum
}

// entries is what was found, as an earlier process would have stored it.
func (f *filler) entries() (entries []entry) {
	for key, w := range f.workloads {
		e := entry{likeEntry: likeEntry{key, w.record.Stored}, by: w.By}
		for _, name := range slices.Sorted(maps.Keys(w.containers)) {
			if stored, found := w.containers[name].Stored(); found {
				e.containers = append(e.containers, stored)
			}
		}
		if len(e.containers) > 0 {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, byKey)
	return entries
}
