package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/test/fixture"
	"plimsoll.dev/plimsoll/test/harness"
)

// intake times each cycle while samples are worked in, and as many cycles without.
func intake(ctx context.Context, at size) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	c, s := newCluster(at.nodes, at.running, at.avoiding), must(harness.Plimsoll(ctx, ""))
	c.show(s)
	pod := prefer.batch("intake", 1).pods[0]
	cycle := func() time.Duration {
		began := time.Now()
		place(ctx, s, pod)
		took := time.Since(began)
		check(s.Remove(pod))
		return took
	}
	fmt.Printf("On %d nodes with %d running pods:\n", at.nodes, at.running)
	fmt.Printf("  the first cycle, which reads every pod: %.0f ms\n", millis(cycle()))

	var during, without, samples []time.Duration
	for round := range *rounds {
		sample := c.sample(round + 1)
		runtime.GC()
		var taken atomic.Bool
		began := time.Now()
		go func() {
			s.Plimsoll.TakeSample(sample)
			taken.Store(true)
		}()
		for more := true; more; more = !taken.Load() {
			during = append(during, cycle())
		}
		samples = append(samples, time.Since(began))
		runtime.GC()
		for len(without) < len(during) {
			without = append(without, cycle())
		}
	}
	fmt.Printf("  working a sample in:  %s\n", spread(samples))
	fmt.Printf("  a cycle meanwhile:    %s\n", spread(during))
	fmt.Printf("  a cycle otherwise:    %s\n", spread(without))
}

func spread(times []time.Duration) string {
	slices.Sort(times)
	return fmt.Sprintf("median %.2f ms, longest %.2f ms, of %d", millis(times[len(times)/2]), millis(times[len(times)-1]), len(times))
}

// churn runs workloads whose names, selectors, terms and pools are all new, and watches the heap.
func churn(ctx context.Context, workloads int) {
	const nodes, together, readings = 20, 100, 4
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	c, s := newCluster(nodes, 0, false), must(harness.Plimsoll(ctx, "shortlist: 1"))
	c.show(s)
	fmt.Printf("Heap after so many distinct workloads have come and gone, on %d nodes:\n", nodes)
	var pods []*v1.Pod
	for i := 1; i <= workloads; i++ {
		app := fmt.Sprint("app", i)
		pod := fixture.Pod(app, fixture.Of(app, "1"), fixture.Note("split", "spot=1,"+app+"=1"), fixture.Prefers(1, "pool", app),
			fixture.Avoids(1, fixture.Beside(app, app)), fixture.Spreads(app, fixture.Zone, v1.ScheduleAnyway))
		decision := must(s.Decide(ctx, pod))
		pods = append(pods, fixture.With(must(s.Commit(ctx, decision)), fixture.Started(fixture.LongAgo)))
		if len(pods) == together {
			retire(ctx, s, c.nodes, pods)
			pods = nil
		}
		if i%max(workloads/readings, 1) == 0 {
			fmt.Printf("  %7d  %.1f MiB\n", i, heapMiB())
		}
	}
}

// retire has the pods measured first, so that there is something to remember of them.
func retire(ctx context.Context, s *harness.Scheduler, nodes []*v1.Node, pods []*v1.Pod) {
	check(harness.Add(s, pods))
	must(s.Decide(ctx, fixture.Pod("look")))
	s.Now = s.Now.Add(15 * time.Second)
	s.Plimsoll.TakeSample(fixture.Sample(s.Now, nodes, pods, func(*v1.Pod) int64 { return 100 * fixture.Mi }))
	for _, pod := range pods {
		check(s.Remove(pod))
	}
	s.Plimsoll.Upkeep()
}

func heapMiB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // pools empty at the second
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / float64(fixture.Mi)
}
