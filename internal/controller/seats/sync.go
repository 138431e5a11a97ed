package seats

import (
	"hash/maphash"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

const (
	// A workload that never comes to rest is renumbered this often all the same.
	longestUnrest = 5 * time.Minute
	// Under Pack the best order also depends on other workloads' pods, which are not followed change by change.
	packReview = time.Hour
)

var digestSeed = maphash.MakeSeed()

// layout is a workload's replicas, and what decides their order.
type layout struct {
	key           podinfo.Workload
	replicas      []replica
	sequences     []sequenceKey // by replica
	rules         *cshim.Rules
	topologyKeys  []string
	hasNoRule     bool // so only the leader seats its pods
	split, digest uint64
}

// Sync is for the leader, once before its first pod and then once in each interval. It reads the seats that
// pods show, seats those that have none, and renumbers each workload that has changed and is now at rest.
func (l *Ledger) Sync(all *Replicas) {
	spare := new(cshim.Rules)
	for key, replicas := range all.byWorkload {
		replicas = slices.DeleteFunc(slices.Clone(replicas), func(r replica) bool { return !readsCosts(r.pod) })
		if len(replicas) == 0 {
			continue
		}
		rules := all.rulesOf(replicas, spare)
		if !Wanted(replicas[0].pod, rules) && !all.worthSeating(replicas) {
			continue
		}
		layout := newLayout(key, replicas, rules, all.pack)
		if seats := l.update(layout, all.pack); seats != nil {
			// Outside the lock, which the scheduling cycle takes too.
			table := layout.table(seats, all.podsOn)
			if layout.rules.Renumber(table, all.pack) == nil { // else it has more replicas than there are seats
				l.renumber(layout, table.Seats)
			}
		}
	}
}

// worthSeating is for a workload with no rule of its own. Under Pack its order can free a node sooner, and otherwise
// keep it apart. Once some pods have seats all get them, since a scale-down would remove the seated ones first.
func (all *Replicas) worthSeating(replicas []replica) bool {
	switch {
	case slices.ContainsFunc(replicas, func(r replica) bool { return !ownsCost(r.pod.Annotations) }):
		return false
	case slices.ContainsFunc(replicas, func(r replica) bool { return r.seat != 0 }):
		return true
	case all.pack:
		return slices.ContainsFunc(replicas, func(r replica) bool { return r.node.Name != replicas[0].node.Name })
	}
	return len(replicas) > 2 && whereabouts(replicas, 0).NeedsSeats(len(all.nodes))
}

func newLayout(key podinfo.Workload, replicas []replica, rules *cshim.Rules, pack bool) *layout {
	oldest := replicas[0].pod
	layout := &layout{key: key, replicas: replicas, rules: rules, topologyKeys: topologyKeys(oldest), hasNoRule: !Wanted(oldest, rules)}
	if layout.hasNoRule && !pack { // the seats replace the controller's own order, so they follow the default spread
		layout.topologyKeys = []string{v1.LabelTopologyZone, v1.LabelHostname}
	}
	var digest maphash.Hash
	digest.SetSeed(digestSeed)
	for _, pool := range rules.Pools() {
		maphash.WriteComparable(&digest, pool)
	}
	layout.split = digest.Sum64()
	for _, r := range replicas {
		sequence := sequenceOf(r.node, rules, layout.topologyKeys)
		layout.sequences = append(layout.sequences, sequence)
		maphash.WriteComparable(&digest, r.pod.UID)
		maphash.WriteComparable(&digest, sequence)
		maphash.WriteComparable(&digest, zoneOf(r))
		for _, label := range layout.topologyKeys {
			maphash.WriteComparable(&digest, r.node.Labels[label])
		}
	}
	layout.digest = digest.Sum64()
	return layout
}

// update brings a workload's claims in line with its pods. If it should be renumbered, it returns their seats.
func (l *Ledger) update(layout *layout, pack bool) (seats []int32) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	claims := make([]*Claim, len(layout.replicas))
	for i := range layout.replicas {
		claims[i] = l.observe(layout, i)
	}
	w := l.workloads[layout.key]
	if w == nil {
		return nil
	}
	if w.split != layout.split {
		for _, sequence := range w.sequences {
			sequence.relist()
		}
	}
	for i, claim := range claims {
		if claim != nil && claim.seat == 0 && !layout.hasNoRule {
			claim.move(layout.sequences[i], w.sequence(layout.sequences[i]).lowestFree(layout.rules))
		}
		l.enqueue(claim)
	}

	now := time.Now()
	atRest := w.layout == layout.digest && w.claims == len(claims) // any other claim is of a pod on its way in
	w.split, w.layout = layout.split, layout.digest
	if w.numberedLayout == layout.digest && (!pack || now.Sub(w.numbered) < packReview) {
		w.inOrder = now
		return nil
	}
	if slices.Contains(claims, nil) || !atRest && now.Sub(w.inOrder) < longestUnrest {
		return nil
	}
	w.numberedLayout, w.numbered, w.inOrder = layout.digest, now, now
	for _, claim := range claims {
		seats = append(seats, claim.seat)
	}
	return seats
}

