package cluster

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The delays of real kubelets and a real metrics-server, in steps of a sixth of its interval. At the
// usual 15 s, a node's figure is 15 s old at the median and up to 38 s, it is up to 25 s apart from
// its pods' figures, and a pod has none for 10 to 30 s after a container starts.
const (
	stepsPerScrape = 6
	mostLag        = 9 // from a kubelet's measurement to the scrape that reads it
	youngestListed = 4 // a container's age at the first measurement that can be served
)

// keptFor outlasts a figure that is served again because the next is of the same second.
const keptFor = 5 * time.Second

// measurement is the truth at one step.
type measurement struct {
	*Sample
	at   time.Time
	pods map[types.NamespacedName]*v1.Pod
}

// pipeline turns a series of measurements into what a real metrics-server would serve of them.
type pipeline struct {
	dice    *rand.Rand
	steps   int
	oldest  int                 // of recent
	recent  map[int]measurement // by step, as far back as a scrape looks
	lastOf  map[figureKey]int   // the step that each figure was last taken from
	scraped *Sample
}

// figureKey names a node's own figure, or those of its pods. The kubelet takes them apart.
type figureKey struct {
	node string
	pods bool
}

// newPipeline starts as if the cluster had been in its present state for long.
func newPipeline(now measurement) *pipeline {
	p := &pipeline{dice: rand.New(rand.NewPCG(1, 1)), recent: map[int]measurement{}, lastOf: map[figureKey]int{}}
	p.oldest = -mostLag - youngestListed
	for step := p.oldest; step <= 0; step++ {
		p.recent[step] = now
	}
	p.scrape()
	return p
}

func (p *pipeline) step(now measurement) {
	p.steps++
	p.recent[p.steps] = now
	for ; p.oldest < p.steps-mostLag-youngestListed && now.at.Sub(p.recent[p.oldest].at) > keptFor; p.oldest++ {
		delete(p.recent, p.oldest)
	}
	if p.steps%stepsPerScrape == 0 {
		p.scrape()
	}
}

// pick chooses the step of a figure. Most lags are short, and a figure never goes back in time.
func (p *pipeline) pick(key figureKey) int {
	step := p.steps - min(p.dice.IntN(mostLag+1), p.dice.IntN(mostLag+1))
	if last, ok := p.lastOf[key]; ok {
		// Timestamps are in whole seconds, and a kubelet never has two figures in one.
		if earlier, kept := p.recent[last]; step < last || kept && earlier.at.Unix() == p.recent[step].at.Unix() {
			step = last
		}
	}
	p.lastOf[key] = step
	return step
}

func (p *pipeline) scrape() {
	p.scraped = &Sample{}
	for _, node := range p.recent[p.steps].Nodes {
		for _, figure := range p.recent[p.pick(figureKey{node.Name, false})].Nodes {
			if figure.Name == node.Name {
				p.scraped.Nodes = append(p.scraped.Nodes, figure)
			}
		}
		step := p.pick(figureKey{node.Name, true})
		for _, figure := range p.recent[step].Pods {
			name := types.NamespacedName{Namespace: figure.Namespace, Name: figure.Name}
			pod := p.recent[step].pods[name]
			// A rate of CPU use takes two measurements of one container.
			if pod.Spec.NodeName == node.Name && sameContainers(pod, p.recent[step-youngestListed].pods[name]) {
				p.scraped.Pods = append(p.scraped.Pods, figure)
			}
		}
	}
}

func sameContainers(pod, earlier *v1.Pod) bool {
	return earlier != nil && earlier.UID == pod.UID && IsRunning(earlier) &&
		slices.EqualFunc(pod.Status.ContainerStatuses, earlier.Status.ContainerStatuses,
			func(a, b v1.ContainerStatus) bool { return a.RestartCount == b.RestartCount })
}

// served is a copy of the last scrape, less the pods that have been deleted since.
func (p *pipeline) served() *Sample {
	sample := &Sample{}
	for _, node := range p.scraped.Nodes {
		sample.Nodes = append(sample.Nodes, *node.DeepCopy())
	}
	for _, pod := range p.scraped.Pods {
		if p.recent[p.steps].pods[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] != nil {
			sample.Pods = append(sample.Pods, *pod.DeepCopy())
		}
	}
	return sample
}

// DelayMetrics gives the figures, until the test ends, the delays and gaps of a real metrics-server
// that scrapes at this interval. A node's figure is up to 2.5 intervals old, its pods' figures are
// from another moment, and a pod has none for a while after each start of a container.
// The pods that run already are served at once.
func (c *Cluster) DelayMetrics(interval time.Duration) {
	m := c.Metrics
	var delays *pipeline
	m.locked(func() {
		delays = newPipeline(m.measure())
		m.delays = delays
	})
	ctx, cancel := context.WithCancel(c.Context())
	c.t.Cleanup(func() {
		cancel()
		m.locked(func() { m.delays = nil })
	})
	go func() {
		for ticks := time.Tick(interval / stepsPerScrape); ctx.Err() == nil; <-ticks {
			m.locked(func() { delays.step(m.measure()) })
		}
	}()
}
