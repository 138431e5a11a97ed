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
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/simulate"
)

// pass is one look at the cluster. Its lists lie side by side with the arrays that C works on.
type pass struct {
	*Planner
	cshim.MovePlanner
	cache *nodecache.Cache
	fork  *simulate.Fork

	nodes     []*v1.Node
	nodeIndex map[string]int32
	pods      []*member
	workloads []*workload
	byKey     map[podinfo.Workload]*workload
	strays    []*v1.Pod // released, and of no workload that this pass could finish a move for

	owners     map[types.UID]*owner
	namespaces map[string]*namespace

	// The fork has the moves under way, and then those of the plan.
	underWay int
	moves    []plannedMove
	targets  cycle.Targets
	// vet asks the API server about a move that is about to be planned. It is nil in a preview.
	vet func(*cshim.Move)
	// toTheEnd plans every move that a rule needs, and not only the next.
	toTheEnd bool
	progress func(node string) // may be nil

	landings map[int32]cycle.Landing // by pod: its latest trial
	blocked  []cshim.Blocked         // for rules; C lists those for hot and spare nodes
	wanting  map[*workload][]cshim.Mover
}

// begin reads the cluster, and has C judge the nodes and the moves under way. Close the pass's fork.
func (pl *Planner) begin(ctx context.Context, settings *cshim.MovePass) (*pass, error) {
	fork, err := pl.Fork(ctx)
	if err != nil {
		return nil, err
	}
	p := &pass{
		Planner: pl, MovePlanner: cshim.MovePlanner{Pass: settings}, cache: pl.Nodes, fork: fork,
		nodeIndex: map[string]int32{}, byKey: map[podinfo.Workload]*workload{},
		owners: map[types.UID]*owner{}, namespaces: map[string]*namespace{},
		landings: map[int32]cycle.Landing{}, wanting: map[*workload][]cshim.Mover{},
	}
	settings.NowMs, settings.NewLeader = pl.Now().UnixMilli(), cshim.FlagOf(pl.records == nil)
	pods, _ := pl.Listers.Pods.List(labels.Everything()) // a lister never fails
	concerns := p.concerns(pods)
	p.readNodes(p.readWorkloads(pods, concerns), concerns)
	p.Workloads = make([]cshim.MoveWorkload, len(p.workloads))
	for i, w := range p.workloads {
		if r := pl.records[w.key]; r != nil {
			p.Workloads[i].History = r.history
		}
		p.readSplit(w)
		p.count(w)
	}
	p.readMovesUnderWay()
	if settings.NewLeader.On() {
		p.takeOver()
	}
	if err := p.Begin(); err != nil {
		fork.Close()
		return nil, err
	}
	p.targets = cycle.Targets{Nodes: p.nodes, Ranks: p.Ranks}
	return p, nil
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
		if namespaces.Has(pod.Namespace) {
			continue
		}
		if pod.Labels[podinfo.Released] != "" || !p.Args.Observe && pod.Spec.SchedulerName == p.profile && p.Listers.Resolve(pod, &spare).Rebalance.On() {
			namespaces.Insert(pod.Namespace)
		}
	}
	return namespaces.Has
}

