package nodecache

import (
	"maps"
	"runtime"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/plugin/usage"
)

// stepSize is how many nodes or families a sample updates before it lets a scheduling cycle in.
const stepSize = 4

// TakeSample works a sample in by small steps. Between them each node is consistent, on old figures or new.
func (f *Fleet) TakeSample(sample *usage.Sample) {
	var rows []*row
	f.Use(func(t *Table) {
		t.sample, rows = sample, slices.Clone(t.rows)
		t.pruneDeparted()
	})
	inSteps(f, rows, (*Table).measure)

	var families []*family
	f.Use(func(t *Table) {
		families = slices.AppendSeq(make([]*family, 0, len(t.families)), maps.Values(t.families))
	})
	inSteps(f, families, func(t *Table, family *family) {
		t.learn(family)
		t.forgetOutdated() // every node is projected below, and the next cycle need not do it
	})
	f.Use(func(t *Table) { rows = append(rows[:0], t.rows...) }) // a cycle may have added some
	inSteps(f, rows, func(t *Table, r *row) {
		if t.has(r) {
			t.project(r)
		}
	})
}

func inSteps[E any](f *Fleet, items []E, update func(*Table, E)) {
	for step := range slices.Chunk(items, stepSize) {
		f.Use(func(t *Table) {
			for _, item := range step {
				update(t, item)
			}
		})
		runtime.Gosched() // else this goroutine takes the lock again before a waiting cycle wakes
	}
}

func (t *Table) measure(r *row) {
	if !t.has(r) {
		return
	}
	r.in.Usage = podinfo.Usage(t.sample.Node(r.node))
	for _, res := range r.residents {
		res.figures.Usage = podinfo.Usage(t.sample.Pod(res.pod))
		// With no pod to place there is no Sync, and a pod that has since started would count twice.
		if res.figures.LastStartMs == 0 {
			if current := t.listers.Current(res.pod); current != nil {
				podinfo.ReadTimes(current, &res.figures)
			}
		}
	}
	t.project(r)
}

func (t *Table) pruneDeparted() {
	for name, pods := range t.departed {
		node, err := t.listers.Nodes.Get(name)
		if err == nil {
			atMs := t.sample.Node(node).AtMillis
			maps.DeleteFunc(pods, func(_ types.UID, pod cshim.Pod) bool { return atMs == 0 || !pod.Lingers(atMs) })
		}
		if err != nil || len(pods) == 0 {
			delete(t.departed, name)
		}
	}
}

// Unmeasured counts the nodes on which the line does not hold for want of a fresh figure.
func (f *Fleet) Unmeasured() (count int) {
	var sample *usage.Sample
	f.Use(func(t *Table) { sample = t.sample })
	t := &f.table
	nodes, _ := t.listers.Nodes.List(labels.Everything()) // a lister never fails
	board, nowMs := cshim.NewBoard(&t.args.Settings, 1), t.nowMs()
	var in cshim.Node
	var out cshim.Figures
	for _, node := range nodes {
		in.Capacity, in.Usage = podinfo.Listed(node.Status.Capacity), podinfo.Usage(sample.Node(node))
		if logFailure(board.Project(0, &in, nil, &out)); out.FreshUntilMs < nowMs {
			count++
		}
	}
	return count
}
