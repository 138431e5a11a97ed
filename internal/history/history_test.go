package history

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/usage"
	"plimsoll.dev/plimsoll/test/fixture"
)

const mi, gi = fixture.Mi, fixture.Gi

type cluster struct {
	*History
	t     *testing.T
	now   time.Time
	nodes []*v1.Node
	pods  cache.Store
	proxy int64 // what each pod's sidecar uses. With 0, the source gives only sums.
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{t: t, now: fixture.Now, nodes: []*v1.Node{fixture.Node("n", 8, 64*gi, nil), fixture.Node("large", 8, 128*gi, nil)}}
	defaults, err := args.Decode(nil)
	c.check(err)
	factory := informers.NewSharedInformerFactory(nil, 0)
	c.History = New(defaults, podinfo.NewListers(factory), func() time.Time { return c.now })
	c.pods = factory.Core().V1().Pods().Informer().GetStore()
	for _, node := range c.nodes {
		c.check(factory.Core().V1().Nodes().Informer().GetStore().Add(node))
	}
	return c
}

func (c *cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) run(name string, changes ...fixture.Change) *v1.Pod {
	pod := fixture.With(fixture.Pod(name, fixture.On("n"), fixture.Started(c.now)), changes...)
	c.check(c.pods.Add(pod))
	return pod
}

func (c *cluster) end(pod *v1.Pod) {
	c.check(c.pods.Delete(pod))
	c.PodGone(pod.UID)
}

func (c *cluster) after(passed time.Duration, each int64) {
	c.now = c.now.Add(passed)
	var pods []*v1.Pod
	for _, pod := range c.pods.List() {
		pods = append(pods, pod.(*v1.Pod))
	}
	sample := fixture.Sample(c.now, c.nodes, pods, func(*v1.Pod) int64 { return each })
	for name, figure := range sample.Pods {
		if c.proxy > 0 {
			figure.Containers = []usage.Container{{Name: "main", MemoryBytes: each - c.proxy, CPUMillis: 40}, {Name: "proxy", MemoryBytes: c.proxy, CPUMillis: 10}}
		}
		sample.Pods[name] = figure
	}
	c.TakeSample(sample)
}

func withProxy(pod *v1.Pod) {
	pod.Spec.InitContainers = []v1.Container{{Name: "setup"}, {Name: "proxy", RestartPolicy: new(v1.ContainerRestartPolicyAlways)}}
}

func (c *cluster) of(changes ...fixture.Change) cshim.PodHistory {
	pod := fixture.Pod("next", changes...)
	rules, _ := podinfo.Rules(pod, nil)
	return c.OfPending(pod, podinfo.LikesOf(pod, rules, c.nodes[0]))
}

func TestWhomAPodLearnsFrom(t *testing.T) {
	type changes = []fixture.Change
	image := func(pod *v1.Pod) { pod.Spec.Containers[0].Image = "another" }
	elsewhere := func(pod *v1.Pod) { pod.Namespace = "another" }
	web, flow, group := fixture.Of("web", "1"), fixture.Owner("Workflow", "a"), fixture.Note("group", "g")
	for name, test := range map[string]struct {
		running, next  changes
		like, fallback bool
	}{
		"its revision, at any size":  {changes{web}, changes{web, fixture.Requests(1, gi)}, true, true},
		"another revision":           {changes{web}, changes{fixture.Of("web", "2")}, false, true},
		"another Deployment":         {changes{web}, changes{fixture.Of("api", "1"), fixture.Label("app", "web")}, false, false},
		"another namespace":          {changes{web}, changes{web, elsewhere}, false, false},
		"a DaemonSet":                {changes{fixture.Owner("DaemonSet", "d")}, changes{fixture.Owner("DaemonSet", "d")}, true, false},
		"on a node of another size":  {changes{fixture.Owner("DaemonSet", "d"), fixture.On("large")}, changes{fixture.Owner("DaemonSet", "d")}, false, false},
		"a step of its workflow":     {changes{flow}, changes{flow}, true, true},
		"a step of another size":     {changes{flow}, changes{flow, fixture.Requests(1, gi)}, false, false},
		"a step with another image":  {changes{flow}, changes{flow, image}, false, false},
		"a step of another workflow": {changes{flow}, changes{fixture.Owner("Workflow", "b")}, false, true},
		"another kind of owner":      {changes{flow}, changes{fixture.Owner("Runner", "a")}, false, false},
		"another component":          {changes{flow}, changes{fixture.Owner("Workflow", "b"), fixture.Label("component", "x")}, false, false},
		"an earlier run":             {changes{fixture.Owner("Job", "c-29000000")}, changes{fixture.Owner("Job", "c-29001440")}, true, true},
		"a manual run":               {changes{fixture.Owner("Job", "c-29000000")}, changes{fixture.Owner("Job", "by-hand")}, false, true},
		"its group":                  {changes{web, group}, changes{flow, group}, true, false},
		"a pod with no owner":        {nil, nil, false, true},
	} {
		c := newCluster(t)
		c.run("running", test.running...)
		c.after(time.Hour, gi)
		if got := c.of(test.next...); (got.Like.Warm[cshim.Memory] == gi) != test.like || (got.Fallback.Warm[cshim.Memory] == gi) != test.fallback {
			t.Errorf("%s: like %+v, fallback %+v", name, got.Like, got.Fallback)
		}
	}
}

