package real

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metricsclient "k8s.io/metrics/pkg/client/clientset/versioned"

	"plimsoll.dev/plimsoll/test/cluster"
)

const (
	mi  = 1 << 20
	app = "new" // the Deployment that a case creates

	// quiet is how long nothing must change before a case is over. A kubelet measures its pods every
	// 10 to 20 seconds, and looks for one to evict every 10.
	quiet = 40 * time.Second
	// longest ends a case in which pods go on dying. It is short of the default maxHold.
	longest = 4 * time.Minute
	// Plimsoll's default usage.interval, and time for a slow guest to take the sample in.
	sampleTime = 20 * time.Second
)

// Outcome is what came of a case.
type Outcome struct {
	Placed    cluster.Counts
	Pending   int
	Evictions int   // by a kubelet
	OOMKills  int   // by a kernel
	Fullest   int64 // the most that one node's pods used, in percent of its allocatable memory
}

func (o Outcome) String() string {
	return fmt.Sprintf("placed %v, %d pending, %d evictions, %d OOM kills, fullest node %d%%",
		o.Placed, o.Pending, o.Evictions, o.OOMKills, o.Fullest)
}

// play is one case under one scheduler. It has a namespace of its own, so Plimsoll has never seen its pods.
type play struct {
	*Bed
	t *testing.T
	c *cluster.Cluster
}

// Play loads the nodes, creates the case's Deployment for this scheduler, and watches what follows.
func (b *Bed) Play(t *testing.T, c Case, schedulerName string) Outcome {
	t.Helper()
	p := &play{Bed: b, t: t, c: b.plane.For(t).In(c.Name + "-" + schedulerName)}
	p.await(t, "the last case to clear", func() bool {
		// A deleted pod's memory shows for a while, and would be taken off the next load.
		inUse := slices.ContainsFunc(b.guests, func(g *guest) bool { return g.podsUseNow() > b.allocatable(g.name)/10 })
		return len(b.plane.AllPods()) == len(b.pods(release)) && !inUse && b.nodesAreHealthy()
	})
	defer p.c.Delete("namespace", p.c.Namespace)
	stock := schedulerName == v1.DefaultSchedulerName
	if !stock {
		b.installPlimsoll(t)
	}
	p.load(c)
	if !stock {
		p.awaitFigures()
	}
	template := eaterTemplate(app, c.Pod...)
	template.Spec.SchedulerName = schedulerName
	if c.Growth > 0 && !stock {
		template.Spec.SchedulerName = movingProfile
	}
	outcome := p.watch(c, func() { p.deploy(c, template) })
	t.Logf("%v\n%s%s", outcome, p.describe(), p.figures())
	return outcome
}

func (p *play) deploy(c Case, template v1.PodTemplateSpec) {
	p.t.Helper()
	if c.Growth == 0 {
		p.c.Create(cluster.Deployment(c.Replicas, template))
		return
	}
	p.c.Patch("node", cool, `{"spec": {"unschedulable": true}}`)
	defer p.c.Patch("node", cool, `{"spec": {"unschedulable": false}}`)
	time.Sleep(sampleTime) // for the scheduler in its slow guest to see that
	p.c.Create(cluster.Deployment(c.Replicas, template))
	p.await(p.t, "the replicas to be bound", func() bool { return p.c.Placed(app)[hot] == int(c.Replicas) })
}

// load brings each node to the case's percentage with one pod that requests 50Mi.
func (p *play) load(c Case) {
	p.t.Helper()
	target := func(g *guest) int64 { return p.allocatable(g.name) * c.Used[g.name] / 100 }
	for _, g := range p.guests {
		size := (target(g) - g.podsUseNow()) / mi
		options := []cluster.PodOption{cluster.Requests("10m", "50Mi"), uses(size)}
		if volume := c.InVolume[g.name]; volume > 0 {
			options = append(options, uses(size-volume), fillsVolume(volume))
		}
		template := eaterTemplate("old-"+g.name, options...)
		template.Name, template.Spec.NodeName = "old-"+g.name, g.name
		p.c.Create(&v1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec})
	}
	p.await(p.t, "the nodes to fill", func() bool {
		return cluster.Count(p.pods(p.c.Namespace), isReady) == len(p.guests) &&
			!slices.ContainsFunc(p.guests, func(g *guest) bool { return g.podsUseNow() < target(g)*95/100 })
	})
}

