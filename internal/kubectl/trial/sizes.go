package trial

import (
	"context"
	"sync"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/internal/sizing"
)

// Adviser returns the sizes of a pod's containers. It starts a scheduler only when it is first asked,
// and has no advice if that fails.
func (w *World) Adviser(ctx context.Context) func(*v1.Pod) []sizing.Container {
	start := sync.OnceValues(func() (*Scheduler, error) { return w.Plimsoll(ctx, "", AsConfigured) })
	return func(pod *v1.Pod) []sizing.Container {
		s, err := start()
		if err != nil {
			return nil
		}
		return s.Plimsoll.Sizer.Advise(pod)
	}
}

// NeedScalers notes it if the HPAs and VPAs were not read. Sizes are then worked out as if there were none.
func (w *World) NeedScalers() {
	if w.Scalers == nil {
		w.Note("HorizontalPodAutoscalers and VerticalPodAutoscalers were not read. A request that one of them goes by is not resized.")
	}
}
