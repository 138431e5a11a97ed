package nodecache

import (
	"maps"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/history"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/simulate/offline"
	"plimsoll.dev/plimsoll/internal/usage"
	"plimsoll.dev/plimsoll/test/fixture"
)

const gi = fixture.Gi

// cluster feeds a cache from upstream's own cache and snapshot.
type cluster struct {
	*Cache
	history   *history.History
	t         *testing.T
	args      *args.Args
	listers   *podinfo.Listers
	scheduler *offline.Scheduler
	nodes     map[string]*v1.Node
	pods      map[string]*v1.Pod
	now       time.Time
}

func newCluster(t *testing.T, objects ...runtime.Object) *cluster {
	c := &cluster{t: t, nodes: map[string]*v1.Node{}, pods: map[string]*v1.Pod{}, now: fixture.Now}
	profile, err := offline.StockProfile()
	c.check(err)
	c.scheduler, err = offline.New(t.Context(), offline.Options{Profile: profile})
	c.check(err)
	c.args, err = args.Decode(nil)
	c.check(err)
	c.listers = podinfo.NewListers(c.scheduler.Framework().SharedInformerFactory())
	c.history = history.New(c.args, c.listers, c.clock)
	c.Cache = c.newCache()
	c.put(objects...)
	return c
}

func (c *cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) clock() time.Time { return c.now }

func (c *cluster) newCache() *Cache {
	return New(c.args, c.listers, c.history, c.clock, func(*v1.Node, []cshim.Note) {})
}

func (c *cluster) put(objects ...runtime.Object) {
	c.check(c.scheduler.Add(objects...))
	for _, object := range objects {
		switch object := object.(type) {
		case *v1.Node:
			c.nodes[object.Name] = object
		case *v1.Pod:
			c.pods[object.Name] = object
		}
	}
}

func (c *cluster) deletePod(pod *v1.Pod) {
	c.check(c.scheduler.Remove(pod))
	delete(c.pods, pod.Name)
	c.history.PodGone(pod.UID)
	c.PodGone(pod)
}

func (c *cluster) snapshot() []fwk.NodeInfo {
	nodes, err := c.scheduler.Nodes(c.t.Context())
	c.check(err)
	return nodes
}

func (c *cluster) sync() { c.Sync(c.snapshot(), false) }

func (c *cluster) takeSample(sample *usage.Sample) {
	c.history.TakeSample(sample)
	c.TakeSample(sample)
}

// measure moves the clock on by one interval.
func (c *cluster) measure(memoryOf func(*v1.Pod) int64) *usage.Sample {
	c.now = c.now.Add(15 * time.Second)
	return fixture.Sample(c.now, inOrder(c.nodes), inOrder(c.pods), memoryOf)
}

func each(bytes int64) func(*v1.Pod) int64 { return func(*v1.Pod) int64 { return bytes } }

func (c *cluster) expectProjected(node string, want int64) {
	c.t.Helper()
	if figures := c.Figures(node); figures.Projected[cshim.Memory] != want {
		c.t.Errorf("%s is projected at %dMi, want %dMi", node, figures.Projected[cshim.Memory]>>20, want>>20)
	}
}

func inOrder[E any](byName map[string]E) (values []E) {
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		values = append(values, byName[name])
	}
	return values
}
