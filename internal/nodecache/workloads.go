package nodecache

import (
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// terminating stands in workload.slots for a pod that no longer counts as a replica.
const terminating = -1

type workload struct {
	key     podinfo.Workload
	family  *family
	members []*resident
	slots   []int32 // of the members, side by side so that counting them is quick
	lesson  cshim.Lesson
}

type family struct {
	key       podinfo.Family
	workloads []*workload
	lesson    cshim.Lesson // outlasts the pods that it came from
}

func (t *Table) join(res *resident, key podinfo.Workload) {
	if !key.Exists() {
		return
	}
	w := t.workloads[key]
	if w == nil {
		w = &workload{key: key, family: t.familyOf(key.Family)}
		w.family.workloads, t.workloads[key] = append(w.family.workloads, w), w
	}
	slot := res.row.slot
	if !podinfo.IsLive(res.pod) {
		slot = terminating
	}
	res.workload, res.member = w, int32(len(w.members))
	w.members, w.slots = append(w.members, res), append(w.slots, slot)
}

func (t *Table) familyOf(key podinfo.Family) *family {
	if t.families[key] == nil {
		t.families[key] = &family{key: key, lesson: t.familyLesson(key)}
	}
	return t.families[key]
}

func (t *Table) familyLesson(key podinfo.Family) cshim.Lesson {
	if f := t.families[key]; f != nil {
		return f.lesson
	}
	if lesson, ok := t.remembered.Get(key); ok {
		return lesson.(cshim.Lesson)
	}
	return cshim.Lesson{}
}

func (t *Table) leave(res *resident) {
	w := res.workload
	if w == nil {
		return
	}
	last := len(w.members) - 1
	w.members[res.member], w.slots[res.member] = w.members[last], w.slots[last]
	w.members[res.member].member, w.members[last] = res.member, nil
	w.members, w.slots = w.members[:last], w.slots[:last]
	if last > 0 {
		return
	}
	delete(t.workloads, w.key)
	f := w.family
	if f.workloads = slices.DeleteFunc(f.workloads, func(other *workload) bool { return other == w }); len(f.workloads) > 0 {
		return
	}
	delete(t.families, f.key)
	if f.lesson != (cshim.Lesson{}) {
		t.remembered.Add(f.key, f.lesson)
	}
}

// learn outdates the nodes on which an estimate may have moved.
func (t *Table) learn(f *family) {
	before, changed := f.lesson, false
	pods := t.sparePods[:0]
	for _, w := range f.workloads {
		from := len(pods)
		for _, res := range w.members {
			if res.figures.Usage.AtMs != 0 {
				pods = append(pods, res.figures)
				pods[len(pods)-1].NodeCapacity = res.row.in.Capacity
			}
		}
		var lesson cshim.Lesson
		t.args.Settings.Learn(pods[from:], &lesson)
		w.lesson, changed = lesson, changed || lesson != w.lesson
	}
	t.args.Settings.Learn(pods, &f.lesson)
	t.sparePods = pods
	if !changed && f.lesson == before {
		return
	}
	for _, w := range f.workloads {
		for _, res := range w.members {
			t.outdate(res.row)
		}
	}
}

// Teach gives a pod the lessons of its workload.
func (t *Table) Teach(key podinfo.Workload, pod *cshim.Pod) {
	pod.Own, pod.Family = cshim.Lesson{}, cshim.Lesson{}
	if w := t.workloads[key]; w != nil {
		pod.Own, pod.Family = w.lesson, w.family.lesson
	} else if key.Exists() {
		pod.Family = t.familyLesson(key.Family)
	}
}

// ReplicaSlots has the slot of each of a workload's pods. It is negative for one that is terminating.
func (t *Table) ReplicaSlots(key podinfo.Workload) []int32 {
	if w := t.workloads[key]; w != nil {
		return w.slots
	}
	return nil
}

// Replica is a live pod of a workload.
type Replica struct {
	Pod        *v1.Pod
	Slot, Seat int32
}

// Replicas yields a workload's live pods.
func (t *Table) Replicas(key podinfo.Workload) iter.Seq[Replica] {
	return func(yield func(Replica) bool) {
		w := t.workloads[key]
		for i, slot := range t.ReplicaSlots(key) {
			if slot != terminating && !yield(Replica{w.members[i].pod, slot, w.members[i].seat}) {
				return
			}
		}
	}
}
