package check

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// poolSet marks pools of a split, and cshim.NoPool.
type poolSet [cshim.PoolEntries]bool

func (s *subject) checkSplit() {
	inherited := s.rules.InheritsSplit()
	if len(s.rules.Pools()) == 0 || inherited && !s.setup.Places(s.scheduler) {
		return
	}
	if s.id.Kind == workload.DaemonSet {
		s.report(Error, RuleHasNoEffect, "It has a split, but each pod of a DaemonSet has only its own node.", "Remove the annotation.")
		return
	}
	if !inherited && !podinfo.WorkloadOf(s.pod, s.rules.Rules).Exists() {
		s.report(Error, SplitWithoutWorkload, "It has a split, but no controller and no group, so there are no replicas to share out.",
			"Give the pods that belong together the same "+podinfo.Prefix+"group.")
	}
	if right := s.labels.meantKey(s.rules.SplitBy()); right != "" && !strings.EqualFold(right, s.rules.SplitBy()) {
		s.reportKey("split-by", s.rules.SplitBy(), right)
		return
	}
	s.checkLoneWeight()
	s.checkMinimums()
	possible := s.possiblePools()
	allowed := s.allowedPools(possible)
	existing, usable := allowed, allowed
	if len(s.cluster.Nodes) > 0 {
		existing = s.poolsOf(s.labels.pools(s.rules.SplitBy()))
	}
	if s.hasNodes() {
		usable = s.poolsOf(s.reach.poolsOf(s.rules.SplitBy()).UnsortedList())
	}
	for i, pool := range s.rules.Pools() {
		switch wanted := pool.Weight > 0 || pool.Min > 0; {
		case !possible[i] && pool.Name() == "*":
		case !possible[i]:
			s.report(Error, PoolHasNoNodes, fmt.Sprintf("No node can be in pool %s of %s.", pool.Name(), strings.ToLower(s.splitName())),
				fmt.Sprintf("Write %s or %s, or name another label in %ssplit-by.", podinfo.Spot, podinfo.OnDemand, podinfo.Prefix))
		case wanted && !allowed[i]:
			s.report(Error, PoolOutOfReach, fmt.Sprintf("%s wants pods in %s, which its node selector or required affinity rules out.", s.splitName(), poolName(&pool)),
				"Remove the selector, or take the pool out of the split.")
		case len(s.cluster.Nodes) > 0 && !existing[i] && pool.Name() != "*":
			s.reportEmptyPool(pool.Name(), wanted)
		case wanted && s.hasNodes() && existing[i] && !usable[i]:
			s.report(errorIf(!inherited && s.autoscaler == ""), PoolOutOfReach,
				fmt.Sprintf("%s wants pods in %s, but no node there meets its selector, is large enough and has only taints that it tolerates.", s.splitName(), poolName(&pool)),
				"Let it use those nodes, or take the pool out of the split.")
		}
	}
	s.checkMaximums(allowed, usable)
}

// checkLoneWeight finds "spot=70", written for "spot=70%".
func (s *subject) checkLoneWeight() {
	const one, hundred = 1_000_000, 100_000_000 // weights are in millionths
	weighted := slices.DeleteFunc(slices.Clone(s.rules.Pools()), func(pool cshim.Pool) bool { return pool.Weight == 0 })
	if len(weighted) == 1 && weighted[0].Weight != one && weighted[0].Weight != hundred {
		s.report(Advice, RuleHasNoEffect, fmt.Sprintf("%s gives a weight only to %s. Weights are relative, so that is all of its pods.", s.splitName(), poolName(&weighted[0])),
			"For a share, write it with a %, or give the other pools their weights.")
	}
}

func (s *subject) splitName() string {
	if s.rules.InheritsSplit() {
		return "The split that it inherits"
	}
	return "Its split"
}

func poolName(pool *cshim.Pool) string {
	if pool.Name() == "*" {
		return "the nodes that it does not name"
	}
	return "pool " + pool.Name()
}

func (s *subject) poolsOf(values []string) (pools poolSet) {
	for _, value := range values {
		pools[s.rules.PoolOf(value)] = true
	}
	return pools
}

