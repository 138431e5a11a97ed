package resize

import (
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/duration"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/report"
	"plimsoll.dev/plimsoll/internal/sizing"
)

// The reasons of events.
const (
	reasonResized = "Resized"
	reasonRefused = "ResizeRefused"
	reasonInvalid = report.InvalidAnnotation
)

func (c *Controller) tell(pod *v1.Pod, kind, reason, note string) {
	c.Env.Framework.EventRecorder().Eventf(pod, nil, kind, reason, "Resizing", "%s", report.Clipped(note))
}

func (c *Controller) tellOnce(pod *v1.Pod, reason, note string) {
	if c.gate.open.Load() && c.refusals.untold(pod, note) { // a standby writes nothing
		c.tell(pod, v1.EventTypeWarning, reason, note)
	}
}

// tellOfWrongRule is for a running pod. The scheduling cycle tells of a new one, and package defaults of a namespace.
func (c *Controller) tellOfWrongRule(pod *v1.Pod) {
	_, wrong := podinfo.Rules(pod, nil)
	for _, note := range wrong {
		if note.Key == cshim.KeyResize && pod.Spec.NodeName != "" {
			c.tellOnce(pod, reasonInvalid, podinfo.Complaint(note)+" Until then its requests stay as they are.")
		}
	}
}

var resourceNames = [cshim.Measured]string{cshim.Memory: "memory", cshim.CPU: "CPU"}

// describe gives each change, with the figures behind it.
func describe(plan *sizing.Plan) string {
	var sentences []string
	for i := range plan.Containers {
		c := &plan.Containers[i]
		for r := range cshim.Measured {
			if c.Next[r] != c.Request[r] {
				sentences = append(sentences, fmt.Sprintf("Container %s: %s request %s to %s, %s.",
					c.Name, resourceNames[r], amount(r, c.Request[r]), amount(r, c.Next[r]), cause(plan, c, r)))
			}
		}
	}
	return strings.Join(sentences, " ")
}

func cause(plan *sizing.Plan, c *sizing.Container, r cshim.Resource) string {
	switch asWritten := c.Next[r] == c.Written[r]; {
	case plan.Resize == cshim.ResizeOff:
		return "as written, because resize is off"
	case c.Freedom[r] == cshim.AsWritten:
		return "as written, because " + c.Alone[r].Words()
	case asWritten && c.Next[r] < c.Request[r] && plan.Pending.On():
		return "as written, because no node takes the pod with more"
	case asWritten && c.SetBack.On():
		return "as written, because a pod of its workload was killed for memory or evicted"
	case asWritten && plan.Resize == cshim.ResizeUp:
		return `as written, because resize is "up"`
	}
	peak := c.Usage.Peak[r]
	if r == cshim.Memory {
		peak = (peak + 1<<20 - 1) >> 20 << 20
	}
	return fmt.Sprintf("for a peak of %s in %s of history (%s was written)",
		amount(r, peak), duration.HumanDuration(c.Watched()), amount(r, c.Written[r]))
}

func amount(r cshim.Resource, value int64) string {
	quantity := sizing.Quantity(r, value)
	return quantity.String()
}

var refusedChanges = map[cshim.Changes]string{
	cshim.Rise: "raise the pod's requests", cshim.Return: "return the pod's requests towards what was written", cshim.Fall: "lower the pod's requests",
}

func describeRefusal(change cshim.Changes, err error) string {
	why := err.Error()
	if apierrors.IsNotFound(err) {
		why = "this API server has no resize subresource, which needs Kubernetes 1.33"
	}
	return fmt.Sprintf("Plimsoll may not %s. It and its replicas keep theirs, and are tried again after %s and then ever more rarely. The cause: %s",
		refusedChanges[change], duration.HumanDuration(refusalPause), why)
}
