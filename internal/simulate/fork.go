// Package simulate answers every "what if this pod went there" with the real scheduling code. It
// never preempts, calls no extender, and writes nothing.
//
// A Fork is a few changes on top of a scheduler's view of a cluster. That scheduler is the running
// one, or one that package offline has started on a copy.
package simulate

import (
	"cmp"
	"context"
	"errors"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/upstream"
)

// Cluster is one Plimsoll profile's view of a cluster.
type Cluster struct {
	*cycle.Env
	// Between runs a function as if it were a scheduling cycle: on a fresh snapshot, and with no other
	// cycle under way.
	Between func(ctx context.Context, run func([]fwk.NodeInfo) error) error
	// Private says that nothing else uses the scheduler while a fork is open.
	Private bool
}

// A running scheduler has one fork at a time. Its owner also reads the node cache between its
// questions, and would otherwise see the pods of another fork there.
var running sync.Mutex

// Fork is a cluster as some changes would leave it.
//
// For each question the changes are made to the scheduler's own snapshot, between two cycles, and are
// then undone. So a question costs more with each change, unless the cluster is private: there they stay.
type Fork struct {
	cluster Cluster
	edits   *upstream.Edits
	changes []func() error
	made    []int          // for each change that is in the snapshot, the edits before it
	nodes   []fwk.NodeInfo // of the snapshot, while it is held
	err     error          // from undoing a change
}

