package explain

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
)

// A vote is one thing that the score plugins weigh.
const roomByRequests = "room by requests"

var votes = map[string]string{
	names.NodeResourcesFit:                roomByRequests,
	names.NodeResourcesBalancedAllocation: roomByRequests,
	names.NodeAffinity:                    "node affinity",
	names.InterPodAffinity:                "pod affinity and anti-affinity",
	names.PodTopologySpread:               "spread",
	names.TaintToleration:                 "soft taints",
	names.ImageLocality:                   "having the image",
	args.PluginName:                       "load",
}

type lead struct {
	vote   string
	points int64
}

// leads lists by how much one node beats another in each vote, the most first. It is empty unless both were scored.
func (a *answer) leads(node, rival string) (leads []lead) {
	own, other := a.scores[node], a.scores[rival]
	if own == nil || other == nil {
		return nil
	}
	add := func(plugin string, points int64) {
		vote := cmp.Or(votes[plugin], plugin)
		at := slices.IndexFunc(leads, func(l lead) bool { return l.vote == vote })
		if at < 0 {
			at, leads = len(leads), append(leads, lead{vote: vote})
		}
		leads[at].points += points
	}
	for i, plugin := range own.Scores {
		add(plugin.Name, plugin.Score-other.Scores[i].Score)
	}
	// Plimsoll's score has the votes that it casts for the stock plugins in it.
	if details := cycle.Explain(a.State); details != nil {
		_, spread, affinity := details.Votes(node)
		_, rivalSpread, rivalAffinity := details.Votes(rival)
		add(names.PodTopologySpread, spread-rivalSpread)
		add(names.InterPodAffinity, affinity-rivalAffinity)
		add(args.PluginName, rivalSpread-spread+rivalAffinity-affinity)
	}
	slices.SortStableFunc(leads, func(a, b lead) int { return cmp.Compare(b.points, a.points) })
	return leads
}

func (a *answer) mainGap(node, rival string) string {
	if leads := a.leads(node, rival); len(leads) > 0 {
		return ", mostly on " + leads[0].vote
	}
	return ""
}

func (a *answer) total(node string) *int64 {
	if scores := a.scores[node]; scores != nil {
		return &scores.TotalScore
	}
	return nil
}

// favours says whether a node is the choice, or as good.
func (a *answer) favours(node string) bool { return a.Node == node || a.prefers(node, a.Node) }

func (a *answer) prefers(node, rival string) bool {
	own, other := a.total(node), a.total(rival)
	return own != nil && other != nil && *own >= *other
}

// tellStock says what the stock scheduler sees in a node that Plimsoll ranks below another, or refuses.
func (e *explainer) tellStock(c *comparison, node, better string) {
	switch {
	case c.stock.refused[node] != nil:
	case better == "":
		e.say("StockAllows", "The stock scheduler allows %s, where requests would come to %s of memory.", node, c.requestedPercent(node))
	case !c.stock.prefers(node, better):
		e.say("StockAgrees", "The stock scheduler too would now put %s above %s.", better, node)
	default:
		e.tellVotes(c, node, better)
	}
}

func (e *explainer) tellVotes(c *comparison, node, better string) {
	var won, lost []string
	leads := c.stock.leads(node, better)
	for _, l := range leads {
		if l.points > 0 {
			won = append(won, fmt.Sprintf("%d for %s", l.points, l.vote))
		} else if l.points < 0 {
			lost = slices.Insert(lost, 0, fmt.Sprintf("%d for %s", -l.points, l.vote))
		}
	}
	opening := fmt.Sprintf("The stock scheduler scores %s %d and %s %d", node, *c.stock.total(node), better, *c.stock.total(better))
	switch {
	case len(won) == 0:
		e.say("StockIndifferent", "The stock scheduler sees no difference between %s and %s.", node, better)
	case len(lost) > 0:
		e.say("StockOutvotes", "%s. It only adds up points: %s, against %s.", opening, screen.List(won, 2), screen.List(lost, 2))
	case leads[0].vote == roomByRequests && c.requestedShare(node) < c.requestedShare(better):
		e.say("StockSeesRequests", "%s. It goes by requests, which come to %s of memory on %s and %s on %s.",
			opening, c.requestedPercent(node), node, c.requestedPercent(better), better)
	default:
		e.say("StockScores", "%s, mostly on %s.", opening, leads[0].vote)
	}
}
