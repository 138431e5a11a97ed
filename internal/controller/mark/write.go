package mark

import (
	"context"
	"encoding/json"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"plimsoll.dev/plimsoll/internal/podinfo"
)

const writeTimeout = 30 * time.Second

// changes returns the annotations to set, and with nil values those to delete, so that Plimsoll's
// mark on a node is the wanted annotation, or none for "".
func changes(node *v1.Node, wanted string) map[string]*string {
	own, patch := podinfo.OwnMark(node.Annotations), map[string]*string{}
	if _, noted := node.Annotations[podinfo.MarkAnnotation]; noted && wanted == "" {
		patch[podinfo.MarkAnnotation] = nil
	}
	if own != "" && own != wanted {
		patch[own] = nil
	}
	if wanted != "" && own != wanted {
		patch[wanted], patch[podinfo.MarkAnnotation] = new("true"), &wanted
	}
	return patch
}

// write does nothing to a node that has changed since it was read, since someone else may have set
// the annotation meanwhile. It then returns a conflict.
func write(ctx context.Context, nodes coreclient.NodeInterface, node *v1.Node, annotations map[string]*string) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	patch, _ := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": node.ResourceVersion, "annotations": annotations}})
	_, err := nodes.Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Remove takes Plimsoll's mark off a node. It makes no request for a node that has none.
func Remove(ctx context.Context, nodes coreclient.NodeInterface, node *v1.Node) error {
	if patch := changes(node, ""); len(patch) > 0 {
		return write(ctx, nodes, node, patch)
	}
	return nil
}
