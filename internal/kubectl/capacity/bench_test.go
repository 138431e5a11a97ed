package capacity

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/plugin"
	f "plimsoll.dev/plimsoll/test/fixture"
)

// largeCluster has 1,000 nodes and 30,000 pods in one namespace: two daemons on each node, and
// Deployments of 2 to 60 replicas that take the rules in turn. Most of the nodes are not needed.
func largeCluster(rules ...func(app string) f.Change) *cluster {
	const nodes, pods = 1000, 30000
	c, d := newCluster(0), f.NewDice(1)
	for i := range nodes {
		c.Nodes = append(c.Nodes, f.Node(fmt.Sprintf("n%04d", i), 32, 128*gi, nil))
	}
	c.label(f.Zone, "a", "b", "c")
	c.label(f.CapacityType, "spot", "on-demand")
	c.onEach("logs", 200*mi, 150*mi, f.Owner("DaemonSet", "logs"))
	c.onEach("network", 100*mi, 80*mi, f.Owner("DaemonSet", "network"))
	for i := 0; len(c.Pods) < pods; i++ {
		app, request := fmt.Sprint("app", i), f.Pick(d, gi/2, gi, 2*gi, 4*gi)
		uses := request * f.Pick[int64](d, 2, 3, 5, 8, 15) / 10
		for range min(f.Pick(d, 2, 3, 3, 6, 12, 60), pods-len(c.Pods)) {
			c.add(app, c.Nodes[len(c.Pods)%nodes].Name, request, uses, f.Requests(250, request), rules[i%len(rules)](app))
		}
	}
	return c
}

func cpuTime(b *testing.B) time.Duration {
	var used syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// BenchmarkReport goes from the text of a snapshot to the page. Its memory is the most that the process has had so far.
func BenchmarkReport(b *testing.B) {
	plain := func(string) f.Change { return func(*v1.Pod) {} }
	split := func(string) f.Change { return f.Note("split", "spot=1,on-demand=1") }
	avoid := func(app string) f.Change { return f.Avoids(100, f.Beside(app, f.Host)) }
	shun := func(app string) f.Change { return f.Shuns(f.Beside(app, f.Host)) }
	soft := func(app string) f.Change { return f.Spreads(app, f.Zone, v1.ScheduleAnyway) }
	hard := func(app string) f.Change { return f.Spreads(app, f.Zone, v1.DoNotSchedule) }
	host := func(app string) f.Change { return f.Spreads(app, f.Host, v1.DoNotSchedule) }
	for _, kind := range []struct {
		name  string
		rules []func(string) f.Change
	}{
		{"plain", []func(string) f.Change{plain}},
		{"mixed", []func(string) f.Change{plain, split, avoid, shun, soft, hard}},
		{"hard", []func(string) f.Change{hard}},
		{"host", []func(string) f.Change{host}},
	} {
		b.Run(kind.name, func(b *testing.B) {
			saved := largeCluster(kind.rules...).world(b)
			var file strings.Builder
			must(b, saved.Write(&file, "test"))
			chosen, started := saved.Setup, cpuTime(b)
			for b.Loop() {
				ctx, stop := context.WithCancel(b.Context())
				r, err := Run(ctx, &trial.World{Snapshot: open(b, file.String()), Setup: chosen, NewPlugin: plugin.New}, Question{Progress: silently})
				stop()
				must(b, err)
				must(b, r.WritePage(io.Discard, Source{}))
				if r.Plan.CutShort || r.PlanIfResized.CutShort {
					b.Error("the search was cut short")
				}
				b.ReportMetric(float64(r.Nodes.Needed), "needed")
				b.ReportMetric(float64(r.Nodes.NeededIfResized), "if-resized")
			}
			b.ReportMetric((cpuTime(b)-started).Seconds()/float64(b.N), "CPU-s/op")
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys>>20), "peak-MiB")
		})
	}
}
