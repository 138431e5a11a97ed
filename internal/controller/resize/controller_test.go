package resize_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/controller/resize"
	"plimsoll.dev/plimsoll/internal/sizing"
	f "plimsoll.dev/plimsoll/test/fixture"
	"plimsoll.dev/plimsoll/test/harness"
)

// cluster has just had resize turned on, and all its pods are due. Each node has 30, and so has each workload.
// Of each 1,000 pods, those of the last workload need a rise.
type cluster struct {
	*harness.Scheduler
	*resize.Controller
	coreclient.PodInterface // only Patch is called

	rising  int
	resized chan string // the pods, in order
}

func newCluster(t testing.TB, size int) *cluster {
	s, err := harness.Plimsoll(t.Context(), "{defaults: {resize: true}, resize: {after: 1m}}")
	must(t, err)
	c := &cluster{Scheduler: s, resized: make(chan string, size+1)}
	var nodes []*v1.Node
	var pods []*v1.Pod
	for i := range size {
		if i%30 == 0 {
			nodes = append(nodes, f.Node(fmt.Sprint("n", i/30), 64, 256*f.Gi, nil))
		}
		app := fmt.Sprint("falls", i/30)
		if i%1000 >= 970 {
			app, c.rising = fmt.Sprint("rises", i/1000), c.rising+1
		}
		pods = append(pods, f.Pod(fmt.Sprint(app, "-", i), f.Of(app, "1"), f.Requests(58, 4*f.Gi), f.On(fmt.Sprint("n", i/30)), f.Started(f.LongAgo)))
		pods[i].Status.ContainerStatuses[0].Resources = &pods[i].Spec.Containers[0].Resources
	}
	must(t, harness.Add(s, nodes))
	must(t, harness.Add(s, pods))
	for range 2 {
		s.Now = s.Now.Add(time.Minute)
		s.Plimsoll.TakeSample(f.Sample(s.Now, nodes, pods, func(pod *v1.Pod) int64 {
			if strings.HasPrefix(pod.Name, "rises") {
				return 5 * f.Gi
			}
			return f.Gi
		}))
	}
	c.Controller = resize.New(resize.Options{Env: &s.Plimsoll.Env, Sizer: s.Plimsoll.Sizer, ForRunning: c, ForNew: c, Surroundings: roomy{}})
	return c
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lead runs the controller until stop is called.
func (c *cluster) lead(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { c.Run(ctx, roomy{}) })
	return func() { cancel(); running.Wait() }
}

func (c *cluster) Pods(string) coreclient.PodInterface { return c }

func (c *cluster) Patch(_ context.Context, name string, _ types.PatchType, _ []byte, _ metav1.PatchOptions, subresources ...string) (*v1.Pod, error) {
	if len(subresources) > 0 {
		c.resized <- name
	}
	return c.Plimsoll.Listers.Pods.Pods("default").Get(name)
}

// roomy has no autoscalers, and room for any rise.
type roomy struct{}

var tried = func() chan struct{} { c := make(chan struct{}); close(c); return c }()

func (roomy) Watch() <-chan struct{}                 { return tried }
func (roomy) Scalers(string) ([]sizing.Scaler, bool) { return nil, true }
func (roomy) AnyFits(context.Context, *v1.Pod) bool  { return true }

func (roomy) Book(_ context.Context, _ *v1.Pod, grow func(cshim.Amounts) cshim.Amounts) (func(*v1.Pod), error) {
	grow(sizing.Unbounded.Room)
	return func(*v1.Pod) {}, nil
}

// arrive adds a replica, which must be held.
func (c *cluster) arrive(t testing.TB) {
	pod := f.Pod("new", f.Of("falls0", "1"), f.Requests(58, 4*f.Gi))
	if must(t, c.Add(pod)); !c.Holds(pod) {
		t.Fatal("the new pod was not held")
	}
}

func (c *cluster) checkOrder(t testing.TB, order []string) {
	order = slices.DeleteFunc(order, func(name string) bool { return name == "new" })
	if first := slices.IndexFunc(order, func(name string) bool { return !strings.HasPrefix(name, "rises") }); first >= 0 && first < c.rising {
		t.Errorf("a fall came after only %d of %d rises", first, c.rising)
	}
}

func TestRisesGoFirstAndANewPodWaitsForNeither(t *testing.T) {
	const pods = 1000
	c := newCluster(t, pods)
	c.arrive(t) // on a standby
	if len(c.resized) > 0 {
		t.Fatal("a standby wrote")
	}
	defer c.lead(t.Context())()
	var order []string
	for len(order) <= c.rising+1 || !slices.Contains(order, "new") {
		if order = append(order, <-c.resized); len(order) == pods/2 {
			t.Fatal("the new pod waits behind the running ones")
		}
	}
	c.checkOrder(t, order)
}

// BenchmarkTurnedOnFor150000Pods leads for ten seconds after the first write, with an API server that answers at once.
func BenchmarkTurnedOnFor150000Pods(b *testing.B) {
	const span = 10 * time.Second
	for b.Loop() {
		c := newCluster(b, 150_000)
		began := time.Now()
		stop := c.lead(b.Context())
		order := []string{<-c.resized}
		first := time.Now()
		for len(order) < 2*resize.Burst {
			order = append(order, <-c.resized)
		}
		arrived := time.Now()
		for c.arrive(b); time.Since(first) < span; {
			if order = append(order, <-c.resized); order[len(order)-1] == "new" {
				b.ReportMetric(time.Since(arrived).Seconds()*1000, "ms-for-a-new-pod")
			}
		}
		b.ReportMetric(float64(len(order)-1-resize.Burst)/time.Since(first).Seconds(), "pods/s-after-the-burst")
		b.ReportMetric(first.Sub(began).Seconds(), "s-to-survey")
		stop()
		c.checkOrder(b, order)
	}
}

// BenchmarkHoldsWithResizeOff is all that resizing adds to the path of such a pod.
func BenchmarkHoldsWithResizeOff(b *testing.B) {
	s, err := harness.Plimsoll(b.Context(), "")
	must(b, err)
	must(b, s.Add(&v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "default"}}))
	c, pod := resize.New(resize.Options{Env: &s.Plimsoll.Env, Sizer: s.Plimsoll.Sizer, Surroundings: roomy{}}), f.Pod("p", f.Of("web", "1"))
	for b.Loop() {
		if c.Holds(pod) {
			b.Fatal("it was held")
		}
	}
}
