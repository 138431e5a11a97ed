package capacity

import (
	"fmt"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	f "plimsoll.dev/plimsoll/test/fixture"
)

var scratch = mounting(v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}})

func TestSteps(t *testing.T) {
	pinned := annotated("cluster-autoscaler.kubernetes.io/safe-to-evict", "false")
	for name, test := range map[string]struct {
		build func(*cluster)
		steps []string // each with the nodes that it leaves
		rest  string
		says  []string
	}{
		"each frees some": {func(c *cluster) {
			c.add("small", "n0", gi, 850*mi)
			c.add("padded", "n1", 15*gi+512*mi, gi, func(pod *v1.Pod) { pod.Spec.SchedulerName = v1.DefaultSchedulerName })
			c.add("cache", "n2", gi, 850*mi, scratch)
			c.add("pinned", "n3", gi, 850*mi, pinned)
			c.add("both", "n4", gi, 850*mi, scratch, pinned)
			c.add("import", "n5", gi, 850*mi, f.Owner("Job", "import"))
		}, []string{"adopt 6", "pack 5", "resize 4", "moves.deleteEmptyDirData 3", "annotations 1"}, "Job", []string{
			"1. Install the chart", "kubectl label namespace NAME plimsoll.dev/scheduler=plimsoll",
			"Frees 1 node, which leaves 5, at a cost of 500.", "moves: emptyNodes: true profiles: plimsoll: capacityRatio: strategy: Pack",
			`defaults: resize: "true"`, "as in a drain: default/deployment/cache. moves: deleteEmptyDirData: true emptyNodes: true",
			"safe-to-evict, on default/deployment/both and default/deployment/pinned", "n5 stays for the pod default/import-5",
		}},
		"pods that opt out stay with their scheduler": {func(c *cluster) {
			optsOut := func(pod *v1.Pod) {
				pod.Spec.SchedulerName, pod.Labels["plimsoll.dev/scheduler"] = v1.DefaultSchedulerName, v1.DefaultSchedulerName
			}
			c.add("scheduler", "n0", 4*gi, gi, optsOut)
			c.add("scheduler", "n1", 4*gi, gi, optsOut)
			c.add("other", "n2", gi, 850*mi, optsOut)
			c.add("waiting", "", gi, 0, optsOut)
		}, []string{"pack 3"}, "OtherScheduler", []string{"has opted out by its label plimsoll.dev/scheduler. Its pods would all fit on other nodes. Pending"}},
		"the label does not reach kube-system": {func(c *cluster) {
			c.add("dns", "n0", gi, gi, func(pod *v1.Pod) { pod.Spec.SchedulerName, pod.Namespace = v1.DefaultSchedulerName, "kube-system" })
		}, []string{"adopt 6", "pack 1", "resize 1"}, "NoRoom", []string{"only its own. A namespace's label spares", "into kube-system/deployment/dns."}},
		"a pod that holds the node to which it moves": {func(c *cluster) {
			c.add("large", "n0", 6*gi, 5*gi)
			c.add("small", "n1", 4*gi, 3400*mi)
			c.add("other", "n1", 4*gi, 3400*mi)
			c.add("largest", "n2", 12*gi, 10*gi)
		}, []string{"pack 2", "resize 2"}, "NoRoom", []string{"n1, which stays for the pod default/large-0, which would be there by then"}},
		"an emptyDir behind an annotation": {func(c *cluster) {
			c.add("pinned", "n0", gi, gi, pinned)
			c.add("both", "n1", gi, gi, scratch, pinned)
			c.add("import", "n2", gi, gi, f.Owner("Job", "import"))
		}, []string{"pack 3", "resize 3", "annotations 2", "moves.deleteEmptyDirData 1"}, "Job", nil},
		"two switches that free a node only together": {func(c *cluster) {
			c.add("both", "n0", gi, gi, scratch, pinned)
			c.add("import", "n1", gi, gi, f.Owner("Job", "import"))
		}, []string{"pack 2", "resize 2", "annotations 2", "moves.deleteEmptyDirData 1"}, "Job", nil},
		"annotations that would free nothing are not named": {func(c *cluster) {
			c.add("pinned", "n0", gi, gi, pinned, f.Owner("Job", "pinned"))
			c.Nodes[0].Annotations = map[string]string{"karpenter.sh/do-not-disrupt": "true"}
		}, []string{"pack 1", "resize 1"}, "Protected", nil},
		"a switch that would free nothing is not offered": {
			func(c *cluster) { c.loneOnEach(12*gi, 10*gi, scratch) }, []string{"pack 6", "resize 6"}, "EmptyDir", []string{"Frees no node."},
		},
		"a hot node": {func(c *cluster) {
			for _, node := range []string{"n0", "n0", "n1"} {
				c.add("web", node, gi, 7500*mi, f.Note("resize", "false"))
			}
		}, []string{"pack 2", "resize 2", "moves.hotNodes 3"}, "NoRoom", []string{
			"Takes 1 more, which makes 3 nodes", "It takes 1 node out of risk", "in place of the rule of default/deployment/web",
		}},
		"rises that take a node are named": {
			func(c *cluster) { c.loneOnEach(5*gi, 5*gi) }, []string{"pack 2", "resize 3"}, "NoRoom", []string{"Takes 1 more", "They would rise in 6 workloads.", "OVER ITS REQUEST"},
		},
		"all is on already": {func(c *cluster) {
			c.config = configured("{capacityRatio: {strategy: Pack}, moves: {emptyNodes: true, deleteEmptyDirData: true}, defaults: {resize: 'true'}}")
			c.loneOnEach(4*gi, gi, scratch)
		}, []string{"pack 2", "resize 1"}, "NoRoom", []string{"Steps 1. Pack", "leaves 2, at a cost of 200. This is on already", "leaves 1, at a cost of 100. This is on already"}},
		"from Observe": {func(c *cluster) {
			c.config = configured("{mode: Observe, capacityRatio: {shape: [{utilization: 0, score: 10}, {utilization: 100, score: 0}]}, moves: {hotNodes: true}}")
			c.loneOnEach(gi, gi)
		}, []string{"pack 1", "resize 1"}, "NoRoom", []string{"Remove capacityRatio.shape", "mode: Enforce moves: emptyNodes: true hotNodes: true"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(6)
			test.build(c)
			r, text := c.report(t, "on-demand=100")
			var steps []string
			nodes := r.Nodes.Now
			for _, step := range r.Steps {
				if steps, nodes = append(steps, fmt.Sprint(step.Name, " ", step.Nodes)), nodes-step.Frees; nodes != step.Nodes {
					t.Errorf("the steps do not add up at %+v", step)
				}
			}
			if !slices.Equal(steps, test.steps) || r.Rest[0].Reason != test.rest {
				t.Errorf("got %q and then %+v: %s", steps, r.Rest, text)
			}
			says(t, text, test.says...)
		})
	}
}

