package move

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// pass is one look at the cluster. Its lists lie side by side with the arrays that C works on.
type pass struct {
	*Planner
	cshim.MovePlanner
	between   Between
	nodes     []*v1.Node
	nodeIndex map[string]int32
	pods      []*member
	workloads []*workload
	byKey     map[podinfo.Workload]*workload

	// allowed says whether a pod's disruption budget would let it go, and records it if not.
	allowed func(cshim.Move) bool
	// toTheEnd plans every move that a rule needs, and not only the next.
	toTheEnd bool

	affinities map[string][]*affinity // by namespace, once asked for
	refusals   map[int32]string       // by pod: why its best target would not take it
	blocked    []cshim.Blocked        // for rules; C lists those for hot and spare nodes
	wanting    map[*workload][]cshim.Mover
}

// begin reads the cluster, and has C judge the nodes and the moves under way. evicting names
// the nodes that have just lost a pod to a move of any profile, which the snapshot may not yet show.
func (pl *Planner) begin(ctx context.Context, between Between, settings *cshim.MovePass, evicting []string) (*pass, error) {
	p := &pass{
		Planner: pl, MovePlanner: cshim.MovePlanner{Pass: settings}, between: between,
		nodeIndex: map[string]int32{}, byKey: map[podinfo.Workload]*workload{},
		refusals: map[int32]string{}, wanting: map[*workload][]cshim.Mover{},
	}
	if err := between(ctx, func(nodes []fwk.NodeInfo) error { pl.env.Nodes.Sync(nodes, false); return nil }); err != nil {
		return nil, err
	}
	settings.NowMs, settings.NewLeader = pl.env.Now().UnixMilli(), cshim.FlagOf(pl.records == nil)
	pods, _ := pl.env.Listers.Pods.List(labels.Everything()) // a lister never fails
	concerns := p.concerns(pods)
	members := p.readWorkloads(pods, concerns)
	p.readNodes(members, concerns)
	p.Workloads = make([]cshim.MoveWorkload, len(p.workloads))
	for i, w := range p.workloads {
		if r := pl.records[w.key]; r != nil {
			p.Workloads[i].History = r.history
		}
		p.readSplit(w)
		p.count(w)
		if w.move != nil && pl.env.Listers.Current(w.move.evicted) != nil {
			evicting = append(evicting, w.move.From)
		}
	}
	for _, name := range evicting {
		if i, found := p.nodeIndex[name]; found {
			p.Nodes[i].Facts |= cshim.NodeEvicting
		}
	}
	for i, m := range p.pods {
		p.Pods[i].Facts = m.facts
		if w := p.Pods[i].Workload; w != cshim.None && p.workloads[w].move != nil && !podutil.IsPodReady(m.pod) {
			p.Pods[i].Facts |= cshim.PodArriving
		}
	}
	if settings.NewLeader.On() {
		p.takeOver()
	}
	return p, p.Begin()
}

// concerns says whose pods may move. With only rules to restore, most namespaces need not be read.
func (p *pass) concerns(pods []*v1.Pod) func(namespace string) bool {
	if p.Pass.HotNodes.On() || p.Pass.EmptyNodes.On() {
		return func(string) bool { return true }
	}
	namespaces := sets.New[string]()
	for key := range p.records {
		if p.records[key].move != nil {
			namespaces.Insert(key.Namespace)
		}
	}
	var spare cshim.Rules
	for _, pod := range pods {
		if !p.env.Args.Observe && pod.Spec.SchedulerName == p.profile && !namespaces.Has(pod.Namespace) && p.env.Listers.Resolve(pod, &spare).Rebalance.On() {
			namespaces.Insert(pod.Namespace)
		}
	}
	return namespaces.Has
}

