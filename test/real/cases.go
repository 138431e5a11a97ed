package real

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/test/cluster"
)

// Case is two loaded nodes, and a new Deployment.
type Case struct {
	Name     string
	Used     map[string]int64 // by each node's pods at the start, in percent of allocatable memory
	InVolume map[string]int64 // how many Mi of that lie in a memory emptyDir
	Replicas int32
	Pod      []cluster.PodOption
	// Running is how many replicas Plimsoll must place, at least.
	Running int
	// Unknowable means that nothing tells a scheduler how large the pods are, so some may die.
	Unknowable bool
	// Growth is for how long the pods grow. They are placed while the cool node is cordoned, by a
	// profile that moves pods off hot nodes.
	Growth time.Duration
}

var (
	hotAndCool = map[string]int64{hot: 75, cool: 30}
	noRequests = cluster.Requests("", "")
)

// Cases are described in docs/testing.md.
var Cases = []Case{
	{
		Name: "hot-node", Used: hotAndCool, Replicas: 4, Running: 4,
		Pod: []cluster.PodOption{uses(210), cluster.Requests("10m", "32Mi")},
	},
	{
		// The pods prefer the hot node, so only the line can keep them off it.
		Name: "memory-volume", Used: map[string]int64{hot: 88, cool: 30}, InVolume: map[string]int64{hot: 600}, Replicas: 4, Running: 4,
		Pod: []cluster.PodOption{uses(130), cluster.Requests("10m", "32Mi"), cluster.PreferNodes(100, v1.LabelHostname, hot)},
	},
	{
		Name: "no-requests", Used: hotAndCool, Replicas: 6, Running: 4,
		Pod: []cluster.PodOption{uses(210), noRequests},
	},
	{
		Name: "never-seen", Used: hotAndCool, Replicas: 4, Running: 2, Unknowable: true,
		Pod: []cluster.PodOption{uses(350), noRequests},
	},
	{
		Name: "declared", Used: hotAndCool, Replicas: 4, Running: 2,
		Pod: []cluster.PodOption{uses(350), noRequests, cluster.Rule("expected-memory", "350Mi")},
	},
	{
		Name: "slow-growth", Used: map[string]int64{hot: 70, cool: 30}, Replicas: 2, Running: 2, Growth: 400 * time.Second,
		Pod: []cluster.PodOption{grows(100, 200), cluster.Requests("10m", "32Mi")},
	},
}

// CheckStock fails if the case did no harm, since it would then prove nothing about Plimsoll.
func (c Case) CheckStock(t *testing.T, outcome Outcome) {
	t.Helper()
	if outcome.Evictions+outcome.OOMKills == 0 {
		t.Errorf("no pod died under the stock scheduler: %v", outcome)
	}
}

// CheckPlimsoll fails if a pod died that could have been spared, or too many were held.
func (c Case) CheckPlimsoll(t *testing.T, outcome Outcome) {
	t.Helper()
	if outcome.Evictions+outcome.OOMKills > 0 && !c.Unknowable {
		t.Errorf("pods died under Plimsoll: %v", outcome)
	}
	if outcome.Placed.Total() < c.Running {
		t.Errorf("want at least %d replicas placed: %v", c.Running, outcome)
	}
}