func TestARiseNeedsRoomOrAMove(t *testing.T) {
	c := newCluster(3)
	c.add("full", "n0", 15*gi, 15*gi, func(pod *v1.Pod) { pod.OwnerReferences = nil })
	c.add("roomy", "n1", 2*gi, 5*gi, func(pod *v1.Pod) { pod.OwnerReferences = nil })
	c.add("restarts", "n2", gi, 2560*mi, func(pod *v1.Pod) {
		pod.Spec.Containers[0].ResizePolicy = []v1.ContainerResizePolicy{{ResourceName: v1.ResourceMemory, RestartPolicy: v1.RestartContainer}}
	})
	in, err := takeInventory(t.Context(), c.world(t), "")
	must(t, err)
	forecast, err := makeForecast(t.Context(), in, silently)
	must(t, err)
	start, _ := in.start()
	inPlace := in.resized(start)
	for name, want := range map[string][2]int64{"full-0": {15 * gi, 15 * gi}, "roomy-1": {6 * gi, 6 * gi}, "restarts-2": {gi, 3 * gi}} {
		got := [2]int64{workload.MemoryRequest(inPlace.Pod("default", name)), workload.MemoryRequest(forecast.resized.world.Pod("default", name))}
		if got != want {
			t.Errorf("%s requests %v in place and after the moves, want %v", name, got, want)
		}
	}
}