func (p *pass) readWorkloads(pods []*v1.Pod, concerns func(string) bool) map[types.UID]*member {
	members, families := map[types.UID]*member{}, map[podinfo.Family][]*workload{}
	workloadOf := func(key podinfo.Workload) *workload {
		if p.byKey[key] == nil {
			w := &workload{key: key, siblings: map[types.UID]int32{}}
			p.byKey[key], p.workloads, families[key.Family] = w, append(p.workloads, w), append(families[key.Family], w)
		}
		return p.byKey[key]
	}
	var spare cshim.Rules
	for _, pod := range pods {
		// A pod that has finished says nothing of its workload's health.
		if !concerns(pod.Namespace) || pod.Status.Phase == v1.PodSucceeded || pod.Status.Phase == v1.PodFailed {
			continue
		}
		m := p.readPod(pod, &spare)
		if members[pod.UID] = m; m.key.Exists() {
			workloadOf(m.key).add(m)
		}
	}
	for key, r := range p.records {
		if r.move != nil {
			workloadOf(key).move = r.move
		}
	}
	// In order, so that the same cluster gives the same plan.
	slices.SortFunc(p.workloads, func(a, b *workload) int {
		return cmp.Or(cmp.Compare(a.key.Namespace, b.key.Namespace), cmp.Compare(a.key.Name, b.key.Name), cmp.Compare(a.key.Controller, b.key.Controller))
	})
	for i, w := range p.workloads {
		w.index = int32(i)
		for _, other := range families[w.key.Family] {
			if w.key.Supersedes(other.key) && len(other.members)+len(other.leaving) > 0 {
				w.others++
				break
			}
		}
	}
	return members
}

// readNodes takes the node cache's lock for one node at a time, so pods go on being placed.
func (p *pass) readNodes(members map[types.UID]*member, concerns func(string) bool) {
	var spare cshim.Rules
	p.pods, p.Pods = make([]*member, 0, len(members)), make([]cshim.MovePod, 0, len(members))
	for _, name := range slices.Sorted(slices.Values(p.env.Nodes.Names())) {
		figures := p.env.Nodes.Figures(name)
		if figures.Object == nil {
			continue
		}
		node := p.readNode(figures)
		var pods []nodecache.PodFigures
		if len(members) > 0 {
			pods = p.env.Nodes.PodsOn(name)
		}
		for i := range pods {
			pod := pods[i].Pod
			if !concerns(pod.Namespace) {
				continue
			}
			m := members[pod.UID]
			if m == nil { // the room kept for a replacement, or a pod that has come or gone this moment
				if m = p.readPod(pod, &spare); !isRoom(pod) && p.env.Listers.Current(pod) == nil {
					m.facts |= cshim.PodLeaving
				} else {
					m.facts |= cshim.PodArriving
				}
			}
			p.list(m, &pods[i])
		}
		node.PodCount = int32(len(p.Pods)) - node.FirstPod
		p.nodeIndex[name] = int32(len(p.nodes))
		p.nodes, p.Nodes = append(p.nodes, figures.Object), append(p.Nodes, node)
	}
}

func (p *pass) readNode(figures nodecache.NodeFigures) cshim.MoveNode {
	node := cshim.MoveNode{
		Facts: nodeFacts(figures.Object), History: p.nodeHistories[keyOf(figures.Object)], FirstPod: int32(len(p.Pods)),
		CeilingBp: figures.CeilingBp, FreePods: figures.FreePods, Allocatable: figures.Allocatable, Requested: figures.Requested,
		Used: figures.Used, Projected: figures.Projected, Peak: cshim.Amounts{cshim.Memory: figures.Highest},
	}
	if figures.Fresh.On() {
		node.SampledMs, node.FreshUntilMs = figures.Usage.AtMs, figures.FreshUntilMs
	}
	return node
}

func (p *pass) list(m *member, figures *nodecache.PodFigures) {
	pod := cshim.MovePod{
		Workload: cshim.None, Priority: corehelpers.PodPriority(m.pod),
		Request: figures.Request, Used: figures.Used, Need: figures.Estimate, Peak: cshim.Amounts{cshim.Memory: figures.Highest},
	}
	if w := p.byKey[m.key]; w != nil {
		pod.Workload, pod.Siblings = w.index, w.siblings[controllerOf(m.pod)]
	}
	m.listed = int32(len(p.pods))
	p.pods, p.Pods = append(p.pods, m), append(p.Pods, pod)
}

func (p *pass) readSplit(w *workload) {
	if w.asker == nil {
		return
	}
	var spare cshim.Rules
	if rules := p.env.Listers.Resolve(w.asker, &spare).Rules; rules.HasSeats.On() {
		w.split = podinfo.FitRest(new(*rules), slices.Values(p.nodes))
	}
}

func (p *pass) poolOf(w *workload, node string) int32 {
	if i, found := p.nodeIndex[node]; found {
		return podinfo.PoolOf(p.nodes[i], w.split)
	}
	return cshim.NoPool
}

// nodeOf is where the plan so far leaves a pod.
func (p *pass) nodeOf(pod int32) *v1.Node {
	if target := p.Pods[pod].Target; target != cshim.None {
		return p.nodes[target]
	}
	return p.nodes[p.Pods[pod].Node]
}
