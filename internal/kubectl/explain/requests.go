package explain

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/sizing"
)

// ofRequests speaks of a pod that asks to be resized, or has been.
func (e *explainer) ofRequests(pod *v1.Pod) []Cause {
	rule := e.World.Rules().Of(pod).Resize
	if _, resized := pod.Annotations[podinfo.WrittenRequests]; !resized && rule == cshim.ResizeOff || !e.Setup.Has(pod.Spec.SchedulerName) {
		return nil
	}
	plan, err := e.plimsoll.Plimsoll.Sizer.Plan(pod, rule, sizing.Unbounded)
	if err != nil {
		return []Cause{cause("LeftAlone", "Its requests stay as they are, because %v.", err)}
	}
	var sentences []string
	for i := range plan.Containers {
		for r := range cshim.Measured {
			c := &plan.Containers[i]
			subject := "Its " + resourceNames[r] + " request"
			if len(plan.Containers) > 1 {
				subject = fmt.Sprintf("The %s request of %s", resourceNames[r], c.Name)
			}
			sentences = append(sentences, subject+" "+requestWords(c, r, rule)+".")
		}
	}
	code := "Resize"
	if slices.ContainsFunc(plan.Containers, func(c sizing.Container) bool { return c.Alone != [cshim.Measured]sizing.Reason{} }) {
		code = "LeftAlone"
	}
	e.NeedScalers()
	return []Cause{{code, strings.Join(sentences, " ")}}
}

func requestWords(c *sizing.Container, r cshim.Resource, rule cshim.Resize) string {
	amount := amounts[r]
	is := "is " + amount(c.Request[r])
	if c.Request[r] != c.Written[r] {
		is += " where " + amount(c.Written[r]) + " was written"
	}
	switch {
	case c.Freedom[r] > cshim.NoFall || c.Freedom[r] == cshim.NoFall && c.Size[r] < c.Request[r]:
		return is + ", and is left alone: " + c.Alone[r].Words()
	case rule == cshim.ResizeOff:
		return is + ", and resize is off"
	case c.SetBack.On():
		return is + ", and is owed what was written after an OOM kill or an eviction"
	case c.Size[r] == 0:
		return is + ", and there are no figures to size it by"
	}
	is += fmt.Sprintf(", for a peak of %s in %s", amount(c.Usage.Peak[r]), screen.Span(c.Watched()))
	switch {
	case c.Next[r] > c.Request[r]:
		return is + ". It is due to rise to " + amount(c.Next[r]) + ", if its node has room"
	case rule == cshim.ResizeOn && 10*c.Advised[r] <= 9*c.Request[r]:
		return is + ". It halves with each resize.after of history, down to " + amount(c.Advised[r])
	}
	return is
}
