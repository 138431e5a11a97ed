package usage

import (
	"context"
	"sync"
	"time"

	"k8s.io/klog/v2"
)

// prometheus-adapter serves the metrics API too, but stamps a figure with the time of the query, so
// it passes off a dead node's last figure as new for as long as Prometheus remembers it. Its window
// gives it away: that is a setting, 5m as shipped, where metrics-server's is the time between two scrapes.
const adapterWindow = time.Minute

// repeats dates such a figure from when it was first seen. A running node's working set is never
// the same to the byte for long. An idle pod's can be, so pods keep the times that they come with.
type repeats struct {
	mutex sync.Mutex
	first map[string]Figure // by node
	warn  sync.Once
}

// backdate corrects the times of the named nodes, and forgets the others.
func (r *repeats) backdate(ctx context.Context, nodes map[string]Figure, names []string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	first := make(map[string]Figure, len(names))
	for _, name := range names {
		figure := nodes[name]
		if before, ok := r.first[name]; ok && before.MemoryBytes == figure.MemoryBytes && before.AtMillis < figure.AtMillis {
			figure.AtMillis = before.AtMillis
			r.warn.Do(func() {
				klog.FromContext(ctx).Info("The metrics API repeats figures under new times, as prometheus-adapter does. "+
					"They are dated from when they were first seen; usage.source: Prometheus gives their true times", "node", name)
			})
		}
		nodes[name], first[name] = figure, figure
	}
	r.first = first
}
