package placer

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// begin reads what the pod says of itself.
func (p *Placer) begin(pod *v1.Pod) *cycle {
	rules, wrong := podinfo.Rules(pod, nil)
	p.complain(pod, pod.UID, wrong)
	info := &framework.PodInfo{Pod: pod}
	c := &cycle{pod: pod, rules: rules, workload: podinfo.WorkloadOf(pod, rules), figures: podinfo.Pod(info, rules)}
	requests := info.CalculateResource()
	nonZero := cshim.Amounts{cshim.Memory: requests.Non0Mem, cshim.CPU: requests.Non0CPU}
	c.demand = cshim.Demand{
		ScoredRequest: podinfo.Scored(p.args.Scored, requests.Resource, nonZero),
		NowMs:         p.now().UnixMilli(),
		Traits:        p.listers.Traits(pod),
	}
	p.latest, p.cycles = c, p.cycles+1
	return c
}

// weigh fills the sheet and the verdicts.
func (p *Placer) weigh(c *cycle, heldSinceMs int64) (err error) {
	p.fleet.Use(func(t *nodecache.Table) {
		t.Teach(c.workload, &c.figures)
		c.demand.HeldSinceMs = heldSinceMs
		p.args.Settings.Estimate(&c.figures, &c.demand)

		slots := t.Board().Slots()
		both := make([]cshim.Verdict, 2*slots)
		c.verdicts, c.refusals, c.refusing, c.sparesVictims = both[:slots], both[slots:], refusing, false
		if err = t.Board().Admit(&c.demand, c.verdicts); err != nil {
			return
		}
		p.sheet.Reset(t.Board())
		p.sheet.Demand, p.sheet.CreatedMs = c.demand, podinfo.Millis(c.pod.CreationTimestamp)
		zones, _ := t.Domains(v1.LabelTopologyZone)
		copy(p.sheet.Column(cshim.ColumnZone), zones)
		if len(c.rules.Pools()) > 0 {
			p.choosePool(t, c)
		}
		p.addTerms(t, c)
		err = p.sheet.Classify(c.rules, t.ReplicaSlots(c.workload), c.verdicts)
	})
	c.allClear = !slices.ContainsFunc(c.verdicts, func(verdict cshim.Verdict) bool { return verdict&refusing != 0 })
	return err
}

func (p *Placer) choosePool(t *nodecache.Table, c *cycle) {
	pools, choice := t.Pools(c.rules), &p.sheet.Choice
	copy(p.sheet.Column(cshim.ColumnPool), pools)
	for _, slot := range t.ReplicaSlots(c.workload) {
		if slot >= 0 {
			choice.Placed[pools[slot]]++
		}
	}
	choice.OwnSeat = p.listers.OwnSeat(c.pod, c.workload)
	p.held.countWaiting(c, &choice.Waiting)
	c.rules.ChoosePool(choice)

	if !c.workload.Exists() && p.due(c.subject(), splitWithoutWorkload, "") {
		p.warn(c.pod, splitWithoutWorkload, "", "The pod has no controller and no "+podinfo.Prefix+
			"group, so it has no replicas to split. It counts as a workload of one.")
	}
	if p.due(c.subject(), poolHasNoNodes, "") {
		p.warnOfEmptyPools(t, c, pools)
	}
}

func (p *Placer) warnOfEmptyPools(t *nodecache.Table, c *cycle, pools []int32) {
	var peopled [cshim.PoolEntries]bool
	for slot, pool := range pools {
		peopled[pool] = peopled[pool] || t.Node(int32(slot)) != nil
	}
	var empty, values []string
	for i := range c.rules.Pools() {
		if name := c.rules.Pools()[i].Name(); !peopled[i] && name != "*" {
			empty = append(empty, name)
		}
	}
	const listed = 8
	for slot := int32(0); len(empty) > 0 && len(values) < listed && int(slot) < len(pools); slot++ {
		if node := t.Node(slot); node != nil {
			if value := podinfo.PoolLabel(node, c.rules.SplitBy()); value != "" && !slices.Contains(values, value) {
				values = append(values, value)
			}
		}
	}
	if len(empty) == 0 {
		return
	}
	label := "capacity type"
	if c.rules.SplitBy() != "" {
		label = "label " + podinfo.Quote(c.rules.SplitBy())
	}
	slices.Sort(values)
	p.warn(c.pod, poolHasNoNodes, "", fmt.Sprintf("No node is in the pools %q of the pod's split. Pools are named by the %s, for which the nodes have %q.",
		empty[:min(len(empty), listed)], label, values))
}