func (p *pass) readWorkloads(pods []*v1.Pod, concerns func(string) bool) map[types.UID]*member {
	// A pod that has finished says nothing of its workload's health.
	pods = slices.DeleteFunc(pods, func(pod *v1.Pod) bool {
		return !concerns(pod.Namespace) || pod.Status.Phase == v1.PodSucceeded || pod.Status.Phase == v1.PodFailed
	})
	for _, pod := range pods {
		p.countClaims(pod)
	}
	members, families := make(map[types.UID]*member, len(pods)), map[podinfo.Family][]*workload{}
	workloadOf := func(key podinfo.Workload) *workload {
		w := p.byKey[key]
		if w == nil {
			w = &workload{key: key, siblings: map[types.UID]int32{}}
			if r := p.records[key]; r != nil {
				w.moving = r.moving
			}
			p.byKey[key], p.workloads, families[key.Family] = w, append(p.workloads, w), append(families[key.Family], w)
		}
		return w
	}
	var spare cshim.Rules
	for _, pod := range pods {
		m := p.readPod(pod, &spare)
		if members[pod.UID] = m; pod.Labels[podinfo.Released] != "" {
			p.readReleased(m, &spare)
		}
		if m.key.Exists() {
			workloadOf(m.key).add(m)
		}
	}
	for key, r := range p.records {
		if r.move != nil {
			workloadOf(key)
		}
	}
	// In order, so that the same cluster gives the same plan.
	slices.SortFunc(p.workloads, func(a, b *workload) int {
		return cmp.Or(cmp.Compare(a.key.Namespace, b.key.Namespace), cmp.Compare(a.key.Name, b.key.Name), cmp.Compare(a.key.Controller, b.key.Controller))
	})
	for i, w := range p.workloads {
		if w.index = int32(i); w.move == nil && len(w.released) > 0 {
			w.adopt(w.released[0])
		}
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
	zones := map[string]int32{"": 0}
	p.pods, p.Pods = make([]*member, 0, len(members)), make([]cshim.MovePod, 0, len(members))
	for _, name := range slices.Sorted(slices.Values(p.cache.Names())) {
		figures := p.cache.Figures(name)
		if figures.Object == nil {
			continue
		}
		node, zone := p.readNode(figures), figures.Object.Labels[v1.LabelTopologyZone]
		if _, numbered := zones[zone]; !numbered {
			zones[zone] = int32(len(zones))
		}
		var pods []nodecache.PodFigures
		if len(members) > 0 {
			pods = p.cache.PodsOn(name)
		}
		// The snapshot's order changes with every edit, and C gives a tie to the first.
		slices.SortFunc(pods, func(a, b nodecache.PodFigures) int { return cmp.Compare(a.Pod.UID, b.Pod.UID) })
		for i := range pods {
			pod := pods[i].Pod
			if !concerns(pod.Namespace) && !podinfo.IsImagined(pod) {
				continue
			}
			m := members[pod.UID]
			if m == nil { // the room kept for a replacement, or a pod that has come or gone this moment
				if m = p.readPod(pod, &spare); !podinfo.IsImagined(pod) && p.Listers.Current(pod) == nil {
					m.facts |= cshim.PodLeaving
				} else {
					m.facts |= cshim.PodArriving
				}
			}
			p.list(m, &pods[i])
		}
		node.Zone, node.PodCount = zones[zone], int32(len(p.Pods))-node.FirstPod
		p.nodeIndex[name] = int32(len(p.nodes))
		p.nodes, p.Nodes = append(p.nodes, figures.Object), append(p.Nodes, node)
	}
	p.Pass.Zones = int32(len(zones) - 1)
}

func (p *pass) readNode(figures nodecache.NodeFigures) cshim.MoveNode {
	node := cshim.MoveNode{
		Facts: nodeFacts(figures.Object, p.Now()), History: p.nodeHistories[keyOf(figures.Object)], FirstPod: int32(len(p.Pods)),
		CeilingBp: figures.CeilingBp, Allocatable: figures.Allocatable, Requested: figures.Requested, Used: figures.Used,
		Projected: figures.Projected, Peak: cshim.Amounts{cshim.Memory: figures.Highest, cshim.CPU: figures.Peak[cshim.CPU]}, Hidden: figures.Hidden,
	}
	if figures.Fresh.On() {
		node.SampledMs, node.FreshUntilMs = figures.Usage.AtMs, figures.FreshUntilMs
	}
	return node
}

func (p *pass) list(m *member, figures *nodecache.PodFigures) {
	pod := cshim.MovePod{
		Workload: cshim.None, Facts: m.facts, Priority: corehelpers.PodPriority(m.pod),
		Request: figures.Request, Used: figures.Used, Count: figures.Count, Estimate: figures.Estimate, Highest: figures.Highest,
	}
	if !figures.Measured.On() {
		pod.Facts |= cshim.PodUnmeasured
	}
	if w := p.byKey[m.key]; w != nil {
		pod.Workload, pod.Siblings = w.index, w.siblings[controllerOf(m.pod)]
		if w.move != nil && !podutil.IsPodReady(m.pod) {
			pod.Facts |= cshim.PodArriving
		}
	}
	m.listed = int32(len(p.pods))
	p.pods, p.Pods = append(p.pods, m), append(p.Pods, pod)
}

// readMovesUnderWay takes in those of every profile, so that each trial sees how they will end.
func (p *pass) readMovesUnderWay() {
	evicting := func(pod *v1.Pod) {
		if i, found := p.nodeIndex[pod.Spec.NodeName]; found {
			p.Nodes[i].Facts |= cshim.NodeEvicting
		}
	}
	gone := sets.New[types.UID]()
	leave := func(pod *v1.Pod) {
		if !gone.Has(pod.UID) && p.Listers.Current(pod) != nil {
			gone.Insert(pod.UID)
			evicting(pod)
			p.fork.Leave(pod)
		}
	}
	for _, room := range p.Rooms.OfMoves() {
		leave(room.Moved)
		p.fork.Arrive(room)
	}
	for _, m := range p.pods {
		switch at := evictedMs(m); {
		case m.release != nil:
			leave(m.pod)
		case at > 0 && p.Pass.NowMs-at < cshim.MoveTimeout.Milliseconds():
			evicting(m.pod)
		}
	}
	p.underWay = p.fork.Len()
}

func (p *pass) readSplit(w *workload) {
	if w.asker == nil {
		return
	}
	var spare cshim.Rules
	if rules := p.Listers.Resolve(w.asker, &spare).Rules; rules.HasSeats.On() {
		w.split = podinfo.FitRest(new(*rules), slices.Values(p.nodes))
	}
}

func (p *pass) indexOf(node string) int32 {
	if i, found := p.nodeIndex[node]; found {
		return i
	}
	return cshim.None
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