// possiblePools are those that a node could be in.
func (s *subject) possiblePools() (possible poolSet) {
	if s.rules.SplitBy() == "" {
		return s.poolsOf([]string{podinfo.Spot, podinfo.OnDemand})
	}
	for i := range s.rules.Pools() {
		possible[i] = true
	}
	possible[s.rules.PoolOf("")] = true
	return possible
}

// allowedPools are those in which a node could meet the pod's requirements, whatever nodes there are now.
func (s *subject) allowedPools(possible poolSet) (allowed poolSet) {
	splitBy := s.rules.SplitBy()
	narrow := func(pools *poolSet, key string, values ...string) {
		if !podinfo.NamesPools(key, splitBy) {
			return
		}
		var named poolSet
		for _, value := range values {
			named[podinfo.PoolOf(&v1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{key: value}}}, s.rules.Rules)] = true
		}
		for i := range pools {
			pools[i] = pools[i] && named[i]
		}
	}
	for key, value := range s.pod.Spec.NodeSelector {
		narrow(&possible, key, value)
	}
	terms := requiredTerms(s.pod)
	if len(terms) == 0 {
		return possible
	}
	for _, term := range terms {
		pools := possible
		for _, rule := range term.MatchExpressions {
			if rule.Operator == v1.NodeSelectorOpIn {
				narrow(&pools, rule.Key, rule.Values...)
			}
		}
		for i := range pools {
			allowed[i] = allowed[i] || pools[i]
		}
	}
	return allowed
}

func (s *subject) reportEmptyPool(name string, wanted bool) {
	values := slices.DeleteFunc(slices.Clone(s.labels.pools(s.rules.SplitBy())), func(value string) bool { return value == "" })
	fix := fmt.Sprintf("The nodes are in %s. Correct the name, unless the pool scales from zero.", screen.List(values, 6))
	if len(values) == 0 {
		fix = fmt.Sprintf("No node has the label %s. Correct %ssplit-by.", s.rules.SplitBy(), podinfo.Prefix)
	}
	problem, waits := fmt.Sprintf("No node is in pool %s of %s.", name, strings.ToLower(s.splitName())), wanted && s.rules.WaitMs == cshim.Forever
	if waits {
		problem += " Its share of the pods waits for one forever."
	}
	s.report(errorIf(s.autoscaler == "" && (waits || len(values) == 0 && !s.rules.InheritsSplit())), PoolHasNoNodes, problem, fix)
}

// checkMinimums leaves out an inherited split-min, which is meant for workloads of every size.
func (s *subject) checkMinimums() {
	floor := 0
	for _, pool := range s.rules.Pools() {
		floor += int(pool.Min)
	}
	if s.replicas > 1 && floor > s.replicas && !s.rules.InheritsSplit() && s.rules.Group() == "" {
		s.report(Advice, RuleHasNoEffect, fmt.Sprintf("Its split-min adds up to %d, and it has %d replicas, so its weights never apply.", floor, s.replicas),
			"Lower split-min, unless it will scale up.")
	}
}

func (s *subject) checkMaximums(allowed, usable poolSet) {
	const fix = "Raise split-max, or leave one pool with none."
	problem := func(room int) string {
		return fmt.Sprintf("It has %d replicas, and split-max allows %d in the pools that it can use.", s.replicas, room)
	}
	if room := s.room(allowed); allowed != (poolSet{}) && room < s.replicas {
		s.report(Error, SplitMaxUnderReplicas, problem(room)+" The rest stay Pending.", fix)
	} else if room := s.room(usable); s.hasNodes() && room < s.replicas {
		s.reportPending(SplitMaxUnderReplicas, problem(room), fix)
	}
}

// room adds up the split-max of some pools.
func (s *subject) room(pools poolSet) (room int) {
	if pools[cshim.NoPool] {
		return cshim.Unlimited
	}
	for i, pool := range s.rules.Pools() {
		if pools[i] {
			room += int(pool.Max)
		}
	}
	return room
}
