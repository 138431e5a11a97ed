package move_test

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	. "plimsoll.dev/plimsoll/test/fixture"
)

// rollsWithSurge makes a ReplicaSet look as a Deployment with a maxSurge of 1 leaves it.
func rollsWithSurge(set *appsv1.ReplicaSet) {
	set.OwnerReferences = []metav1.OwnerReference{{Kind: "Deployment", Name: set.Spec.Selector.MatchLabels["app"], Controller: new(true)}}
	set.Spec.Selector.MatchLabels[appsv1.DefaultDeploymentUniqueLabelKey] = "1"
	set.Annotations = map[string]string{
		"deployment.kubernetes.io/desired-replicas": fmt.Sprint(*set.Spec.Replicas), "deployment.kubernetes.io/max-replicas": fmt.Sprint(*set.Spec.Replicas + 1),
	}
}

func budget(app string, spec policyv1.PodDisruptionBudgetSpec, healthy, desired int32) *policyv1.PodDisruptionBudget {
	spec.Selector = Selects(app)
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: app}, Spec: spec,
		Status: policyv1.PodDisruptionBudgetStatus{ExpectedPods: healthy, CurrentHealthy: healthy, DesiredHealthy: desired, DisruptionsAllowed: max(healthy-desired, 0)},
	}
}

// volume returns a bound claim and its volume, which lies in one zone unless that is empty.
func volume(name, zone string, mode v1.PersistentVolumeAccessMode) []runtime.Object {
	modes := []v1.PersistentVolumeAccessMode{mode}
	bound := &v1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1.PersistentVolumeSpec{AccessModes: modes}}
	if zone != "" {
		bound.Spec.NodeAffinity = &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{
			{MatchExpressions: []v1.NodeSelectorRequirement{{Key: Zone, Operator: v1.NodeSelectorOpIn, Values: []string{zone}}}},
		}}}
	}
	return []runtime.Object{bound, &v1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Annotations: map[string]string{"pv.kubernetes.io/bind-completed": "yes"}},
		Spec:       v1.PersistentVolumeClaimSpec{VolumeName: name, AccessModes: modes}, Status: v1.PersistentVolumeClaimStatus{Phase: v1.ClaimBound},
	}}
}

func claims(name string) Change {
	return mounts(v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: name}})
}

func needs(app, topologyKey string) Change {
	return func(pod *v1.Pod) {
		pod.Spec.Affinity = &v1.Affinity{PodAffinity: &v1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{Beside(app, topologyKey)}}}
	}
}
