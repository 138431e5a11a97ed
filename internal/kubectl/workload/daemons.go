package workload

import (
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"
)

// Pods makes all the replicas. A DaemonSet has one for each node that it is meant for.
func (p *Plan) Pods(nodes []*v1.Node, now time.Time) (pods []*v1.Pod) {
	if p.Kind != DaemonSet {
		for replica := range p.Replicas {
			pods = append(pods, p.Pod(replica, now))
		}
		return pods
	}
	for _, node := range nodes {
		pod := p.Pod(len(pods), now)
		daemonutil.AddOrUpdateDaemonPodTolerations(&pod.Spec)
		wanted, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
		if wanted && BarringTaint(pod, node) == "" {
			pod.Spec.Affinity = daemonutil.ReplaceDaemonSetPodNodeNameNodeAffinity(pod.Spec.Affinity, node.Name)
			pods = append(pods, pod)
		}
	}
	return pods
}
