package explain

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// explainGonePod returns nil unless events remain of a pod that no longer exists.
func explainGonePod(world *trial.World, target workload.ID) *Report {
	events := world.Events(target.Namespace, target.Name)
	if target.Kind != workload.Pod || len(events) == 0 {
		return nil
	}
	last := events[len(events)-1].InvolvedObject
	target.Namespace = last.Namespace
	if world.Pod(target.Namespace, target.Name) != nil {
		return nil
	}
	e := &explainer{World: world, Report: &Report{Subject: target}}
	e.say("Deleted", "Pod %s/%s no longer exists.", target.Namespace, target.Name)
	for _, event := range events {
		if event.InvolvedObject.UID == last.UID {
			e.tellEvent(event)
		}
	}
	return e.Report
}

// tellPast says what has happened to a pod. Its status and annotations last as long as it does, and events for an hour.
func (e *explainer) tellPast(pod *v1.Pod) {
	latest := map[string]*v1.Event{}
	for _, event := range e.Events(pod.Namespace, pod.Name) {
		if uid := event.InvolvedObject.UID; uid == "" || uid == pod.UID {
			latest[event.Reason] = event
		}
	}
	if move, ok := readMove(pod, "last-move"); ok {
		e.say("Moved", "It replaces a pod that Plimsoll moved from %s%s, to %s.", move.From, e.ago(move.At), move.aim())
	}
	if event := latest["Resized"]; event != nil {
		e.tellEvent(event)
	} else if !podinfo.SameRequests(pod, podinfo.AsWritten(pod)) {
		e.say("Resized", "Plimsoll has resized it, to follow what its workload uses.")
	}
	e.tellEndings(pod)
	if move, ok := readMove(pod, "released"); ok {
		e.say("Moving", "Plimsoll began to move it%s, to %s. It serves, with no controller, until its replacement on %s is available.", e.ago(move.At), move.aim(), move.To)
	}
	e.tellRemoval(pod, cmp.Or(latest["Rebalanced"], latest["Preempted"], latest["Evicted"]))
}

var disruptions = map[string]Cause{
	v1.PodReasonPreemptionByScheduler: {"Preempted", "A scheduler preempted it%s, to make room for a pod of higher priority."},
	v1.PodReasonTerminationByKubelet:  {"Evicted", "Its kubelet stopped it%s, as when a node shuts down or runs short."},
	"EvictionByEvictionAPI":           {"Evicted", "It was evicted through the API%s, as by a drain, an autoscaler or a move."},
	"DeletionByTaintManager":          {"Evicted", "It was deleted%s, for a NoExecute taint on its node that it does not tolerate."},
	"DeletionByPodGC":                 {"Evicted", "It was deleted%s, because its node is gone."},
}

func disruption(pod *v1.Pod) *v1.PodCondition {
	for i := range pod.Status.Conditions {
		if c := &pod.Status.Conditions[i]; c.Type == v1.DisruptionTarget && c.Status == v1.ConditionTrue {
			return c
		}
	}
	return nil
}

// tellRemoval goes by whichever source says most. The event may be nil.
func (e *explainer) tellRemoval(pod *v1.Pod, event *v1.Event) {
	var disrupted v1.PodCondition
	if condition := disruption(pod); condition != nil {
		disrupted = *condition
	}
	known, isKnown := disruptions[disrupted.Reason]
	switch ago := e.ago(disrupted.LastTransitionTime.Time); {
	case pod.Status.Reason == "Evicted":
		e.say("Evicted", "Its kubelet evicted it%s%s", ago, quoting(pod.Status.Message))
	case event != nil:
		e.tellEvent(event)
	case isKnown:
		e.say(known.Code, known.Text, ago)
	case pod.Status.Reason != "":
		e.say("Stopped", "Its status gives the reason %s.", screen.Clip(pod.Status.Reason, 80))
	}
}

var deeds = map[string]Cause{
	"Rebalanced": {"Moved", "Plimsoll moved it"},
	"Resized":    {"Resized", "Plimsoll resized it"},
	"Evicted":    {"Evicted", "It was evicted"},
	"Preempted":  {"Preempted", "A scheduler preempted it"},
}

func (e *explainer) tellEvent(event *v1.Event) {
	deed := deeds[event.Reason]
	e.say(deed.Code, "%s%s%s", deed.Text, e.ago(event.LastTimestamp.Time), quoting(event.Message))
}

// quoting ends a sentence, with a message if there is one.
func quoting(message string) string {
	message = strings.TrimSuffix(strings.TrimSpace(message), ".")
	return when(message != "", ": "+screen.Clip(message, 500)) + "."
}

// ago continues a sentence. It is empty for a time that is not known.
func (e *explainer) ago(then time.Time) string {
	return when(then.Unix() > 0, " "+screen.Span(e.TakenAt.Sub(then))+" ago")
}

// notedMove is what a move writes on the old pod and on its replacement.
type notedMove struct {
	From  string    `json:"from"`
	To    string    `json:"to"`
	Cause string    `json:"cause"`
	At    time.Time `json:"at"`
}

func readMove(pod *v1.Pod, name string) (move notedMove, ok bool) {
	const longest = 1024
	text := pod.Annotations["moves.plimsoll.dev/"+name]
	ok = len(text) <= longest && json.Unmarshal([]byte(text), &move) == nil && move.From != ""
	return move, ok
}

var aims = map[string]string{
	"split":      "bring its workload's split back",
	"preference": "meet its preferences",
	"spread":     "restore its workload's spread",
	"apart":      "keep its replicas apart",
	"hot_node":   "relieve that node, which was over its line",
	"empty_node": "empty that node",
}

// aim continues "to ...".
func (m notedMove) aim() string { return cmp.Or(aims[m.Cause], "rebalance its workload") }
