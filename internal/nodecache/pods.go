package nodecache

import (
	"maps"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/history"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// departedPods have left a node, and its figure still includes them.
type departedPods map[types.UID]cshim.PodInfo

// boundPod is a pod on a node, bound or assumed.
type boundPod struct {
	info     fwk.PodInfo
	pod      *v1.Pod
	row      *row
	workload *workload // nil for a pod that stands alone
	terms    []*HeldTerm
	figures  cshim.PodInfo
	track    history.Bookmark
	foretold *cshim.PodHistory // of an imagined pod, which has no track
	member   int32             // its index in workload.members
	seen     bool              // still on its node, while that node is being read
	departed bool              // PodGone has dealt with it, and only the snapshot is behind
}

// putPod returns the entry for a pod on a node, new or brought up to date.
func (c *Cache) putPod(r *row, info fwk.PodInfo) *boundPod {
	pod := info.GetPod()
	p := c.pods[pod.UID]
	if p != nil && p.row == r && p.info == info {
		p.seen = true
		return p
	}
	rules, _ := podinfo.Rules(pod, &c.spareRules)
	key, figures := podinfo.WorkloadOf(pod, rules), podinfo.Pod(info, rules)
	figures.Usage = podinfo.Usage(c.sample.Pod(pod))
	figures.Flags |= c.overdue[pod.UID]
	// Most updates are of a pod's status, and change no count.
	if p == nil || p.row != r || p.key() != key || podinfo.IsLive(p.pod) != podinfo.IsLive(pod) || !maps.Equal(p.pod.Labels, pod.Labels) {
		p = &boundPod{info: info, pod: pod, row: r} // any old entry is removed when its node is read
		c.pods[pod.UID] = p
		c.join(p, key)
		c.counters.change(p, 1, len(c.pods))
		c.terms.add(p)
		if podinfo.IsImagined(pod) {
			p.foretold = new(c.history.OfPending(pod, podinfo.LikesOf(pod, rules, r.node)))
		}
	}
	p.info, p.pod, p.figures, p.seen = info, pod, figures, true
	return p
}

func (c *Cache) historyOf(p *boundPod) cshim.PodHistory {
	if p.foretold != nil {
		return *p.foretold
	}
	return c.history.OfBound(p.pod, p.row.node, &p.track)
}

func (c *Cache) removePod(p *boundPod) {
	if c.pods[p.pod.UID] == p {
		delete(c.pods, p.pod.UID)
	}
	c.counters.change(p, -1, len(c.pods))
	c.terms.remove(p)
	c.leave(p)
}

func (p *boundPod) key() podinfo.Workload {
	if p.workload == nil {
		return podinfo.Workload{}
	}
	return p.workload.key
}

// MarkOverdue has a pod go on counting at the estimate by which it was let in after maxHold.
func (c *Cache) MarkOverdue(uid types.UID, how cshim.PodFlags) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.overdue[uid] = how
}

// PodGone must be told of each pod that is deleted or has finished, whether or not a Sync ever saw it.
func (c *Cache) PodGone(pod *v1.Pod) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	delete(c.overdue, pod.UID)
	if p := c.pods[pod.UID]; p != nil {
		p.departed = true
	}
	node, err := c.listers.Nodes.Get(pod.Spec.NodeName)
	if err != nil {
		return
	}
	figures := cshim.PodInfo{Usage: podinfo.Usage(c.sample.Pod(pod))}
	podinfo.ReadStatus(pod, &figures)
	c.recordDeparture(node, pod.UID, figures)
	if r := c.rowOf(node.Name); r != nil {
		c.project(r)
	}
}

// recordDeparture keeps a pod for as long as its node's figure includes it. The snapshot and the
// informer both report it, in either order.
func (c *Cache) recordDeparture(node *v1.Node, uid types.UID, figures cshim.PodInfo) {
	if _, known := c.departed[node.Name][uid]; known {
		return
	}
	usage, clock := c.usageOf(node)
	if clock.Depart(&figures, c.now().UnixMilli()); !figures.StillInFigure(usage.AtMs) {
		return
	}
	if c.departed[node.Name] == nil {
		c.departed[node.Name] = departedPods{}
	}
	c.departed[node.Name][uid] = figures
}
