// Package explain says why a pod is where it is, or what it waits for.
//
// The cluster does not record why a node was chosen, nor always by which scheduler. So both
// schedulers are asked again, now, and the report says that this is what it shows.
package explain

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/internal/kubectl/check"
	"plimsoll.dev/plimsoll/internal/kubectl/rules"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

// explainer builds one report.
type explainer struct {
	*trial.World
	*Report
	workload        *workload.Workload // that the target is, or belongs to
	stock, plimsoll *trial.Scheduler   // which see the same pods
}

// Explain reports on a pod, a workload or a node.
func Explain(ctx context.Context, world *trial.World, target workload.ID) (*Report, error) {
	if target.Kind == workload.Node {
		return explainNode(ctx, world, target.Name)
	}
	running := workload.Running(world.Snapshot)
	id, pods, err := find(world, running, target)
	if err != nil {
		if gone := explainGonePod(world, target); gone != nil {
			return gone, nil
		}
		return nil, err
	}
	e := &explainer{World: world, Report: &Report{Subject: id}, workload: &workload.Workload{ID: id, Pods: pods}}
	if id.Kind == workload.Pod {
		if i := slices.IndexFunc(running, func(w *workload.Workload) bool { return slices.Contains(w.Pods, pods[0]) }); i >= 0 {
			e.workload = running[i]
		}
	}
	if id.Kind == workload.Pod && hasEnded(pods[0]) {
		e.tellEnded(pods[0])
		return e.Report, nil
	}
	if len(world.Nodes) == 0 {
		e.withoutNodes(pods[0])
	} else if err := e.ask(ctx, pods); err != nil {
		return nil, err
	}
	e.addRules(pods[0])
	e.addFindings(ctx)
	return e.Report, nil
}

func (e *explainer) start(ctx context.Context, schedulerName string) (err error) {
	e.stock, e.plimsoll, err = e.Both(ctx, schedulerName)
	return err
}

func (e *explainer) ask(ctx context.Context, pods []*v1.Pod) error {
	if err := e.start(ctx, pods[0].Spec.SchedulerName); err != nil {
		return err
	}
	// Before the pod is taken off its node, and its figures with it. The sentences go last.
	requests := e.ofRequests(pods[0])
	defer func() { e.Causes = append(e.Causes, requests...) }()
	const alwaysAllScored = 100
	if len(e.World.Nodes) > alwaysAllScored {
		e.Note("The stock scheduler scores every node here. In the cluster it scores only a sample.")
	}
	if err := e.seatWaitingReplicas(ctx); err != nil {
		return err
	}
	if e.Subject.Kind == workload.Pod {
		return e.explainPod(ctx, pods[0])
	}
	return e.explainWorkload(ctx)
}

// seatWaitingReplicas rebuilds what a running Plimsoll remembers: a replica that waits keeps its seat.
func (e *explainer) seatWaitingReplicas(ctx context.Context) error {
	const most = 100
	waiting := slices.DeleteFunc(slices.Clone(e.workload.Pods), func(pod *v1.Pod) bool {
		if pod.Spec.NodeName != "" {
			return true
		}
		rules := e.World.Rules().Of(pod)
		return rules.WaitMs == 0 || !rules.HasSeats.On()
	})
	for _, pod := range slices.Backward(waiting[max(len(waiting)-most, 0):]) {
		decision, err := e.plimsoll.Decide(ctx, e.Candidate(pod))
		if err == nil && decision.Node == "" {
			_, err = e.plimsoll.Commit(ctx, decision)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *explainer) withoutNodes(pod *v1.Pod) {
	e.introduce(pod)
	e.tellPast(pod)
	if !e.Lacks("nodes") {
		e.say("NoNodes", "The cluster has no nodes.")
		return
	}
	e.say("NoNodes", "The nodes could not be listed, so the choice cannot be made again here.")
	if condition := refusedCondition(pod); condition != nil {
		e.say("SchedulerSays", "Its scheduler says: %s", screen.Clip(condition.Message, 500))
	}
}

// addRules says where the rules came from, unless they are all on the pod for anyone to see.
func (e *explainer) addRules(pod *v1.Pod) {
	if !e.Setup.Has(e.World.Rules().Scheduler(pod)) {
		return
	}
	if e.Report.Rules = e.World.Rules().Written(pod); slices.ContainsFunc(e.Report.Rules, rules.Rule.Inherited) {
		e.Causes = slices.Insert(e.Causes, 1, cause("Rules", "Its rules are %s.", rules.Describe(e.Report.Rules)))
	}
}

func (e *explainer) addFindings(ctx context.Context) {
	advise := e.Adviser(ctx)
	if e.plimsoll != nil {
		advise = e.plimsoll.Plimsoll.Sizer.Advise
	}
	for _, finding := range check.New(e.Snapshot, e.Setup, check.Options{Advise: advise}).Running(e.workload) {
		// Old revisions are named with the spread, and only if it is uneven.
		if finding.Code != check.SpreadCountsOldRevisions {
			e.Findings = append(e.Findings, finding)
		}
	}
	slices.SortStableFunc(e.Findings, func(a, b check.Finding) int { return cmp.Compare(b.Severity, a.Severity) }) // errors first
}
