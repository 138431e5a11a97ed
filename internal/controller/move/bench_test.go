package move_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	. "plimsoll.dev/plimsoll/internal/controller/move"
	. "plimsoll.dev/plimsoll/test/fixture"
)

func threadTime(b *testing.B) time.Duration {
	var now unix.Timespec
	must(b, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now))
	return time.Duration(now.Nano())
}

// BenchmarkPass plans for every cause on 5,000 nodes and 150,000 pods, with the real filters. It
// reports the planning thread's CPU time, and the longest that it kept a scheduling cycle waiting.
func BenchmarkPass(b *testing.B) {
	const nodes, apps, replicas = 5000, 10000, 15
	w, dice := newWorld(b), NewDice(1)
	for n := range nodes {
		w.addNodes(fmt.Sprint("abc"[n%3:][:1], n))
	}
	for app := range apps {
		name, on := fmt.Sprint("app", app), make([]string, replicas)
		for i := range on {
			on[i] = w.nodes[dice.IntN(nodes)].Name
		}
		var rules []Change
		if app%10 == 0 {
			rules = []Change{asks, Spreads(name, Zone, v1.ScheduleAnyway)}
		}
		w.run(name, 2*Gi, strings.Join(on, " "), rules...)
	}
	cluster := w.start("{capacityRatio: {strategy: Pack}, moves: {hotNodes: true, emptyNodes: true}}")
	between := cluster.Between
	var stalls []time.Duration
	cluster.Between = func(ctx context.Context, cycle func([]fwk.NodeInfo) error) error {
		began := threadTime(b)
		defer func() { stalls = append(stalls, threadTime(b)-began) }()
		return between(ctx, cycle)
	}
	planner := NewPlanner(cluster)
	_, err := planner.PlanAtOnce(b.Context(), false) // the first pod would fill the node cache just the same
	must(b, err)
	// A pass in which no node is due yet makes the most trials.
	for name, due := range map[string]bool{"watching": false, "moving": true} {
		b.Run(name, func(b *testing.B) {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			stalls = nil
			began, moves := threadTime(b), 0
			for b.Loop() {
				moves, err = planner.PlanAtOnce(b.Context(), due)
				must(b, err)
			}
			b.ReportMetric(float64((threadTime(b)-began).Milliseconds())/float64(b.N), "cpu-ms/pass")
			b.ReportMetric(slices.Max(stalls).Seconds()*1000, "longest-stall-ms")
			b.ReportMetric(float64(len(stalls)/b.N), "stalls/pass")
			b.ReportMetric(float64(moves), "moves")
		})
	}
}
