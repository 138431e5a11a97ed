package resize

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/metrics"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/sizing"
)

const requestTimeout = 10 * time.Second

var changeNames = map[cshim.Changes]string{cshim.Rise: "rise", cshim.Return: "return", cshim.Fall: "fall"}

// patch changes a pod only if it is still at the version that was sized.
type patch struct {
	Metadata struct {
		UID             types.UID          `json:"uid"`
		ResourceVersion string             `json:"resourceVersion"`
		Annotations     map[string]*string `json:"annotations,omitempty"` // nil removes one
	} `json:"metadata"`
	Spec struct {
		InitContainers []containerPatch `json:"initContainers,omitempty"`
		Containers     []containerPatch `json:"containers,omitempty"`
	} `json:"spec,omitzero"`
}

type containerPatch struct {
	Name      string                  `json:"name"`
	Resources v1.ResourceRequirements `json:"resources"`
}

func (p *patch) send(ctx context.Context, client coreclient.PodsGetter, pod *v1.Pod, subresource ...string) (*v1.Pod, error) {
	p.Metadata.UID, p.Metadata.ResourceVersion = pod.UID, pod.ResourceVersion
	body, _ := json.Marshal(p) // which cannot fail on this type
	return client.Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, body, metav1.PatchOptions{FieldManager: "plimsoll"}, subresource...)
}

// write carries out a plan, and returns the pod if its requests have changed.
func (c *Controller) write(ctx context.Context, client coreclient.PodsGetter, pod *v1.Pod, plan *sizing.Plan) (*v1.Pod, error) {
	resized, err := apply(ctx, client, pod, plan)
	// Of several changes, a quota can only have refused the one that asks for most.
	change := cshim.Return
	if plan.Changes != 0 {
		change = plan.Changes & -plan.Changes
	}
	switch {
	case resized != nil:
		c.refusals.lift(pod, plan.Changes)
		metrics.Resizes.WithLabelValues(c.profile, changeNames[change]).Inc()
		c.tell(resized, v1.EventTypeNormal, reasonResized, describe(plan))
	case isRefusal(err):
		metrics.ResizeRefusals.WithLabelValues(c.profile, changeNames[change]).Inc()
		c.pause(pod, change, refusalPause, err)
	case isFailure(err):
		klog.FromContext(ctx).V(2).Info("Cannot resize a pod now", "pod", klog.KObj(pod), "err", err)
		c.pause(pod, change, failurePause, err)
	}
	return resized, err
}

func (c *Controller) pause(pod *v1.Pod, change cshim.Changes, atLeast time.Duration, err error) {
	if first := c.refusals.add(pod, change, atLeast); first {
		c.tell(pod, v1.EventTypeWarning, reasonRefused, describeRefusal(change, err))
	}
}

// apply writes the annotations first, because the subresource drops them and the way back needs them.
func apply(ctx context.Context, client coreclient.PodsGetter, pod *v1.Pod, plan *sizing.Plan) (resized *v1.Pod, err error) {
	sized, notes := plan.Pod(), map[string]*string{}
	if _, noted := pod.Annotations[podinfo.WrittenRequests]; !noted && plan.Changes != 0 {
		notes[podinfo.WrittenRequests] = new(sized.Annotations[podinfo.WrittenRequests])
	}
	if atMs := unnotedSetBack(pod, plan); atMs > 0 {
		notes[podinfo.SetBackAt] = new(time.UnixMilli(atMs).UTC().Format(time.RFC3339))
	}
	if isOver(plan) {
		notes[podinfo.WrittenRequests], notes[podinfo.SetBackAt] = nil, nil
	}
	if len(notes) > 0 {
		var annotate patch
		annotate.Metadata.Annotations = notes
		if pod, err = annotate.send(ctx, client, pod); err != nil {
			return nil, err
		}
	}
	if plan.Changes == 0 {
		return nil, nil
	}
	var resize patch
	resize.Spec.InitContainers = changedRequests(pod.Spec.InitContainers, sized.Spec.InitContainers)
	resize.Spec.Containers = changedRequests(pod.Spec.Containers, sized.Spec.Containers)
	if resized, err = resize.send(ctx, client, pod, "resize"); err != nil {
		return nil, err
	}
	return resized, nil
}

func changedRequests(from, to []v1.Container) (patches []containerPatch) {
	for i := range to {
		if podinfo.Listed(from[i].Resources.Requests) != podinfo.Listed(to[i].Resources.Requests) {
			patches = append(patches, containerPatch{to[i].Name, v1.ResourceRequirements{Requests: to[i].Resources.Requests}})
		}
	}
	return patches
}

// unnotedSetBack returns the time to write on a pod that is owed its written requests, or 0. The pod that
// was killed may be gone by the time that another leader looks. A crash loop is noted twice in each period at most.
func unnotedSetBack(pod *v1.Pod, plan *sizing.Plan) (atMs int64) {
	for _, c := range plan.Containers {
		short := c.Request[cshim.Memory] < c.Written[cshim.Memory] || c.Request[cshim.CPU] < c.Written[cshim.CPU]
		if short && c.SetBack.On() && plan.Resize != cshim.ResizeOff {
			atMs = max(atMs, c.Usage.SetBackMs)
		}
	}
	if atMs == 0 {
		return 0
	}
	if noted, err := time.Parse(time.RFC3339, pod.Annotations[podinfo.SetBackAt]); err == nil && atMs-noted.UnixMilli() < plan.AfterMs/2 {
		return 0
	}
	return atMs
}

// isOver says whether resizing is off, and the pod has what was written. Its annotations then go.
func isOver(plan *sizing.Plan) bool {
	return plan.Resize == cshim.ResizeOff && !slices.ContainsFunc(plan.Containers, func(c sizing.Container) bool { return c.Request != c.Written })
}

// isFailure is true if the request got to a server that could not deal with it, as when a webhook is down.
func isFailure(err error) bool {
	var status apierrors.APIStatus
	return errors.Is(err, context.DeadlineExceeded) || errors.As(err, &status) && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err)
}

// isRefusal is true of an answer that the same request would get again.
func isRefusal(err error) bool {
	var status apierrors.APIStatus
	if apierrors.IsNotFound(err) && errors.As(err, &status) { // of the pod, or else of the subresource
		details := status.Status().Details
		return details == nil || details.Name == "" || apierrors.IsUnexpectedServerError(err)
	}
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsMethodNotSupported(err)
}
