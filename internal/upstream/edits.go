package upstream

import (
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// Edits changes the pods of the scheduler's snapshot in place, and can undo that. Only the snapshot's
// holder may use it, and must undo every edit before the snapshot is next updated.
//
// The snapshot's own StartMutations copies every node, which takes too long on a large cluster.
type Edits struct {
	snapshot *cache.Snapshot
	logger   klog.Logger
	undo     []func() error
}

func (f *Framework) snapshot() (*cache.Snapshot, error) {
	if snapshot, ok := f.SnapshotSharedLister().(*cache.Snapshot); ok {
		return snapshot, nil
	}
	return nil, fmt.Errorf("the snapshot is a %T, and not kube-scheduler's own", f.SnapshotSharedLister())
}

// Edits begins with none.
func (f *Framework) Edits(logger klog.Logger) (*Edits, error) {
	snapshot, err := f.snapshot()
	return &Edits{snapshot: snapshot, logger: logger}, err
}

// Add puts a pod on the node that it names, if that still exists.
func (e *Edits) Add(pod *framework.PodInfo) error {
	node, gone := e.snapshot.Get(pod.Pod.Spec.NodeName)
	if gone != nil {
		return nil
	}
	if err := e.snapshot.AssumePod(pod); err != nil {
		return err
	}
	touch(node)
	e.undo = append(e.undo, func() error {
		defer touch(node)
		return e.snapshot.ForgetPod(e.logger, pod.Pod)
	})
	return nil
}

// touch gives a node a new generation, by which the node cache finds it. AssumePod keeps the old one.
func touch(node fwk.NodeInfo) { node.SetNode(node.Node()) }

// Replace swaps a pod, if it is still on its node, for what a function makes of its latest copy. With
// a nil function the pod is only removed. The new pod may have no rule about other pods that the old
// one lacked, since the snapshot's lists of the nodes with such pods are left as they are.
func (e *Edits) Replace(pod *v1.Pod, with func(*v1.Pod) *framework.PodInfo) (found bool, err error) {
	node, gone := e.snapshot.Get(pod.Spec.NodeName)
	if gone != nil {
		return false, nil
	}
	i := slices.IndexFunc(node.GetPods(), func(info fwk.PodInfo) bool { return info.GetPod().UID == pod.UID })
	if i < 0 {
		return false, nil
	}
	old := node.GetPods()[i]
	if err := node.RemovePod(e.logger, pod); err != nil {
		return false, err
	}
	e.undo = append(e.undo, func() error { node.AddPodInfo(old); return nil })
	if with != nil {
		info := with(old.GetPod())
		node.AddPodInfo(info)
		e.undo = append(e.undo, func() error { return node.RemovePod(e.logger, info.Pod) })
	}
	return true, nil
}

// Len is a mark to give to UndoTo.
func (e *Edits) Len() int { return len(e.undo) }

// UndoTo undoes the edits that were made since Len returned a mark.
func (e *Edits) UndoTo(mark int) (err error) {
	for _, undo := range slices.Backward(e.undo[mark:]) {
		err = errors.Join(err, undo())
	}
	e.undo = slices.Delete(e.undo, mark, len(e.undo))
	return err
}
