package move

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"

	"plimsoll.dev/plimsoll/internal/podinfo"
)

// release is the value of the annotation podinfo.Released. It has all that it takes to finish the move
// or to undo it, so that any leader can, and so can the clean-up after an uninstall.
type release struct {
	From  string    `json:"from"`
	To    string    `json:"to"`
	Cause string    `json:"cause"`
	At    time.Time `json:"at"`
	Hash  string    `json:"hash"` // the pod's pod-template-hash
}

// releaseOf returns nil if the annotation is missing or cannot be read.
func releaseOf(pod *v1.Pod) *release {
	var r release
	if text := pod.Annotations[podinfo.Released]; len(text) > longestNote || json.Unmarshal([]byte(text), &r) != nil {
		return nil
	}
	return &r
}

// replicaSetOwning finds the owner that was a released pod's controller.
func replicaSetOwning(pod *v1.Pod) int {
	return slices.IndexFunc(pod.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "ReplicaSet" })
}

// asBefore returns a copy of a released pod as its ReplicaSet had it.
func (r *release) asBefore(released *v1.Pod) *v1.Pod {
	pod := *released
	pod.Labels, pod.OwnerReferences = maps.Clone(pod.Labels), slices.Clone(pod.OwnerReferences)
	delete(pod.Labels, podinfo.Released)
	if pod.Labels[hashLabel] = r.Hash; replicaSetOwning(&pod) >= 0 {
		pod.OwnerReferences[replicaSetOwning(&pod)].Controller = new(true)
	}
	return &pod
}

// metadataPatch is a merge patch, in which a nil value deletes its key. It holds only for the version that was read.
type metadataPatch struct {
	ResourceVersion string                  `json:"resourceVersion"`
	Labels          map[string]*string      `json:"labels"`
	Annotations     map[string]*string      `json:"annotations"`
	OwnerReferences []metav1.OwnerReference `json:"ownerReferences,omitempty"`
}

func (m metadataPatch) apply(ctx context.Context, client coreclient.PodsGetter, pod *v1.Pod) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	m.ResourceVersion = pod.ResourceVersion
	patch, _ := json.Marshal(map[string]metadataPatch{"metadata": m}) // it fails on none of these types
	_, err := client.Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// write releases a pod in one patch, so there is no moment at which it has no owner, or no way back.
func (r *release) write(ctx context.Context, client coreclient.PodsGetter, pod *v1.Pod) error {
	note, _ := json.Marshal(r)
	released := podinfo.Release(pod)
	return metadataPatch{
		Labels:          map[string]*string{hashLabel: nil, podinfo.Released: new(released.Labels[podinfo.Released])},
		Annotations:     map[string]*string{podinfo.Released: new(string(note))},
		OwnerReferences: released.OwnerReferences,
	}.apply(ctx, client, pod)
}

// restore undoes a release. With its label back, the ReplicaSet adopts the pod, and deletes the one
// that it then has too many: by choice, one that is not ready.
func restore(ctx context.Context, client coreclient.PodsGetter, released *v1.Pod) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		pod, err := client.Pods(released.Namespace).Get(ctx, released.Name, metav1.GetOptions{})
		if err != nil || pod.UID != released.UID || pod.Labels[podinfo.Released] == "" || pod.DeletionTimestamp != nil {
			return err
		}
		patch := metadataPatch{Labels: map[string]*string{podinfo.Released: nil}, Annotations: map[string]*string{podinfo.Released: nil}}
		if hash := hashOf(pod); hash != "" && podinfo.IsReleased(pod) {
			patch.Labels[hashLabel] = &hash
		}
		return patch.apply(ctx, client, pod)
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// hashOf falls back on the name of the ReplicaSet, which a Deployment ends with the hash, since
// anyone who may edit the pod may have spoiled the annotation.
func hashOf(released *v1.Pod) string {
	if r := releaseOf(released); r != nil && r.Hash != "" {
		return r.Hash
	}
	if i := replicaSetOwning(released); i >= 0 {
		name := released.OwnerReferences[i].Name
		return name[strings.LastIndexByte(name, '-')+1:]
	}
	return ""
}

// CleanUp undoes every move whose replacement comes first. It is for when no scheduler will finish them.
func CleanUp(ctx context.Context, client coreclient.PodsGetter) (err error) {
	pods, err := client.Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{LabelSelector: podinfo.Released})
	if err != nil {
		return err
	}
	for i := range pods.Items {
		if failed := restore(ctx, client, &pods.Items[i]); failed != nil {
			err = errors.Join(err, fmt.Errorf("pod %s/%s: %w", pods.Items[i].Namespace, pods.Items[i].Name, failed))
		}
	}
	return err
}
