package scaling

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"

	"plimsoll.dev/plimsoll/internal/controller/mark"
	"plimsoll.dev/plimsoll/internal/controller/standin"
)

// CleanUp takes back all that Plimsoll has told the autoscalers: the stand-ins of a namespace, and
// its marks and labels on the nodes. It is for when no scheduler will do so.
func CleanUp(ctx context.Context, client coreclient.CoreV1Interface, namespace string) error {
	pods, err := client.Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: standin.Label})
	if err != nil {
		return err
	}
	// It lists again if a node has changed meanwhile.
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		nodes, err := client.Nodes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		return takeBack(ctx, client, pointers(nodes.Items), pointers(pods.Items))
	})
}

func pointers[O any](objects []O) []*O {
	each := make([]*O, len(objects))
	for i := range objects {
		each[i] = &objects[i]
	}
	return each
}

// takeBack makes no request where there is nothing to take back. It goes on past a node that has
// changed since it was read, and then returns that conflict.
func takeBack(ctx context.Context, client coreclient.CoreV1Interface, nodes []*v1.Node, pods []*v1.Pod) (conflict error) {
	for _, pod := range pods {
		if err := standin.Delete(ctx, client, pod); err != nil {
			return fmt.Errorf("stand-in %s/%s: %w", pod.Namespace, pod.Name, err)
		}
	}
	for _, node := range nodes {
		err := mark.Remove(ctx, client.Nodes(), node)
		if err == nil {
			err = standin.Unlabel(ctx, client.Nodes(), node)
		}
		if apierrors.IsConflict(err) {
			conflict = err
		} else if err != nil {
			return fmt.Errorf("node %s: %w", node.Name, err)
		}
	}
	return conflict
}