var nightly = fixture.Owner("Job", "nightly")

// grown has run a pod that used 1Gi in its warm-up, then 5Gi, and at its end 2Gi.
func grown(t *testing.T) (*cluster, *v1.Pod) {
	c := newCluster(t)
	pod := c.run("first", nightly)
	c.after(2*time.Minute, gi)
	c.after(time.Hour, 5*gi)
	c.after(time.Hour, 2*gi)
	return c, pod
}

func TestOnlyACompletedPodPassesOnAllThatItUsed(t *testing.T) {
	for ending, want := range map[string]int64{"killed": gi, "completed": 5 * gi, "completed, and told late": 5 * gi} {
		c, pod := grown(t)
		if ending == "completed" {
			c.PodCompleted(pod.UID)
		}
		if c.end(pod); ending == "completed, and told late" {
			c.PodCompleted(pod.UID)
		}
		c.after(7*24*time.Hour, 0)
		if got := c.of(nightly).Like; got.Start[cshim.Memory] != want || got.Peak != 5*gi || got.Warm[cshim.Memory] != 0 {
			t.Errorf("%s: %+v", ending, got)
		}
		if c.after(2*24*time.Hour, 0); len(c.records) > 0 {
			t.Errorf("%s: %d records outlast the history", ending, len(c.records))
		}
	}
}

func TestABookmarkFollowsAPodThatIsTrackedAnew(t *testing.T) {
	c, pod := grown(t)
	var mark Bookmark
	if got := c.OfBound(pod, c.nodes[0], &mark).MostUsed; got != 5*gi {
		t.Errorf("the most that it used is %d, want 5Gi", got)
	}
	c.PodGone(pod.UID) // wrongly, and long enough ago to be forgotten
	c.gone.Clear()
	c.after(time.Hour, 7*gi)
	if got := c.OfBound(pod, c.nodes[0], &mark).MostUsed; got != 7*gi {
		t.Errorf("the most that it used is now %d, want 7Gi", got)
	}
}

func TestAWorkloadsContainersOutlastItsRevisions(t *testing.T) {
	type changes = []fixture.Change
	image := func(pod *v1.Pod) { pod.Spec.Containers[0].Image = "another" }
	set, group := fixture.Owner("StatefulSet", "db"), fixture.Note("group", "g")
	for name, test := range map[string]struct{ old, next changes }{
		"a Deployment":            {changes{fixture.Of("web", "1")}, changes{fixture.Of("web", "2")}},
		"a Deployment in a group": {changes{fixture.Of("web", "1"), group}, changes{fixture.Of("web", "2"), group}},
		"a StatefulSet":           {changes{set}, changes{set, fixture.Label("controller-revision-hash", "2")}},
		"a DaemonSet":             {changes{fixture.Owner("DaemonSet", "d")}, changes{fixture.Owner("DaemonSet", "d")}},
		"a CronJob":               {changes{fixture.Owner("Job", "c-29000000")}, changes{fixture.Owner("Job", "c-29001440")}},
	} {
		c := newCluster(t)
		old := c.run("old", append(test.old, withProxy)...)
		c.proxy = 3 * gi
		c.after(2*time.Minute, 4*gi)
		c.proxy = gi
		c.after(time.Minute, 6*gi)
		c.end(old)
		c.after(24*time.Hour, 0)
		want := cshim.WorkloadUsage{Peak: 6 * gi, Highest: 8 * gi, CPUPeak: 50, WatchedMs: 60_000}
		if got := c.of(append(test.next, image, withProxy)...).Workload; got != want {
			t.Errorf("%s: %+v, want %+v", name, got, want)
		}
		if got := c.of(append(test.next, image)...).Workload.Highest; got != 5*gi {
			t.Errorf("%s: without its sidecar, the highest peak is %dMi", name, got/mi)
		}
	}
}

func TestASourceOfSumsStillGivesTheHighestPeak(t *testing.T) {
	c := newCluster(t)
	c.run("web", fixture.Of("web", "1"), withProxy)
	c.after(time.Minute, 6*gi)
	c.after(time.Minute, gi)
	if got := c.of(fixture.Of("web", "2"), withProxy).Workload; got.Highest != 6*gi || got.WatchedMs != 60_000 {
		t.Errorf("%+v", got)
	}
}
