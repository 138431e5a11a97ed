package standin

import (
	"context"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
)

// Delete deletes a pod if it is a stand-in.
func Delete(ctx context.Context, client coreclient.PodsGetter, pod *v1.Pod) error {
	if _, ours := pod.Annotations[podAnnotation]; !ours || pod.Spec.SchedulerName != schedulerName {
		return nil
	}
	return deletePod(ctx, client, pod)
}

// Unlabel takes the label for Karpenter's stand-ins off a node, if it has it.
func Unlabel(ctx context.Context, nodes coreclient.NodeInterface, node *v1.Node) error {
	if !metav1.HasLabel(node.ObjectMeta, existingLabel) {
		return nil
	}
	_, err := nodes.Patch(ctx, node.Name, types.MergePatchType, []byte(`{"metadata":{"labels":{"`+existingLabel+`":null}}}`), metav1.PatchOptions{})
	return unless(err, apierrors.IsNotFound)
}
