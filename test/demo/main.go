// Demo plays seven problems under the stock scheduler and under Plimsoll, on an embedded
// control plane, and prints where the pods were bound. Run it with `make demo`.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"plimsoll.dev/plimsoll/test/cluster"
	"plimsoll.dev/plimsoll/test/demo/problems"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE) // tidy up after `make demo | head` too
	err := run(ctx, newReport(os.Stdout), newProgress())
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case interrupted:
		fmt.Fprintln(os.Stderr, "Interrupted. The cluster is stopped and its files are removed.")
		os.Exit(130)
	case err != nil:
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, report *report, progress *progress) error {
	defer progress.clear()
	report.introduction()
	progress.show("Starting etcd, kube-apiserver and the controllers")
	plane, err := cluster.Start(ctx, cluster.Options{})
	if err != nil {
		return err
	}
	defer plane.Stop()

	all := problems.All()
	var unsolved error
	for i, problem := range all {
		progress.show(fmt.Sprintf("Problem %d of %d, under the stock profile", i+1, len(all)))
		stock, err := play(ctx, plane, problem, cluster.SchedulerOptions{Stock: true})
		if err != nil {
			return err
		}
		progress.show(fmt.Sprintf("Problem %d of %d, under Plimsoll", i+1, len(all)))
		plimsoll, err := play(ctx, plane, problem, cluster.SchedulerOptions{})
		if err != nil {
			return err
		}
		progress.clear()
		report.problem(i+1, problem, stock, plimsoll)
		if !plimsoll.Solved {
			unsolved = errors.Join(unsolved, fmt.Errorf("problem %d was not solved", i+1))
		}
	}
	report.conclusion()
	return unsolved
}

func play(ctx context.Context, plane *cluster.ControlPlane, problem problems.Problem, options cluster.SchedulerOptions) (outcome problems.Outcome, err error) {
	err = cluster.Run(ctx, plane, func(c *cluster.Cluster) {
		c.Reset()
		outcome = problem.Run(c, options)
	})
	return outcome, err
}
