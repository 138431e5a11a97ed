package capacity

import (
	"context"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// host is a node in a plan: one of the cluster's, or an added copy of one.
type host struct {
	*node
	index   int // in plan.hosts and plan.loads
	added   bool
	info    *framework.NodeInfo
	related relatedNode
	items   []*item
	reason  Reason // why it is needed
	cause   *item  // the pod that the reason is about, if any
}

// item is a pod in a plan.
type item struct {
	*pod
	info     *framework.PodInfo // of its replacement
	load     cshim.PodLoad
	at       *host // nil while it has no node
	replicas *replicas
	filters  *filters
	reach    *reach

	terms, selectedBy []*term
	listedIn          int // the latest search that found it related
}

// replicas is where a workload's pods are.
type replicas struct {
	on    map[*host]int
	apart bool // today they are on more than one node
}

// layOut puts every pod where it is today.
func (p *plan) layOut(ctx context.Context, set *filterSet, resize bool) (err error) {
	hosts := map[*node]*host{}
	for _, n := range p.in.nodes {
		h, load := newHost(n, n.Node, len(p.hosts)), n.bare
		load.Closed = cshim.FlagOf(!podinfo.InService(n.Node) || p.in.isUnknown(n))
		p.hosts, p.loads, hosts[n] = append(p.hosts, h), append(p.loads, load), h
	}
	workloads := map[workload.ID]*replicas{}
	for _, pod := range p.in.pods {
		if workloads[pod.owner] == nil {
			workloads[pod.owner] = &replicas{on: map[*host]int{}}
		}
		it := &item{pod: pod, load: pod.load, replicas: workloads[pod.owner]}
		if it.filters, err = set.of(ctx, pod.Pod); err != nil {
			return err
		}
		it.describe(resize)
		p.items = append(p.items, it)
	}
	p.index = newTermIndex(p.items)
	for _, it := range p.items {
		p.giveTerms(it)
		if it.home != nil {
			p.put(it, hosts[it.home])
			it.replicas.apart = len(it.replicas.on) > 1
		}
	}
	for _, h := range p.hosts {
		if reason := p.in.nodeBlocker(h.node); reason != "" {
			p.keep(h, reason, nil)
		} else if i := slices.IndexFunc(h.items, func(it *item) bool { return it.blocker != "" }); i >= 0 {
			p.keep(h, h.items[i].blocker, h.items[i])
		}
	}
	return nil
}

func newHost(n *node, object *v1.Node, index int) *host {
	h := &host{node: n, index: index, info: framework.NewNodeInfo()}
	h.info.SetNode(object)
	h.related.NodeInfo = h.info
	return h
}

func (it *item) describe(resize bool) {
	replacement := replacementOf(it.Pod)
	if resize && it.resized > 0 {
		setMemoryRequest(replacement, it.resized)
		if it.load.Request = requestsOf(replacement); !it.warm {
			it.load.Peak[cshim.Memory] = it.likePeak
		}
	}
	if it.home != nil {
		requireHostPreferences(replacement, func(written *v1.PodAffinityTerm) bool {
			t := affinityTerm(preferredTerm, it.Pod, written)
			return slices.ContainsFunc(it.home.pods, func(other *pod) bool { return other != it.pod && t.selects(other.Pod) })
		})
	}
	it.info, _ = framework.NewPodInfo(replacement) // the filters refuse a pod whose terms cannot be read
}

func (p *plan) giveTerms(it *item) {
	constraints := it.info.Pod.Spec.TopologySpreadConstraints
	for i, t := range termsOf(it.info.Pod) {
		t = p.index.give(it, t)
		// A spread rule is met by any cluster of one zone. The pods must keep as many as they are in.
		if t.kind == requiredSpread && t.key != v1.LabelHostname && it.home != nil {
			if c := &constraints[i]; c.MinDomains == nil || *c.MinDomains < t.domains {
				c.MinDomains = new(max(t.domains, 1))
			}
		}
	}
	if len(constraints) > 0 {
		return
	}
	for _, key := range it.filters.defaultSpreadKeys { // their selector is known only to the filter
		p.index.give(it, newTerm(requiredSpread, key, &metav1.LabelSelector{}, []string{it.Namespace}))
	}
}

func (p *plan) put(it *item, h *host) {
	it.at, h.items = h, append(h.items, it)
	it.replicas.on[h]++
	h.info.AddPodInfo(it.info)
	p.loads[h.index].Add(&it.load)
}

func (p *plan) take(it *item) {
	h := it.at
	it.at, h.items = nil, slices.DeleteFunc(h.items, func(other *item) bool { return other == it })
	if it.replicas.on[h]--; it.replicas.on[h] == 0 {
		delete(it.replicas.on, h)
	}
	_ = h.info.RemovePod(klog.Background(), it.info.Pod) // put added it
	p.loads[h.index].Remove(&it.load)
}

// blueprint is a new node like one of the cluster's, with the pods that come with it.
type blueprint struct {
	info    *framework.NodeInfo
	daemons []*item
}

// drawBlueprints makes one for each of the cluster's nodes.
func (p *plan) drawBlueprints() {
	for _, n := range p.in.nodes {
		b, load := &blueprint{info: framework.NewNodeInfo()}, n.bare
		load.Closed = cshim.FlagOf(p.loads[len(p.blueprints)].Closed.On() || isControlPlane(n))
		b.info.SetNode(copyOf(n.Node, "new"))
		for _, it := range p.hosts[len(p.blueprints)].items {
			if it.perNode {
				b.daemons = append(b.daemons, it)
				b.info.AddPodInfo(it.info)
				load.Add(&it.load)
			}
		}
		p.blueprints, p.blueprintLoads = append(p.blueprints, b), append(p.blueprintLoads, load)
	}
}

// copyOf gives the copy a name that no real node can have.
func copyOf(original *v1.Node, suffix string) *v1.Node {
	node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: original.Name + "+" + suffix, Labels: map[string]string{}}, Spec: original.Spec, Status: original.Status}
	maps.Copy(node.Labels, original.Labels)
	node.Labels[v1.LabelHostname] = node.Name
	return node
}

// addHost builds the blueprint of the cluster's node at an index.
func (p *plan) addHost(like int) *host {
	n := p.in.nodes[like]
	h := newHost(n, copyOf(n.Node, fmt.Sprint(len(p.hosts))), len(p.hosts))
	h.added = true
	p.hosts, p.loads = append(p.hosts, h), append(p.loads, n.bare)
	for _, original := range p.blueprints[like].daemons {
		it, pod := *original, *original.info.Pod
		pod.Name, pod.UID = pod.Name+"-"+h.info.Node().Name, pod.UID+types.UID(h.info.Node().Name)
		it.info, _ = framework.NewPodInfo(&pod)
		for _, t := range it.terms {
			t.owners = append(t.owners, &it)
		}
		for _, t := range it.selectedBy {
			t.selected = append(t.selected, &it)
		}
		p.put(&it, h)
	}
	return h
}
