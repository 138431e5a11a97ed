package snapshot

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
)

// Schedulers and kubelets write these events, in words of their own. Others may quote a probe or a webhook.
var keptReasons = []string{"Rebalanced", "Resized", "Evicted", "Preempted"}

// AddEvents lists what has lately been done to one pod, or with no name to every pod. An empty namespace is all.
func (s *Snapshot) AddEvents(ctx context.Context, client kubernetes.Interface, namespace, pod string) error {
	wanted := fields.Set{"involvedObject.kind": "Pod"}
	if pod != "" {
		wanted["involvedObject.name"] = pod
	}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.CoreV1().Events(namespace).List(ctx, options)
	})
	return pages.EachListItem(ctx, metav1.ListOptions{FieldSelector: wanted.AsSelector().String()}, func(item runtime.Object) error {
		s.keep(reduceEvent(item.(*v1.Event)))
		return nil
	})
}

// reduceEvent puts the latest of an event's several times in LastTimestamp.
func reduceEvent(event *v1.Event) manifest.Object {
	about := &event.InvolvedObject
	if about.Kind != "Pod" || !slices.Contains(keptReasons, event.Reason) {
		return nil
	}
	at := event.LastTimestamp
	if event.Series != nil {
		at.Time = event.Series.LastObservedTime.Time
	} else if at.IsZero() {
		at.Time = event.EventTime.Time
	}
	return &v1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: event.Namespace, Name: event.Name},
		InvolvedObject: v1.ObjectReference{Kind: about.Kind, Namespace: about.Namespace, Name: about.Name, UID: about.UID},
		Reason:         event.Reason, Message: event.Message, LastTimestamp: at.Rfc3339Copy(),
	}
}

// Events returns those of the pods that have had a name, the earliest first. An empty namespace is any.
func (s *Snapshot) Events(namespace, pod string) (events []*v1.Event) {
	for _, object := range s.Others {
		if event, ok := object.(*v1.Event); ok && event.InvolvedObject.Name == pod && (namespace == "" || event.InvolvedObject.Namespace == namespace) {
			events = append(events, event)
		}
	}
	slices.SortStableFunc(events, func(a, b *v1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	return events
}
