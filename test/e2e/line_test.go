package e2e

import (
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	. "plimsoll.dev/plimsoll/test/cluster"
)

const ceilingKey = "plimsoll.dev/memory-ceiling"

func ceilingNote(value string) NodeOption {
	return func(n *v1.Node) { n.Annotations = map[string]string{ceilingKey: value} }
}

// volume makes a bound claim on a volume that only nodes with this label can reach. The controller
// that would bind it does not run here.
func (b *bed) volume(name, source, key, value string) PodOption {
	b.t.Helper()
	b.Apply(fmt.Sprintf(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s}
spec:
  %[2]s
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  claimRef: {namespace: default, name: %[1]s}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: %[3]s, operator: In, values: [%[4]s]}]}]}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: %[1]s, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
spec: {volumeName: %[1]s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`, name, source, key, value))
	return func(p *v1.PodTemplateSpec) {
		p.Spec.Volumes = []v1.Volume{{Name: "data", VolumeSource: v1.VolumeSource{
			PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: name},
		}}}
	}
}

func (b *bed) zonalVolume(zone string) PodOption {
	b.t.Helper()
	return b.volume("zonal", "csi: {driver: disk.example.com, volumeHandle: one}", v1.LabelTopologyZone, zone)
}

func TestHonestPodsMayPassTheLineButNotTheBrim(t *testing.T) {
	b := newBed(t, node("honest"), node("leaky"))
	b.Metrics.SetNodeMemory("honest", "4Gi")
	b.Metrics.SetNodeMemory("leaky", "6Gi")
	b.start("")
	b.expectHeld(b.try("over-100", pinnedTo("honest"), Requests("1", "97Gi")), "memory")
	b.expectOn("honest", "under-100", pinnedTo("honest"), Requests("1", "95Gi"))
	b.expectHeld(b.try("over-85", pinnedTo("leaky"), Requests("1", "80Gi")), memoryLine)
	b.expectOn("leaky", "under-85", pinnedTo("leaky"), Requests("1", "78Gi"))
}

func TestSomePodsAreNeverRefused(t *testing.T) {
	b := newBed(t, node("hot", zone("a")))
	b.Metrics.SetNodeMemory("hot", "99Gi")
	local := b.volume("local", "local: {path: /mnt/data}", v1.LabelHostname, "hot")
	zonal := b.zonalVolume("a")
	urgent := b.highPriority()
	b.start("")
	b.expectHeld(b.try("zonal", zonal), memoryLine)
	b.expectHeld(b.try("pinned", pinnedTo("hot")), memoryLine)
	b.expectHeld(b.try("urgent", urgent), memoryLine)
	b.expectHeld(b.try("only-names-a-daemonset", func(p *v1.PodTemplateSpec) {
		revisionOf("agent")(p)
		p.OwnerReferences[0].Kind = "DaemonSet"
	}), memoryLine)

	b.expectOn("hot", "local", local, needs(10))
	b.expectOn("hot", "node-critical", Priority("system-node-critical"), needs(10))
	b.expectOn("hot", "cluster-critical", Priority("system-cluster-critical"), needs(10))
	b.Create(DaemonSet(Template("agent", needs(10))))
	b.awaitOn("hot", "agent")
}

func TestNodeMayHaveItsOwnLine(t *testing.T) {
	b := newBed(t, node("noted", ceilingNote(" 92.5% ")), node("labelled", NodeLabel(ceilingKey, "50")),
		node("off", ceilingNote("0")), node("garbled", ceilingNote("lots")), node("plain"))
	b.start("headroom: {memoryCeilingPercent: 70}")
	b.expectRoom("noted", 92.5)
	b.expectRoom("labelled", 50)
	b.expectRoom("garbled", 70)
	b.expectRoom("plain", 70)
	b.expectOn("off", "huge", pinnedTo("off"), needs(99))
	b.expectWarning("InvalidAnnotation", "garbled", "memory-ceiling", "lots")

	b.expectHeld(b.try("large", pinnedTo("plain"), needs(80)), "memory line of 70")
	b.Patch("node", "plain", `metadata: {annotations: {`+ceilingKey+`: "90"}}`)
	b.awaitOn("plain", "large")
}

func TestLineCanBeTurnedOff(t *testing.T) {
	for args, polls := range map[string]bool{"headroom: {memoryCeilingPercent: 0}": true, "usage: {source: None}": false} {
		t.Run(args, func(t *testing.T) {
			b := newBed(t, node("hot"))
			b.Metrics.SetNodeMemory("hot", "99Gi")
			before := b.Metrics.Polls()
			b.start(args)
			b.expectOn("hot", "job", needs(10))
			if polled := b.Metrics.Polls() > before; polled != polls {
				t.Errorf("asked for metrics: %t", polled)
			}
		})
	}
}

func TestCPULine(t *testing.T) {
	b := newBed(t, node("spinning"), node("idle"))
	b.Metrics.SetNodeCPU("spinning", "60")
	b.start("")
	b.expectOn("spinning", "off-by-default", pinnedTo("spinning"), Requests("39", "1Gi"))
	b.remove(b.Pod("off-by-default"))

	b.scheduler.Kill()
	b.start("headroom: {cpuCeilingPercent: 70}")
	b.expectOn("idle", "honest", pinnedTo("idle"), Requests("90", "1Gi"))
	b.expectHeld(b.try("over", pinnedTo("spinning"), Requests("11", "1Gi")), "CPU line of 70")
	b.awaitMetric(1, "plimsoll_held_pods", "reason=cpu_line")
	b.expectOn("spinning", "under", pinnedTo("spinning"), Requests("9", "1Gi"))
	b.Metrics.SetNodeCPU("spinning", "10")
	b.awaitOn("spinning", "over")
}

func TestPreemptionGoesByWhatVictimsUse(t *testing.T) {
	b := newBed(t, node("a"), node("daemons"))
	b.resident("hog", "a", 60)
	b.resident("idle", "a", 1, Requests("1", "30Gi"))
	b.resident("innocent", "daemons", 1, Requests("1", "50Gi"))
	b.Metrics.SetNodeMemory("daemons", "70Gi")
	urgent := b.highPriority()
	b.start("")

	b.expectHeld(b.try("hopeless", urgent, pinnedTo("daemons"), needs(40)), memoryLine)
	b.Create(Pod("urgent", urgent, pinnedTo("a"), needs(40)))
	b.awaitOn("a", "urgent")
	for app, want := range map[string]int{"hog": 0, "idle": 1, "innocent": 1} {
		if left := len(b.Pods(app)); left != want {
			t.Errorf("%d pods of %s are left, want %d", left, app, want)
		}
	}
}

func TestPreemptionMakesRoomForTheStartSizeAndNotForALeak(t *testing.T) {
	b := newBed(t, node("a"), node("home"))
	b.resident("large", "a", 50)
	b.resident("small", "a", 30)
	urgent := b.highPriority()
	b.start("usage: {warmUp: 0s}")
	b.resident("first", "home", 20, revisionOf("db"), Age(0))
	b.scheduler.AwaitSample()
	b.Metrics.SetAppMemory("first", "80Gi")
	b.scheduler.AwaitSample()

	b.Create(Pod("second", urgent, revisionOf("db"), pinnedTo("a")))
	b.awaitOn("a", "second")
	if left := len(b.Pods("large")) + len(b.Pods("small")); left != 1 {
		t.Errorf("%d of the two are left, where either makes room for 20Gi", left)
	}
}

func TestPreemptorsRoomIsKeptWhileItsVictimLeaves(t *testing.T) {
	b := newBed(t, node("a"))
	b.resident("hog", "a", 40, slowToStop)
	urgent := b.highPriority()
	b.start("")
	b.Kubelets.SetShutdownTime(time.Hour)
	b.Create(Pod("urgent", urgent, needs(70)))
	b.Eventually("a nomination", func() bool { return b.Pod("urgent").Status.NominatedNodeName == "a" })
	b.expectHeld(b.try("opportunist", needs(30)), memoryLine)

	b.Kubelets.SetShutdownTime(0)
	b.awaitOn("a", "urgent")
	b.expectHeld(b.Pod("opportunist"))
}
