package nodecache

import (
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/internal/podinfo"
)

// terminating stands in workload.slots for a pod that no longer counts as a replica.
const terminating = -1

type workload struct {
	key     podinfo.Workload
	members []*boundPod
	slots   []int32 // of the members, side by side so that counting them is quick
}

func (c *Cache) join(p *boundPod, key podinfo.Workload) {
	if !key.Exists() {
		return
	}
	w := c.workloads[key]
	if w == nil {
		w = &workload{key: key}
		if c.workloads[key] = w; key.Kind == "StatefulSet" {
			c.revisions[key.Controller] = append(c.revisions[key.Controller], w)
		}
	}
	slot := p.row.slot
	if !podinfo.IsLive(p.pod) {
		slot = terminating
	}
	p.workload, p.member = w, int32(len(w.members))
	w.members, w.slots = append(w.members, p), append(w.slots, slot)
}

func (c *Cache) leave(p *boundPod) {
	w := p.workload
	if w == nil {
		return
	}
	last := len(w.members) - 1
	w.members[p.member], w.slots[p.member] = w.members[last], w.slots[last]
	w.members[p.member].member, w.members[last] = p.member, nil
	w.members, w.slots = w.members[:last], w.slots[:last]
	if last > 0 {
		return
	}
	delete(c.workloads, w.key)
	if others := slices.DeleteFunc(c.revisions[w.key.Controller], func(other *workload) bool { return other == w }); len(others) > 0 {
		c.revisions[w.key.Controller] = others
	} else {
		delete(c.revisions, w.key.Controller)
	}
}

// OtherRevisions is ReplicaSlots for each of a StatefulSet's other revisions.
func (c *Cache) OtherRevisions(key podinfo.Workload) (slots [][]int32) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, w := range c.revisions[key.Controller] {
		if w.key != key {
			slots = append(slots, w.slots)
		}
	}
	return slots
}

// ReplicaSlots has the slot of each of a workload's pods. It is negative for one that is terminating.
func (c *Cache) ReplicaSlots(key podinfo.Workload) []int32 {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if w := c.workloads[key]; w != nil {
		return w.slots
	}
	return nil
}

// Replica is a live pod of a workload.
type Replica struct {
	Pod  *v1.Pod
	Node *v1.Node
}

// Replicas yields a workload's live pods. The loop's body runs under the lock.
func (c *Cache) Replicas(key podinfo.Workload) iter.Seq[Replica] {
	return func(yield func(Replica) bool) {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		w := c.workloads[key]
		if w == nil {
			return
		}
		for i, p := range w.members {
			if w.slots[i] != terminating && !yield(Replica{p.pod, p.row.node}) {
				return
			}
		}
	}
}
