// Bench times Plimsoll beside the stock scheduler, in one process. docs/performance.md gives the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"

	"k8s.io/klog/v2"
)

var (
	only     = flag.String("only", "", "a list out of plain, prefer, avoid, spread, hard, split, mixed, shun, pulled, sample and heap")
	nodes    = flag.Int("nodes", 0, "use one cluster of this many nodes")
	running  = flag.Int("running", 10_000, "with -nodes: the pods that already run")
	placed   = flag.Int("pods", 120, "with -nodes: the pods in each timed run")
	avoiding = flag.Bool("avoiding", false, "with -nodes: half of the running pods have a soft anti-affinity")
	rounds   = flag.Int("rounds", 3, "timed runs of each kind, of which the median counts")
	churned  = flag.Int("workloads", 100_000, "the distinct workloads that come and go while the heap is watched")
	profile  = flag.String("cpuprofile", "", "write a CPU profile to this file")
)

var (
	crowded = size{5000, 150_000, 24, false}
	sizes   = []size{
		{500, 1000, 240, false}, {5000, 10_000, 120, false}, crowded, {50_000, 100_000, 24, false},
		{5000, 10_000, 120, true}, {5000, 150_000, 24, true},
	}
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	klog.SetLogger(klog.Logger{}) // the framework's notes would break the table
	if *nodes < 0 || *running < 0 || *placed < 1 || *rounds < 1 {
		log.Fatal("-nodes and -running cannot be negative, and -pods and -rounds are at least 1")
	}
	if *nodes > 0 {
		crowded = size{*nodes, *running, *placed, *avoiding}
		sizes = []size{crowded}
	}
	if *profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}
	ctx := context.Background()
	fmt.Printf("%s/%s, %d CPUs, %s\n\n", runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), runtime.Version())
	if wanted("heap") { // first, while nothing else is on the heap
		churn(ctx, *churned)
		fmt.Println()
	}
	if wanted("sample") {
		intake(ctx, crowded)
		fmt.Println()
	}
	if wanted("mixed") || slices.ContainsFunc(slices.Concat(kinds, extras), func(k kind) bool { return wanted(k.name) }) {
		printHeading()
		for _, at := range sizes {
			compare(ctx, at)
		}
	}
}

func wanted(part string) bool { return *only == "" || slices.Contains(strings.Split(*only, ","), part) }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
