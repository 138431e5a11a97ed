package kubectl

import (
	"testing"

	"plimsoll.dev/plimsoll/test/cluster"
)

type prediction struct {
	Workloads []struct {
		Name            string
		Stock, Plimsoll struct {
			Nodes, Pools cluster.Counts
			Pending      int
		}
	}
}

// The line, the split, split-max and plain room each settle some of these counts.
const manifests = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 20
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations: {plimsoll.dev/split: "spot=3,on-demand=1", plimsoll.dev/split-max: on-demand=7, plimsoll.dev/expected-memory: 3Gi}
    spec:
      schedulerName: plimsoll
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 100, preference: {matchExpressions: [{key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]}}
      containers: [{name: web, image: web, resources: {limits: {cpu: 250m, memory: 4Gi}, requests: {memory: 1Gi}}}]
`

func TestSimulatePredictsTheRunningScheduler(t *testing.T) {
	for name, stock := range map[string]bool{"stock": true, "plimsoll": false} {
		t.Run(name, func(t *testing.T) {
			c := cluster.Shared(t)
			spot := cluster.NodeLabel(cluster.CapacityType, "spot")
			c.Metrics.SetAppMemory("leaky", "20Gi")
			c.Metrics.SetAppMemory("web", "3Gi")
			c.Create(cluster.Node("spot-hot", "8", "32Gi", spot), cluster.Node("spot-cool", "8", "32Gi", spot),
				cluster.Node("on-demand", "3", "64Gi", cluster.NodeLabel(cluster.CapacityType, "on-demand")),
				cluster.Pod("leaky", cluster.On("spot-hot"), cluster.Requests("1", "1Gi")))
			c.Settle("leaky", 1)
			c.StartScheduler(cluster.SchedulerOptions{Stock: stock})

			u := user{t, c.Kubeconfig}
			predicted := decode[prediction](u, u.try(manifests, "simulate", "-f", "-", "-o", "json").stdout).Workloads[0]
			if predicted.Plimsoll.Pending == 0 || predicted.Stock.Pending != 0 {
				t.Fatalf("the two should differ, by the line and split-max: %+v", predicted)
			}
			want := predicted.Plimsoll
			if stock {
				want = predicted.Stock
			}
			c.Apply(manifests)
			// A pod may be refused for a moment, while a sample catches up with the burst.
			c.Eventually("the predicted number to be bound", func() bool { return c.Placed("web").Total() >= 20-want.Pending })
			pending := c.Decided("web", 20)
			c.PlacedBy("web", cluster.CapacityType).Expect(t, want.Pools)
			c.Placed("web").Expect(t, want.Nodes)
			if len(pending) != want.Pending {
				t.Errorf("%d are Pending, and %d were predicted", len(pending), want.Pending)
			}
		})
	}
}
