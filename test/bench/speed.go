package main

import (
	"context"
	"fmt"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"syscall"
	"time"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/test/harness"
)

// size is a cluster, and the number of pods in each timed run on it.
type size struct {
	nodes, running, placed int
	avoiding               bool
}

// cost is milliseconds for each pod.
type cost struct{ wall, cpu float64 }

func printHeading() {
	fmt.Println("* Half of the running pods have a soft anti-affinity of their own.")
	fmt.Printf("%23s %8s  %-21s  %s\n", "", "stock", "   Plimsoll", "   with shortlist: 1")
	fmt.Printf("%6s %8s  %-6s %8s  %7s %6s %6s  %7s %6s %6s\n", "nodes", "running", "pods", "ms", "ms", "time", "CPU", "ms", "time", "CPU")
}

// compare prints a row for each kind of pod.
func compare(ctx context.Context, at size) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	c := newCluster(at.nodes, at.running, at.avoiding)
	schedulers := []*harness.Scheduler{must(harness.Stock(ctx)), must(harness.Plimsoll(ctx, "")), must(harness.Plimsoll(ctx, "shortlist: 1"))}
	names := []string{"stock", "default", "shortest"} // for pprof's -tagfocus
	for _, s := range schedulers {
		c.show(s)
		run(ctx, s, mixed("warm", 2*len(kinds)))
	}
	row := func(name string, build func(app string, count int) batch) {
		if !wanted(name) {
			return
		}
		costs := make([][]cost, len(schedulers))
		for round := range *rounds {
			b := build(fmt.Sprint(name, round), at.placed)
			for i, s := range schedulers {
				pprof.Do(ctx, pprof.Labels("scheduler", names[i], "pods", name), func(ctx context.Context) {
					costs[i] = append(costs[i], run(ctx, s, b))
				})
			}
		}
		stock := median(costs[0])
		fmt.Printf("%6d %8d%1s %-6s %8.3f", at.nodes, at.running, map[bool]string{true: "*"}[at.avoiding], name, stock.wall)
		for _, each := range costs[1:] {
			ours := median(each)
			fmt.Printf("  %7.3f %5.2fx %5.2fx", ours.wall, ours.wall/stock.wall, ours.cpu/stock.cpu)
		}
		fmt.Println()
	}
	for _, k := range kinds {
		row(k.name, k.batch)
	}
	row("mixed", mixed)
	for _, k := range extras {
		row(k.name, k.batch)
	}
}

// run places a batch, and then takes it away again.
func run(ctx context.Context, s *harness.Scheduler, b batch) cost {
	check(harness.Add(s, b.sets))
	// The schedulers share a heap, and one would pay for another's garbage.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	began, cpuBefore := time.Now(), cpuTime()
	for _, pod := range b.pods {
		place(ctx, s, pod)
	}
	wall, cpu := time.Since(began), cpuTime()-cpuBefore
	for _, pod := range b.pods {
		check(s.Remove(pod))
	}
	for _, set := range b.sets {
		check(s.Remove(set))
	}
	return cost{millis(wall) / float64(len(b.pods)), millis(cpu) / float64(len(b.pods))}
}

func place(ctx context.Context, s *harness.Scheduler, pod *v1.Pod) {
	if decision := must(s.Place(ctx, pod)); decision.Node == "" {
		check(fmt.Errorf("no node took %s: %w", pod.Name, decision.Refusal))
	}
}

func median(costs []cost) cost {
	var wall, cpu []float64
	for _, c := range costs {
		wall, cpu = append(wall, c.wall), append(cpu, c.cpu)
	}
	slices.Sort(wall)
	slices.Sort(cpu)
	return cost{wall[len(wall)/2], cpu[len(cpu)/2]}
}

// cpuTime is that of every thread, since the stock scheduler filters and scores in parallel.
func cpuTime() time.Duration {
	var used syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