// Fork begins with no change, and brings the node cache up to date. It must be closed.
func (c Cluster) Fork(ctx context.Context) (*Fork, error) {
	edits, err := c.Framework.Edits(klog.FromContext(ctx))
	if err != nil {
		return nil, err
	}
	if !c.Private {
		running.Lock()
	}
	f := &Fork{cluster: c, edits: edits}
	if err := f.during(ctx, c.Env, func() error { c.Nodes.Sync(f.nodes, false); return nil }); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Close reverts every change.
func (f *Fork) Close() {
	if f.Revert(0); !f.cluster.Private {
		running.Unlock()
	}
}

// Len is the number of changes. Each of Make, Leave, Arrive and Remove is one.
func (f *Fork) Len() int { return len(f.changes) }

// Revert keeps only the first changes.
func (f *Fork) Revert(length int) {
	f.changes = f.changes[:length]
	f.undo(length)
}

func (f *Fork) undo(length int) {
	if length < len(f.made) {
		f.err, f.made = errors.Join(f.err, f.edits.UndoTo(f.made[length])), f.made[:length]
	}
}

// during calls ask while the snapshot has the changes. env is the profile that it asks.
func (f *Fork) during(ctx context.Context, env *cycle.Env, ask func() error) error {
	changed := func() error {
		for _, change := range f.changes[len(f.made):] {
			f.made = append(f.made, f.edits.Len())
			if err := change(); err != nil {
				return err
			}
		}
		if err := cmp.Or(f.err, ctx.Err()); err != nil {
			return err
		}
		return ask()
	}
	if f.cluster.Private && f.nodes != nil {
		return changed()
	}
	return f.cluster.Between(ctx, func(nodes []fwk.NodeInfo) error {
		if f.nodes = nodes; !f.cluster.Private && len(f.changes) > 0 {
			defer func() {
				f.undo(0)
				env.Nodes.Sync(nodes, false)
			}()
		}
		return changed()
	})
}

// Move is a running pod that is to be replaced.
type Move struct {
	Pod *v1.Pod
	// Env is the profile that places the replacement.
	Env         *cycle.Env
	Size        cshim.Inherited
	Cause       cshim.Cause
	CPUMarginBp int32
	// Beside has the pod still run, as it does when its replacement comes first.
	Beside bool
}

// Leave has a pod count in no rule. It keeps its room, since it may be slow to go.
func (f *Fork) Leave(pod *v1.Pod) { f.replace(pod, becoming(leaving)) }

// Remove takes a pod away, room and all.
func (f *Fork) Remove(pod *v1.Pod) { f.replace(pod, nil) }

func (f *Fork) replace(pod *v1.Pod, with func(*v1.Pod) *framework.PodInfo) {
	f.changes = append(f.changes, func() error {
		_, err := f.edits.Replace(pod, with)
		return err
	})
}

// becoming remembers its result, since a change is made again for each question.
func becoming(change func(*v1.Pod) *v1.Pod) func(*v1.Pod) *framework.PodInfo {
	var from *v1.Pod
	var to *framework.PodInfo
	return func(pod *v1.Pod) *framework.PodInfo {
		if pod != from {
			from = pod
			to, _ = framework.NewPodInfo(change(pod)) // the terms that cannot be read are left out, as they were before
		}
		return to
	}
}

// Make has the pod leave, and puts its replacement on a node as it would be once it has settled.
func (f *Fork) Make(m Move, node string) {
	departure, arrival := becoming(leaving), arrivalOf(m, node, cshim.PodPlanned)
	f.changes = append(f.changes, func() error {
		if _, err := f.edits.Replace(m.Pod, departure); err != nil {
			return err
		}
		return f.edits.Add(arrival())
	})
}

// Arrive puts a replacement in the room that is kept for it, unless the real one has already come.
func (f *Fork) Arrive(room *upstream.Room) {
	arrival := arrivalOf(Move{Pod: room.Moved, Env: f.cluster.Env, Size: room.Size}, room.Placeholder.Spec.NodeName, 0)
	f.changes = append(f.changes, func() error {
		if kept, err := f.edits.Replace(room.Placeholder, nil); !kept {
			return err
		}
		return f.edits.Add(arrival())
	})
}

// arrivalOf does its work only if some question follows.
func arrivalOf(m Move, node string, flags cshim.PodFlags) func() *framework.PodInfo {
	return sync.OnceValue(func() *framework.PodInfo {
		// The terms that cannot be read are left out, as they were on the pod's own node.
		info, _ := framework.NewPodInfo(podinfo.Imagine(Replacement(m.Env, m.Pod), node, m.Size, flags))
		return info
	})
}

// without asks a question, again and again until it is finished, with the pod no longer a replica.
func (f *Fork) without(ctx context.Context, m Move, ask func() (unfinished bool, err error)) (err error) {
	defer f.Revert(f.Len())
	if m.Beside {
		f.replace(m.Pod, becoming(podinfo.Release))
	} else {
		f.Leave(m.Pod)
	}
	for unfinished := true; unfinished && err == nil; {
		err = f.during(ctx, m.Env, func() (err error) { unfinished, err = ask(); return err })
	}
	return err
}

// Place finds the node, among the targets, on which the pod's replacement would be placed. It changes
// nothing but the targets' ranks.
func (f *Fork) Place(ctx context.Context, m Move, targets *cycle.Targets) (landing cycle.Landing, err error) {
	trial := cycle.Trial{Replacement: Replacement(m.Env, m.Pod), From: m.Pod.Spec.NodeName, Size: m.Size, Cause: m.Cause, CPUMarginBp: m.CPUMarginBp, Targets: targets}
	err = f.without(ctx, m, func() (unfinished bool, err error) {
		earlier := landing
		landing, err = m.Env.Try(ctx, f.nodes, trial)
		landing.Refusal, landing.Obstacle = cmp.Or(earlier.Refusal, landing.Refusal), max(earlier.Obstacle, landing.Obstacle)
		return landing.Unfinished, err
	})
	return landing, err
}

// Allowed lists up to so many of the targets on which the stock filters would allow the pod's replacement.
func (f *Fork) Allowed(ctx context.Context, m Move, targets *cycle.Targets, most int) (allowed []*v1.Node, err error) {
	replacement := Replacement(m.Env, m.Pod)
	err = f.without(ctx, m, func() (bool, error) {
		more, unfinished := m.Env.Survey(ctx, f.nodes, replacement, targets, most-len(allowed))
		allowed = append(allowed, more...)
		return unfinished, nil
	})
	return allowed, err
}

// Misplaced takes replicas with the same rules, and answers as cycle.Env.Misplaced does.
func (f *Fork) Misplaced(ctx context.Context, replicas []*v1.Pod, kinds []int32) (indexes []int64, err error) {
	env, on := f.cluster.Env, make([]string, len(replicas))
	for i, pod := range replicas {
		on[i] = pod.Spec.NodeName
	}
	replacement := Replacement(env, replicas[0])
	err = f.during(ctx, env, func() (err error) {
		indexes, err = env.Misplaced(f.nodes, replacement, on, kinds)
		return err
	})
	return indexes, err
}
