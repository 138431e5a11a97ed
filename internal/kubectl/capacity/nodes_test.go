package capacity

import (
	"maps"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/volume"

	"plimsoll.dev/plimsoll/internal/kubectl/snapshot"
	"plimsoll.dev/plimsoll/internal/sizing"
	"plimsoll.dev/plimsoll/internal/usage"
	f "plimsoll.dev/plimsoll/test/fixture"
)

func annotated(key, value string) f.Change {
	return func(pod *v1.Pod) { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, value) }
}

func selecting(key, value string) f.Change {
	return func(pod *v1.Pod) { pod.Spec.NodeSelector = map[string]string{key: value} }
}

func mounting(source v1.VolumeSource) f.Change {
	return func(pod *v1.Pod) { pod.Spec.Volumes = []v1.Volume{{Name: "data", VolumeSource: source}} }
}

func claiming(name string) f.Change {
	return mounting(v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: name}})
}

func needing(app, key string) f.Change {
	return func(pod *v1.Pod) {
		pod.Spec.Affinity = &v1.Affinity{PodAffinity: &v1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{f.Beside(app, key)}}}
	}
}

func hostPort(pod *v1.Pod) { pod.Spec.Containers[0].Ports = []v1.ContainerPort{{HostPort: 80}} }

// addVolume binds a claim to a volume that only the nodes with a label can reach.
func (c *cluster) addVolume(name, key, value string) {
	term := v1.NodeSelectorTerm{MatchExpressions: []v1.NodeSelectorRequirement{{Key: key, Operator: v1.NodeSelectorOpIn, Values: []string{value}}}}
	c.Others = append(c.Others,
		&v1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1.PersistentVolumeSpec{
			NodeAffinity: &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{term}}},
		}},
		&v1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Annotations: map[string]string{volume.AnnBindCompleted: "yes"}},
			Spec:       v1.PersistentVolumeClaimSpec{VolumeName: name, AccessModes: []v1.PersistentVolumeAccessMode{v1.ReadWriteMany}},
		})
}

const spreadByDefault = `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: plimsoll
    plugins: {multiPoint: {enabled: [{name: Plimsoll}]}}
    pluginConfig:
      - name: PodTopologySpread
        args: {defaultingType: List, defaultConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule}]}
`

