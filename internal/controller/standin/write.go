package standin

import (
	"context"
	"fmt"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

const (
	writeTimeout = 30 * time.Second
	longestNote  = 1000 // the API server refuses an event with more than 1,024 bytes

	// Autoscalers act on this condition, which no scheduler will write for a stand-in.
	unschedulablePatch = `{"status":{"conditions":[{"type":"PodScheduled","status":"False","reason":"Unschedulable",` +
		`"message":"A stand-in: it asks the autoscaler for a node, and never runs."}]}}`
	existingPatch = `{"metadata":{"labels":{"` + existingLabel + `":"true"}}}`
)

// ensure makes the present stand-in of a pod, which may be nil, into the wanted one.
func (c *Controller) ensure(ctx context.Context, pod, present, wanted *v1.Pod) {
	if present != nil && present.Annotations[specAnnotation] == wanted.Annotations[specAnnotation] {
		if _, condition := podutil.GetPodCondition(&present.Status, v1.PodScheduled); condition == nil {
			c.markUnschedulable(ctx, pod, present)
		}
		return
	}
	if present != nil && (present.DeletionTimestamp != nil || !c.remove(ctx, present)) {
		return
	}
	var created *v1.Pod
	c.write(ctx, "create the stand-in "+klog.KObj(wanted).String(), pod, func(ctx context.Context) error {
		made, err := c.client.Pods(wanted.Namespace).Create(ctx, wanted, metav1.CreateOptions{})
		if err == nil {
			created = made
		}
		return unless(err, apierrors.IsAlreadyExists) // the informer is behind
	})
	if created != nil && c.markUnschedulable(ctx, pod, created) && present == nil {
		c.recorder.Eventf(pod, nil, v1.EventTypeNormal, "StandInCreated", "ScaleUp",
			"The stand-in %s asks %s for a new node", klog.KObj(created), c.config.Autoscaler)
	}
}

func (c *Controller) markUnschedulable(ctx context.Context, pod, standIn *v1.Pod) bool {
	return c.write(ctx, "mark as unschedulable the stand-in "+klog.KObj(standIn).String(), pod, func(ctx context.Context) error {
		_, err := c.client.Pods(standIn.Namespace).Patch(ctx, standIn.Name, types.StrategicMergePatchType,
			[]byte(unschedulablePatch), metav1.PatchOptions{}, "status")
		return unless(err, apierrors.IsNotFound)
	})
}

func (c *Controller) remove(ctx context.Context, standIn *v1.Pod) bool {
	if standIn.DeletionTimestamp != nil {
		return true
	}
	return c.write(ctx, "delete the stand-in "+klog.KObj(standIn).String(), standIn, func(ctx context.Context) error {
		err := deletePod(ctx, c.client, standIn)
		if err == nil {
			c.watch.deleted(standIn)
		}
		return err
	})
}

// deletePod leaves a later pod of the same name alone.
func deletePod(ctx context.Context, client coreclient.PodsGetter, pod *v1.Pod) error {
	err := client.Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewPreconditionDeleteOptions(string(pod.UID)))
	return unless(unless(err, apierrors.IsNotFound), apierrors.IsConflict)
}

func (c *Controller) label(ctx context.Context, nodes []*v1.Node, onBehalfOf *v1.Pod) bool {
	for _, node := range nodes {
		labelled := c.write(ctx, "label the existing nodes, as Karpenter's stand-ins need", onBehalfOf, func(ctx context.Context) error {
			_, err := c.client.Nodes().Patch(ctx, node.Name, types.MergePatchType, []byte(existingPatch), metav1.PatchOptions{})
			return unless(err, apierrors.IsNotFound)
		})
		if !labelled {
			return false
		}
	}
	return true
}

// write makes a request unless it has failed lately, and reports a failure on a pod.
func (c *Controller) write(ctx context.Context, what string, about *v1.Pod, request func(context.Context) error) bool {
	if ctx.Err() != nil || c.backoff.IsInBackOffSinceUpdate(what, time.Now()) {
		return false
	}
	bounded, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	err := request(bounded)
	if err == nil {
		c.backoff.Reset(what)
		return true
	}
	c.backoff.Next(what, time.Now())
	klog.FromContext(ctx).Error(err, "Cannot "+what, "pod", klog.KObj(about), "retryIn", c.backoff.Get(what))
	c.warn(about, fmt.Sprintf("Cannot %s: %v", what, err))
	return false
}

func (c *Controller) warn(pod *v1.Pod, note string) {
	c.recorder.Eventf(pod, nil, v1.EventTypeWarning, "StandInFailed", "ScaleUp", "%s", strings.ToValidUTF8(note[:min(len(note), longestNote)], ""))
}

func unless(err error, harmless func(error) bool) error {
	if harmless(err) {
		return nil
	}
	return err
}