// observe returns a replica's claim, which it makes if need be, or nil for a pod that has left since it was listed.
func (l *Ledger) observe(layout *layout, index int) *Claim {
	r := layout.replicas[index]
	claim := l.claims[r.pod.UID]
	if claim == nil || claim.workload.key != layout.key {
		if l.livePod(cache.MetaObjectToName(r.pod), r.pod.UID) == nil {
			return nil
		}
		claim = l.newClaim(r.pod, layout.key)
	} else if claim.progress != seen || claim.seat == r.seat {
		claim.move(layout.sequences[index], claim.seat)
		if claim.progress == written && claim.seat == r.seat {
			claim.progress = seen
		}
		return claim
	}
	// An earlier leader wrote this seat, or someone has edited it.
	claim.move(layout.sequences[index], r.seat)
	claim.workload.numberedLayout = 0
	if r.seat != 0 && len(changesFor(r.pod.Annotations, r.seat)) == 0 {
		claim.progress = seen
	}
	return claim
}

// whereabouts returns a table that has only the replicas' nodes and zones.
func whereabouts(replicas []replica, keys int) *cshim.Seating {
	table := cshim.NewSeating(len(replicas), keys)
	number(replicas, table.Nodes, func(r replica) string { return r.node.Name })
	number(replicas, table.Zones, zoneOf)
	for i, r := range replicas {
		if table.Zones[i]++; zoneOf(r) == "" {
			table.Zones[i] = 0
		}
	}
	return table
}

func (layout *layout) table(seats []int32, podsOn map[string]int32) *cshim.Seating {
	table := whereabouts(layout.replicas, len(layout.topologyKeys))
	copy(table.Seats, seats)
	for key, label := range layout.topologyKeys {
		number(layout.replicas, table.Domains[key], func(r replica) string { return r.node.Labels[label] })
	}
	own := make([]int32, len(layout.replicas))
	for _, node := range table.Nodes {
		own[node]++
	}
	for i, r := range layout.replicas {
		table.Pools[i], table.OtherPods[i] = layout.sequences[i].pool, podsOn[r.node.Name]-own[table.Nodes[i]]
	}
	return table
}

func zoneOf(r replica) string { return r.node.Labels[v1.LabelTopologyZone] }

// number fills a column with a small number for each distinct name.
func number(replicas []replica, column []int32, nameOf func(replica) string) {
	numbers := map[string]int32{}
	for i, r := range replicas {
		name := nameOf(r)
		if _, known := numbers[name]; !known {
			numbers[name] = int32(len(numbers))
		}
		column[i] = numbers[name]
	}
}

func (l *Ledger) renumber(layout *layout, seats []int32) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for i, r := range layout.replicas {
		if claim := l.claims[r.pod.UID]; claim != nil {
			claim.move(layout.sequences[i], seats[i])
			l.enqueue(claim)
		}
	}
}