// Each case starts from six empty nodes of 16Gi, with the line at 13.6Gi.
func TestNodesNeeded(t *testing.T) {
	const oneOfEachPool = "0% 1 1 spot 3"
	small := func(changes ...f.Change) func(*cluster) {
		return func(c *cluster) { c.loneOnEach(gi, 800*mi, changes...) }
	}
	replicas := func(changes ...f.Change) func(*cluster) {
		return func(c *cluster) {
			c.label(f.Zone, "a", "b", "c")
			c.onEach("web", gi, 800*mi, changes...)
		}
	}
	for name, test := range map[string]struct {
		build           func(*cluster)
		needed, resized int
		reason          string
		says            string
	}{
		"no pods":    {func(*cluster) {}, 1, 1, "NoRoom", ""},
		"small pods": {small(), 1, 1, "NoRoom", "No node is at risk"},
		"padded requests bind until resized": {
			func(c *cluster) { c.loneOnEach(12*gi, 4*gi) }, 6, 2, "NoRoom", "deployment/app-n0 default 1 12Gi 4Gi not yet -7372Mi",
		},
		"the line binds where requests do not": {func(c *cluster) { c.loneOnEach(0, 5*gi) }, 3, 3, "NoRoom", "OVER ITS REQUEST"},
		"honest pods may fill a node":          {func(c *cluster) { c.loneOnEach(5*gi, 5*gi) }, 2, 3, "NoRoom", ""},
		"a node's own line": {func(c *cluster) {
			c.label("plimsoll.dev/memory-ceiling", "50")
			c.loneOnEach(gi, 5*gi)
		}, 6, 3, "NoRoom", ""},
		"CPU requests": {small(f.Requests(6000, gi)), 3, 1, "NoRoom", "ONLY CPU IS OFF"},
		"CPU that an HPA goes by": {func(c *cluster) {
			c.onEach("web", 0, 800*mi, f.Requests(6000, gi))
			c.edit = func(s *snapshot.Snapshot) {
				s.Scalers["default"] = []sizing.Scaler{{Kind: "Deployment", Name: "web", Resource: v1.ResourceCPU}}
			}
		}, 3, 3, "NoRoom", "Not resized: the CPU of default/deployment/web, because a HorizontalPodAutoscaler"},
		"CPU in use": {func(c *cluster) {
			small()(c)
			c.edit = func(s *snapshot.Snapshot) {
				for key, figure := range s.Usage.Pods {
					figure.CPUMillis = 6500
					s.Usage.Pods[key] = figure
				}
			}
		}, 3, 3, "NoRoom", ""},
		"an init container keeps its request": {small(func(pod *v1.Pod) {
			pod.Spec.InitContainers = []v1.Container{{Name: "init", Resources: v1.ResourceRequirements{Requests: f.Amounts(0, 8*gi)}}}
		}), 3, 3, "NoRoom", ""},
		"a pod-level request is left alone": {small(func(pod *v1.Pod) {
			pod.Spec.Resources = &v1.ResourceRequirements{Requests: f.Amounts(0, 8*gi)}
		}), 3, 3, "NoRoom", ""},
		"a pod that is still starting is not resized": {
			func(c *cluster) { c.loneOnEach(8*gi, 10*mi, f.Started(f.Now.Add(-5*time.Second))) }, 3, 3, "NoRoom", "",
		},
		"memory that only the node's figure shows": {func(c *cluster) {
			small(mounting(v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{Medium: v1.StorageMediumMemory}}))(c)
			c.edit = func(s *snapshot.Snapshot) {
				for name, figure := range s.Usage.Nodes {
					figure.MemoryBytes = 9 * gi
					s.Usage.Nodes[name] = figure
				}
			}
		}, 6, 6, "NoRoom", ""},

		"daemons go with their nodes, and take room on the rest": {func(c *cluster) {
			c.onEach("agent", 6*gi, 5*gi, f.Owner("DaemonSet", "agent"), mounting(v1.VolumeSource{HostPath: &v1.HostPathVolumeSource{}}))
			c.loneOnEach(4*gi, 3*gi)
		}, 3, 3, "NoRoom", ""},
		"a static pod that every node has goes too": {func(c *cluster) {
			c.onEach("proxy", 0, mi, f.Owner("Node", "n"), func(pod *v1.Pod) { pod.Name = "proxy-" + pod.Spec.NodeName })
		}, 1, 1, "NoRoom", ""},
		"other static pods stay": {small(f.Owner("Node", "n")), 6, 6, "StaticPod", ""},
		"the control plane stays": {func(c *cluster) {
			c.Nodes[4].Labels["node-role.kubernetes.io/control-plane"], c.Nodes[5].Labels["node-role.kubernetes.io/master"] = "", ""
		}, 2, 2, "ControlPlane", "n4"},
		"protected nodes": {func(c *cluster) {
			for i, value := range []string{"true", "true", "false"} {
				c.Nodes[i].Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/scale-down-disabled": value}
			}
		}, 2, 2, "Protected", ""},
		"nodes that Plimsoll has marked": {func(c *cluster) {
			for _, node := range c.Nodes {
				node.Annotations = map[string]string{"karpenter.sh/do-not-disrupt": "true", "scale-up.plimsoll.dev/mark": "karpenter.sh/do-not-disrupt"}
			}
		}, 1, 1, "NoRoom", ""},
		"protected pods":          {small(annotated("karpenter.sh/do-not-disrupt", "true")), 6, 6, "Protected", ""},
		"safe to evict":           {small(annotated("cluster-autoscaler.kubernetes.io/safe-to-evict", "true")), 1, 1, "NoRoom", ""},
		"bare pods":               {small(func(pod *v1.Pod) { pod.OwnerReferences = nil }), 6, 6, "NoController", "the pod default/app-n0-0"},
		"a Job's pods":            {small(f.Owner("Job", "import")), 6, 6, "Job", ""},
		"pods that are not ready": {small(func(pod *v1.Pod) { pod.Status.Conditions[0].Status = v1.ConditionFalse }), 6, 6, "NotWhole", ""},
		"another scheduler":       {small(func(pod *v1.Pod) { pod.Spec.SchedulerName = "volcano" }), 6, 6, "OtherScheduler", ""},
		"the stock one":           {small(func(pod *v1.Pod) { pod.Spec.SchedulerName = v1.DefaultSchedulerName }), 1, 1, "NoRoom", ""},
		"a hostPath":              {small(mounting(v1.VolumeSource{HostPath: &v1.HostPathVolumeSource{Path: "/data"}})), 6, 6, "LocalVolume", ""},
		"devices":                 {small(func(pod *v1.Pod) { pod.Spec.ResourceClaims = []v1.PodResourceClaim{{Name: "gpu"}} }), 6, 6, "NotChecked", ""},
		"claims that could not be read": {func(c *cluster) {
			c.Unread = []string{"persistentvolumes"}
			small(claiming("data"))(c)
		}, 6, 6, "NotChecked", ""},
		"volumes in zones": {func(c *cluster) {
			c.label(f.Zone, "a", "b", "c")
			for _, node := range c.Nodes {
				c.addVolume(node.Name, f.Zone, node.Labels[f.Zone])
				c.add(node.Name, node.Name, gi, gi, claiming(node.Name))
			}
		}, 3, 3, "PodRules", ""},
		"finished and leaving pods keep nothing": {func(c *cluster) {
			c.loneOnEach(12*gi, 12*gi, f.Terminating)
			c.loneOnEach(12*gi, 0, func(pod *v1.Pod) { pod.Status.Phase, pod.OwnerReferences = v1.PodSucceeded, nil })
		}, 1, 1, "NoRoom", ""},
		"cordoned nodes are left to whoever cordoned them": {func(c *cluster) {
			c.loneOnEach(8*gi, 6*gi)
			for _, node := range c.Nodes[1:] {
				node.Spec.Unschedulable = true
			}
		}, 6, 6, "OutOfService", ""},

		"replicas are never all gathered": {replicas(), 2, 2, "PodRules", ""},
		"host ports":                      {small(hostPort), 6, 6, "PodRules", ""},
		"anti-affinity":                   {replicas(f.Shuns(f.Beside("web", f.Host))), 6, 6, "PodRules", "default/web-0"},
		"preferred anti-affinity":         {replicas(f.Avoids(1, f.Beside("web", f.Host))), 6, 6, "PodRules", ""},
		"hard spread keeps its zones":     {replicas(f.Spreads("web", f.Zone, v1.DoNotSchedule)), 3, 3, "PodRules", ""},
		"soft spread keeps its zones":     {replicas(f.Spreads("web", f.Zone, v1.ScheduleAnyway)), 3, 3, "PodRules", ""},
		"spread by host counts the node that would be emptied": {
			replicas(f.Spreads("web", f.Host, v1.DoNotSchedule)), 6, 6, "PodRules", "",
		},
		"a profile's own spread rule": {func(c *cluster) {
			c.config = spreadByDefault
			c.label(f.Zone, "a", "a", "a", "a", "b", "b")
			c.onEach("web", 3*gi, 2500*mi)
			c.Nodes[4].Spec.Unschedulable, c.Nodes[5].Annotations = true, map[string]string{"karpenter.sh/do-not-disrupt": "true"}
			c.add("filler", "n5", 12*gi, 10*gi)
		}, 6, 6, "PodRules", ""},
		"another pod's anti-affinity": {func(c *cluster) {
			c.add("loner", "n0", gi, gi, f.Shuns(f.Beside("web", f.Host)), annotated("karpenter.sh/do-not-disrupt", "true"))
			c.add("web", "n1", gi, gi)
		}, 2, 2, "Protected", ""},
		"a pod stays in the zone of one that needs it": {func(c *cluster) {
			c.label(f.Zone, "a", "a", "b", "b", "b", "b")
			protected := annotated("karpenter.sh/do-not-disrupt", "true")
			c.add("client", "n0", 14*gi, 11*gi, needing("db", f.Zone), protected)
			c.add("db", "n1", 4*gi, 3*gi)
			c.add("other", "n2", gi, gi, protected)
		}, 3, 3, "Protected", ""},
		"pods that need each other stay together": {func(c *cluster) {
			c.add("client", "n0", 2*gi, gi, needing("db", f.Host))
			c.add("db", "n0", gi, gi)
			c.add("other", "n1", 8*gi, 6*gi, annotated("karpenter.sh/do-not-disrupt", "true"))
		}, 2, 2, "Protected", ""},
		"selectors": {func(c *cluster) {
			c.label("team", "x", "y")
			for _, node := range c.Nodes {
				c.add(node.Name, node.Name, gi, gi, selecting("team", node.Labels["team"]))
			}
		}, 2, 2, "NoRoom", ""},
		"preferences that are met stay met": {func(c *cluster) {
			c.label("team", "x", "y")
			for _, node := range c.Nodes {
				c.add(node.Name, node.Name, gi, gi, f.Prefers(1, "team", node.Labels["team"]))
			}
		}, 2, 2, "PodRules", ""},
		"hard taints hold, and one soft taint is as good as another": {func(c *cluster) {
			c.loneOnEach(gi, gi)
			for i, node := range c.Nodes {
				node.Spec.Taints = []v1.Taint{{Key: node.Name, Effect: []v1.TaintEffect{v1.TaintEffectNoSchedule, v1.TaintEffectPreferNoSchedule}[i%2]}}
			}
		}, 4, 4, "NoRoom", ""},
		"a split keeps its pools": {func(c *cluster) {
			c.label(f.CapacityType, "spot", "on-demand")
			c.onEach("web", gi, gi, f.Note("split", "spot=1,on-demand=1"))
		}, 2, 2, "PodRules", oneOfEachPool},
		"so does a namespace's split": {func(c *cluster) {
			c.label(f.CapacityType, "spot", "on-demand")
			c.onEach("web", gi, gi)
			c.Others = append(c.Others, &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "default", Annotations: map[string]string{"plimsoll.dev/split": "spot=50%"}}})
		}, 2, 2, "PodRules", oneOfEachPool},

		"Pending pods take the room": {func(c *cluster) {
			c.loneOnEach(8*gi, 6*gi)
			for range 6 {
				c.add("new", "", 8*gi, 0)
			}
		}, 6, 6, "NoRoom", ""},
		"Pending pods need more nodes, at the size of their like": {func(c *cluster) {
			c.onEach("web", gi, 9*gi)
			c.add("web", "", gi, 0)
			c.add("web", "", gi, 0)
		}, 8, 8, "NoRoom", "2 new nodes"},
		"a Pending pod that fits no node": {
			func(c *cluster) { c.add("huge", "", 64*gi, 0) }, 1, 1, "NoRoom", "no node like the cluster's would do: default/huge-0",
		},
		"a placed pod makes its workload whole, so that the others may move": {func(c *cluster) {
			c.onEach("web", gi, 800*mi)
			c.add("web", "", gi, 0)
		}, 2, 2, "PodRules", ""},
		"new nodes have the daemons too, and come in any number": {func(c *cluster) {
			c.onEach("agent", 6*gi, 5*gi, f.Owner("DaemonSet", "agent"))
			for range 20 {
				c.add("new", "", 8*gi, 0)
			}
		}, 20, 20, "NoRoom", "14 new nodes"},
		"resizing makes room for Pending pods": {func(c *cluster) {
			c.onEach("web", 12*gi, 2*gi)
			c.add("web", "", 12*gi, 0)
		}, 7, 2, "NoRoom", ""},
		"a pod that waits for a better node is counted": {func(c *cluster) {
			c.loneOnEach(12*gi, 10*gi)
			c.add("new", "", 12*gi, 0, f.Note("wait", "2h"), f.Prefers(1, "pool", "none"))
		}, 7, 7, "NoRoom", "includes 1 new node"},
		"a gated pod": {func(c *cluster) {
			c.add("gated", "", gi, 0, func(pod *v1.Pod) { pod.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "queue"}} })
		}, 1, 1, "NoRoom", "cannot be checked: default/gated-0"},
		"nodes over the line take no pods": {func(c *cluster) {
			c.loneOnEach(gi, 7*gi)
			c.loneOnEach(gi, 7*gi)
		}, 6, 6, "NoRoom", "NODE AT RISK"},
		"a pod that is over the line alone": {
			func(c *cluster) { c.add("huge", "n0", gi, 15*gi) }, 1, 1, "NoRoom", "No step would take n0 out of risk",
		},
		"a request that no node could meet": {
			func(c *cluster) { c.add("huge", "n0", 15*gi, 15*gi) }, 1, 1, "NoRoom", "Frees no node",
		},

		"a node with no figure neither goes nor takes pods": {func(c *cluster) {
			c.loneOnEach(gi, gi)
			c.edit = func(s *snapshot.Snapshot) {
				delete(s.Usage.Nodes, "n0")
				s.Usage.Nodes["n1"] = usage.Figure{MemoryBytes: gi, AtMillis: f.LongAgo.UnixMilli()}
			}
		}, 3, 3, "NotMeasured", "left as found: 2 nodes"},
		"a profile that reads no figures": {func(c *cluster) {
			c.config = configured("{usage: {source: None}}")
			c.loneOnEach(8*gi, gi)
		}, 3, 3, "NoRoom", "no saving to count on"},
		"a file with no status": {func(c *cluster) {
			c.loneOnEach(8*gi, gi, func(pod *v1.Pod) { pod.Status = v1.PodStatus{} })
			c.add("new", "", 8*gi, 0)
			c.edit = func(s *snapshot.Snapshot) { s.Usage = nil }
		}, 4, 4, "NoRoom", "all that run are taken to be"},
		"pods with no figure stay": {func(c *cluster) {
			c.loneOnEach(8*gi, gi)
			c.edit = func(s *snapshot.Snapshot) {
				maps.DeleteFunc(s.Usage.Pods, func(types.NamespacedName, usage.Figure) bool { return true })
			}
		}, 6, 6, "NotMeasured", "0 of 6 pods"},
		"no figures at all": {func(c *cluster) {
			c.loneOnEach(8*gi, gi)
			c.edit = func(s *snapshot.Snapshot) { s.Usage = nil }
		}, 3, 3, "NoRoom", "no saving to count on"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(6)
			test.build(c)
			r, text := c.report(t)
			if want := (Counts{6, test.needed, test.resized}); r.Nodes != want {
				t.Errorf("got %+v, want %+v: %s", r.Nodes, want, text)
			}
			if !slices.ContainsFunc(r.Plan.Kept, func(k Kept) bool { return k.Reason == test.reason }) {
				t.Errorf("no node is kept for %s: %+v", test.reason, r.Plan.Kept)
			}
			says(t, text, test.says)
		})
	}
}