// awaitFigures waits until Plimsoll has been served figures of the loaded nodes and their pods.
func (p *play) awaitFigures() {
	p.t.Helper()
	loaded := time.Now()
	p.await(p.t, "figures of the full nodes", func() bool {
		sample, _ := p.sample() // metrics-server may be between two scrapes that failed
		fresh := 0
		for _, node := range sample.Nodes {
			if node.Timestamp.After(loaded) {
				fresh++
			}
		}
		for _, pod := range sample.Pods {
			if pod.Timestamp.After(loaded) {
				fresh++
			}
		}
		return fresh == 2*len(p.guests)
	})
	time.Sleep(sampleTime)
	p.t.Log(p.figures())
}

func (p *play) sample() (sample cluster.Sample, err error) {
	api := metricsclient.NewForConfigOrDie(p.plane.Config).MetricsV1beta1()
	nodes, err := api.NodeMetricses().List(p.t.Context(), metav1.ListOptions{})
	if err != nil {
		return sample, err
	}
	pods, err := api.PodMetricses(p.c.Namespace).List(p.t.Context(), metav1.ListOptions{})
	if err != nil {
		return sample, err
	}
	return cluster.Sample{Nodes: nodes.Items, Pods: pods.Items}, nil
}

// figures sets what the metrics API serves beside what the guests say.
func (p *play) figures() string {
	var text strings.Builder
	fmt.Fprintf(&text, "at %s:", time.Now().Format(time.TimeOnly))
	for _, g := range p.guests {
		fmt.Fprintf(&text, " the pods of %s use %dMi;", g.name, g.podsUseNow()/mi)
	}
	sample, err := p.sample()
	if err != nil {
		fmt.Fprintf(&text, " %v", err)
	}
	served := func(name string, usage v1.ResourceList, taken metav1.Time) {
		fmt.Fprintf(&text, "\nserved: %s %dMi, %s old", name, usage.Memory().Value()/mi, time.Since(taken.Time).Round(time.Second))
	}
	for _, node := range sample.Nodes {
		served(node.Name, node.Usage, node.Timestamp)
	}
	for _, pod := range sample.Pods {
		for _, container := range pod.Containers {
			served(pod.Name, container.Usage, pod.Timestamp)
		}
	}
	return text.String()
}

// watch counts from the start until each replica runs or is refused, and nothing changes any more.
func (p *play) watch(c Case, start func()) Outcome {
	p.t.Helper()
	killsBefore, readingsBefore := map[*guest]int{}, map[*guest]int{}
	for _, g := range p.guests {
		killsBefore[g], readingsBefore[g] = g.oomKills(), len(g.podsUse())
	}
	read := func() (outcome Outcome) {
		outcome.Placed = p.c.Placed(app)
		outcome.Pending = cluster.Count(p.c.Pods(app), cluster.IsUnschedulable)
		outcome.Evictions = cluster.Count(p.pods(p.c.Namespace), wasEvicted)
		for _, g := range p.guests {
			outcome.OOMKills += g.oomKills() - killsBefore[g]
			for _, bytes := range g.podsUse()[readingsBefore[g]:] {
				outcome.Fullest = max(outcome.Fullest, 100*bytes/p.allocatable(g.name))
			}
		}
		return outcome
	}
	start()
	var outcome Outcome
	began, changed := time.Now(), time.Now()
	p.await(p.t, "the case to end", func() bool {
		last := outcome
		outcome = read()
		// Past allocatable an eviction is due, however slow the kubelet.
		overfull := slices.ContainsFunc(p.guests, func(g *guest) bool { return g.podsUseNow() > p.allocatable(g.name) })
		starting := cluster.Count(p.c.Pods(app), isReady)+outcome.Pending != int(c.Replicas)
		if overfull || starting || time.Since(began) < c.Growth || outcome.String() != last.String() {
			changed = time.Now()
		}
		if last.Fullest = outcome.Fullest; outcome.String() != last.String() {
			p.t.Logf("%s %v", time.Now().Format(time.TimeOnly), outcome)
		}
		return time.Since(changed) > quiet || outcome.Evictions+outcome.OOMKills > 0 && time.Since(began) > longest
	})
	return outcome
}

// wasEvicted does not go by the reason Evicted. A pod that a kubelet refused to start has that too,
// and an evicted one that exits with 0 may end as Succeeded.
func wasEvicted(pod *v1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c v1.PodCondition) bool {
		return c.Type == v1.DisruptionTarget && c.Reason == v1.PodReasonTerminationByKubelet
	})
}
