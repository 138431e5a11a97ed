package chaos

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "plimsoll.dev/plimsoll/test/cluster"
)

// Three more nodes have what only one pod can have at a time. On the contested node an urgent pod
// needs a squatter's memory, and not a bystander's. Each of the other two has one device, and the
// pods that want one wait for the spot node's.
const (
	contested   = "contested"
	withDevices = "devices"
)

type scarcity struct {
	contestedNode string
	preemptions   int
	handovers     int // the pod that has the device, and its claim, are named for it
}

var scarceTroubles = []trouble{
	{"an urgent pod comes or goes", (*world).toggleUrgentPod},
	{"an urgent pod comes or goes", (*world).toggleUrgentPod},
	{"a device changes hands", (*world).handOverDevice},
}

func (w *world) createScarcity() {
	w.Apply("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}")
	w.contestedNode = w.addNode(contested, "on-demand")
	w.Metrics.SetAppMemory("squatter", "60Gi")
	w.Metrics.SetAppMemory("bystander", "5Gi")
	w.Create(Pod("squatter", On(w.contestedNode)), Pod("bystander", On(w.contestedNode)))

	w.Apply("{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: any}, spec: {}}")
	for _, pool := range []string{"spot", "on-demand"} {
		w.Apply(fmt.Sprintf(`{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: %[1]s},
  spec: {driver: example.com, nodeName: %[1]s, pool: {name: %[1]s, resourceSliceCount: 1}, devices: [{name: only}]}}`, w.addNode(withDevices, pool)))
	}
	w.askForDevice()
}

func (w *world) toggleUrgentPod() {
	if w.Pod("urgent") == nil {
		w.Create(Pod("urgent", OnlyOn(half, contested), Priority("high"), Requests("100m", "50Gi")))
		return
	}
	w.deletePodAtOnce("urgent")
	// With no figures the line refuses nothing, and the squatter stays.
	if w.Pod("squatter") == nil {
		w.preemptions++
		w.Create(Pod("squatter", On(w.contestedNode)))
	}
}

func (w *world) deviceUser() string { return fmt.Sprint("device-", w.handovers) }

func (w *world) askForDevice() {
	name := w.deviceUser()
	w.Apply("{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: " + name + "}, spec: {devices: {requests: [{name: one, exactly: {deviceClassName: any}}]}}}")
	w.Create(Pod(name, OnlyOn(half, withDevices), PreferNodes(1, CapacityType, "spot"), Rule("wait", "forever"), func(p *v1.PodTemplateSpec) {
		p.Spec.ResourceClaims = []v1.PodResourceClaim{{Name: "device", ResourceClaimName: &name}}
	}))
}

func (w *world) handOverDevice() {
	holder := w.deviceUser()
	w.handovers++
	w.askForDevice()
	w.await("a pod to wait for the device", func() bool {
		pod := w.Pod(w.deviceUser())
		return pod != nil && IsUnschedulable(pod)
	})
	w.deletePodAtOnce(holder)
	w.Patch("resourceclaim", holder, "metadata: {finalizers: null}") // the controller that would release it does not run here
	w.Delete("resourceclaim", holder)
}

func (w *world) deletePodAtOnce(name string) {
	w.Must(w.Client.CoreV1().Pods(w.Namespace).Delete(w.Context(), name, *metav1.NewDeleteOptions(0)))
	w.await(name+" to go", func() bool { return w.Pod(name) == nil })
}

// scarcityWrong names what may never happen on these nodes.
func (w *world) scarcityWrong() string {
	if pod := w.Pod(w.deviceUser()); pod != nil {
		if node := w.Node(pod.Spec.NodeName); node != nil && isOnDemand(node) {
			return pod.Name + " gave up its wait for a device that was in use"
		}
	}
	if pod := w.Pod("bystander"); w.Pod("urgent") != nil && (pod == nil || pod.DeletionTimestamp != nil) {
		return "the bystander was preempted, and it was in nobody's way"
	}
	return ""
}

func (w *world) scarcityAmiss() string {
	if pod := w.Pod("urgent"); pod != nil && !IsRunning(pod) {
		return "the urgent pod has not made room for itself: " + WhyPending(pod)
	}
	if pod := w.Pod(w.deviceUser()); pod == nil || !IsRunning(pod) {
		return w.deviceUser() + " has not taken the free device"
	}
	return ""
}
