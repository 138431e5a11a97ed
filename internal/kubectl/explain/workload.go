package explain

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
)

// mostCompared bounds how many replicas are taken off their nodes in search of one that is misplaced.
const mostCompared = 8

func (e *explainer) explainWorkload(ctx context.Context) error {
	pods := e.workload.Pods
	pending := slices.DeleteFunc(slices.Clone(pods), func(pod *v1.Pod) bool { return pod.Spec.NodeName != "" })
	e.say("Workload", "%s in %s has %s: %d bound, %d Pending.",
		e.Subject, e.Subject.Namespace, screen.Count(len(pods), "pod"), len(pods)-len(pending), len(pending))
	e.tellLatestOOMKill()
	imbalances, err := e.imbalances(ctx, pods[0])
	if err != nil {
		return err
	}
	e.Causes = append(e.Causes, imbalances...)
	if len(pending) > 0 {
		c, err := e.compare(ctx, pending[len(pending)-1])
		if err != nil {
			return err
		}
		e.introduce(c.pod)
		return e.tell(c)
	}
	return e.tellOfReplica(ctx, len(imbalances) > 0)
}

func (e *explainer) tellOfReplica(ctx context.Context, uneven bool) error {
	leastFit, err := e.leastFit(ctx)
	if err != nil {
		return err
	}
	compared := leastFit[:min(len(leastFit), mostCompared)]
	var example *v1.Pod
	worst := settled
	for _, pod := range compared {
		c, err := e.compare(ctx, pod)
		if err != nil {
			return err
		}
		if g := e.grade(c); g > worst {
			example, worst = pod, g
		}
		if err := e.restore(c); err != nil {
			return err
		}
		if worst == byStock {
			break
		}
	}
	switch {
	case example != nil:
		c, err := e.compare(ctx, example)
		if err != nil {
			return err
		}
		e.say("Example", "Take %s, on %s, as the choice looks now.", example.Name, example.Spec.NodeName)
		return e.tell(c)
	case len(leastFit) == 0:
		e.say("NodeGone", "None of its pods' nodes is still in the cluster.")
	case !uneven && len(compared) < len(leastFit):
		e.say("Settled", "As the choice looks now, its pods on the %d least fit of its %d nodes break no rule.", len(compared), len(leastFit))
	case !uneven:
		e.say("Settled", "As the choice looks now, no rule would put any of its pods elsewhere.")
	}
	return nil
}

// leastFit returns one replica from each node, starting with the nodes that a new one would least want.
func (e *explainer) leastFit(ctx context.Context) (pods []*v1.Pod, err error) {
	c, err := e.compare(ctx, e.another(e.workload.Pods[0]))
	if err != nil {
		return nil, err
	}
	rows := map[string]Node{}
	for _, pod := range e.workload.Pods {
		if _, seen := rows[pod.Spec.NodeName]; !seen && e.World.Node(pod.Spec.NodeName) != nil {
			rows[pod.Spec.NodeName], pods = c.row(pod.Spec.NodeName), append(pods, pod)
		}
	}
	slices.SortStableFunc(pods, func(a, b *v1.Pod) int {
		own, other := rows[a.Spec.NodeName], rows[b.Spec.NodeName]
		// A node may be full only because the replica is on it, so the stock refusals come last.
		return cmp.Or(cmp.Compare(slices.Index(rulesByRank, other.Rule), slices.Index(rulesByRank, own.Rule)), compareNodes(other, own))
	})
	return pods, nil
}

// A grade says how well a replica would serve to show what is wrong.
type grade int

const (
	settled grade = iota
	misplaced
	byStock // and the stock scheduler would put it there again
)

func (e *explainer) grade(c *comparison) grade {
	own := c.pod.Spec.NodeName
	switch rule, _ := c.verdict(own); {
	case rule == chosen || rule == tied:
		return settled
	case (rule == score || rule == shortlist) && e.worstExcess(own) == nil:
		return settled // scores drift as pods come and go
	case c.stock.prefers(own, c.plimsoll.Node):
		return byStock
	}
	return misplaced
}

// another makes one more replica.
func (e *explainer) another(replica *v1.Pod) *v1.Pod {
	pod := e.Candidate(replica)
	pod.Name, pod.UID, pod.Status = "another."+pod.Name, "another/"+pod.UID, v1.PodStatus{}
	pod.Spec.Volumes = nil // a replica's claims are its own
	return pod
}
