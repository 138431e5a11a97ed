package cluster

import (
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	metricsapi "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// The pipeline is stepped by hand here, on a clock at which a scrape takes the real 15 s.
func TestDelaysAreThoseOfRealNodes(t *testing.T) {
	const (
		step         = 15 * time.Second / stepsPerScrape
		restartEvery = 61
	)
	at := func(n int) time.Time { return time.Unix(0, 0).Add(time.Duration(n) * step) }
	truth := func(n int) measurement {
		pod := Pod("web", On("a"))
		pod.Status = v1.PodStatus{Phase: v1.PodRunning, ContainerStatuses: []v1.ContainerStatus{{RestartCount: int32(n / restartEvery)}}}
		return measurement{&Sample{
			Nodes: []metricsapi.NodeMetrics{{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Timestamp: metav1.NewTime(at(n))}},
			Pods:  []metricsapi.PodMetrics{{ObjectMeta: pod.ObjectMeta, Timestamp: metav1.NewTime(at(n))}},
		}, at(n), map[types.NamespacedName]*v1.Pod{{Name: "web"}: pod}}
	}
	var ages, apart, firstFigures []time.Duration
	var last time.Time
	p, missing := newPipeline(truth(0)), 0
	for n := 1; n < 100*restartEvery; n++ {
		p.step(truth(n))
		sample := p.served()
		taken := sample.Nodes[0].Timestamp.Time
		if taken.Before(last) {
			t.Fatalf("at step %d the node's figure went back in time", n)
		}
		last, ages = taken, append(ages, at(n).Sub(taken))
		if len(sample.Pods) == 0 {
			missing++
			continue
		}
		apart = append(apart, taken.Sub(sample.Pods[0].Timestamp.Time).Abs())
		if restarted := at(n - n%restartEvery); len(firstFigures) < n/restartEvery && !sample.Pods[0].Timestamp.Time.Before(restarted) {
			firstFigures = append(firstFigures, at(n).Sub(restarted))
		}
	}
	slices.Sort(ages)
	slices.Sort(firstFigures)
	expect := func(what string, got time.Duration, least, most float64) {
		if got.Seconds() < least || got.Seconds() > most {
			t.Errorf("%s is %v, want %v to %v s", what, got, least, most)
		}
	}
	expect("the median age", ages[len(ages)/2], 12, 18)
	expect("the greatest age", ages[len(ages)-1], 33, 38)
	expect("the most time between a node's figure and its pod's", slices.Max(apart), 20, 25)
	expect("the shortest wait for a container's figure", firstFigures[0], 10, 15)
	expect("the median wait for it", firstFigures[len(firstFigures)/2], 15, 30)
	if missing == 0 {
		t.Error("a restart never took the pod out of the sample")
	}
}

func TestSomeMemoryShowsOnlyInTheNodesFigure(t *testing.T) {
	c := Shared(t)
	c.Metrics.SetAppMemory("model", "1Gi")
	c.Metrics.SetAppVolumeMemory("model", "2Gi")
	c.Create(Node("a", "4", "16Gi"), Pod("model", On("a"), SlowInit, MemoryVolume))
	c.Eventually("the init container", func() bool { return IsInitializing(c.Pod("model")) })
	c.DelayMetrics(SampleInterval)
	if sample := c.Metrics.Sample(); len(sample.Pods) != 0 || sample.Nodes[0].Usage.Memory().String() != "3Gi" {
		t.Errorf("while the pod initializes, got %v", sample)
	}
	c.FinishInit(c.Pod("model"))
	var sample *Sample
	c.Eventually("the pod's figure", func() bool {
		sample = c.Metrics.Sample()
		return len(sample.Pods) == 1
	})
	if sample.Pods[0].Containers[0].Usage.Memory().String() != "1Gi" || sample.Nodes[0].Usage.Memory().String() != "3Gi" {
		t.Errorf("once it runs, got %v", sample)
	}
}
