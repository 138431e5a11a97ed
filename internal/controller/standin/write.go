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
func (k *Keeper) ensure(ctx context.Context, pod, present, wanted *v1.Pod) {
	if present != nil && present.Annotations[specAnnotation] == wanted.Annotations[specAnnotation] {
		if _, condition := podutil.GetPodCondition(&present.Status, v1.PodScheduled); condition == nil {
			k.announce(ctx, pod, present)
		}
		return
	}
	if present != nil && (present.DeletionTimestamp != nil || !k.remove(ctx, present)) {
		return
	}
	var created *v1.Pod
	k.write(ctx, "create the stand-in "+klog.KObj(wanted).String(), pod, func(ctx context.Context) error {
		made, err := k.client.Pods(wanted.Namespace).Create(ctx, wanted, metav1.CreateOptions{})
		if err == nil {
			created = made
		}
		return unless(err, apierrors.IsAlreadyExists) // the informer is behind
	})
	if created != nil && k.announce(ctx, pod, created) && present == nil {
		k.recorder.Eventf(pod, nil, v1.EventTypeNormal, "StandInCreated", "ScaleUp",
			"The stand-in %s asks %s for a new node", klog.KObj(created), k.config.Autoscaler)
	}
}

func (k *Keeper) announce(ctx context.Context, pod, standIn *v1.Pod) bool {
	return k.write(ctx, "mark as unschedulable the stand-in "+klog.KObj(standIn).String(), pod, func(ctx context.Context) error {
		_, err := k.client.Pods(standIn.Namespace).Patch(ctx, standIn.Name, types.StrategicMergePatchType,
			[]byte(unschedulablePatch), metav1.PatchOptions{}, "status")
		return unless(err, apierrors.IsNotFound)
	})
}

func (k *Keeper) remove(ctx context.Context, standIn *v1.Pod) bool {
	if standIn.DeletionTimestamp != nil {
		return true
	}
	return k.write(ctx, "delete the stand-in "+klog.KObj(standIn).String(), standIn, func(ctx context.Context) error {
		err := k.client.Pods(standIn.Namespace).Delete(ctx, standIn.Name, *metav1.NewPreconditionDeleteOptions(string(standIn.UID)))
		if err = unless(unless(err, apierrors.IsNotFound), apierrors.IsConflict); err == nil {
			k.watch.deleted(standIn)
		}
		return err
	})
}

func (k *Keeper) label(ctx context.Context, nodes []*v1.Node, onBehalfOf *v1.Pod) bool {
	for _, node := range nodes {
		labelled := k.write(ctx, "label the existing nodes, as Karpenter's stand-ins need", onBehalfOf, func(ctx context.Context) error {
			_, err := k.client.Nodes().Patch(ctx, node.Name, types.MergePatchType, []byte(existingPatch), metav1.PatchOptions{})
			return unless(err, apierrors.IsNotFound)
		})
		if !labelled {
			return false
		}
	}
	return true
}

// write makes a request unless it has failed lately, and reports a failure on a pod.
func (k *Keeper) write(ctx context.Context, what string, about *v1.Pod, request func(context.Context) error) bool {
	if ctx.Err() != nil || k.backoff.IsInBackOffSinceUpdate(what, time.Now()) {
		return false
	}
	bounded, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	err := request(bounded)
	if err == nil {
		k.backoff.Reset(what)
		return true
	}
	k.backoff.Next(what, time.Now())
	klog.FromContext(ctx).Error(err, "Cannot "+what, "pod", klog.KObj(about), "retryIn", k.backoff.Get(what))
	k.warn(about, fmt.Sprintf("Cannot %s: %v", what, err))
	return false
}

func (k *Keeper) warn(pod *v1.Pod, note string) {
	k.recorder.Eventf(pod, nil, v1.EventTypeWarning, "StandInFailed", "ScaleUp", "%s", strings.ToValidUTF8(note[:min(len(note), longestNote)], ""))
}

func unless(err error, harmless func(error) bool) error {
	if harmless(err) {
		return nil
	}
	return err
}
