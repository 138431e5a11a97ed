package workload

import (
	"fmt"
	"maps"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
	"plimsoll.dev/plimsoll/internal/kubectl/snapshot"
)

// revision stands for the hash that a controller would compute. No real hash has a vowel.
const revision = "planned"

// Pod makes a replica, counted from 0, as its controller and the API server would.
func (p *Plan) Pod(replica int, now time.Time) *v1.Pod {
	pod := &v1.Pod{Spec: *p.template.Spec.DeepCopy(), Status: v1.PodStatus{Phase: v1.PodPending}, ObjectMeta: metav1.ObjectMeta{
		Namespace: p.Namespace, Name: fmt.Sprintf("%s-%s-%s-%d", p.Name, p.Kind, revision, replica), CreationTimestamp: metav1.NewTime(now),
		Labels: labels.Merge(p.template.Labels, p.revisionLabels()), Annotations: maps.Clone(p.template.Annotations),
	}}
	switch p.Kind {
	case Pod:
		pod.Name = p.Name
	case StatefulSet:
		p.number(pod, p.firstOrdinal+replica)
	}
	if owner := p.owner(); owner != nil {
		pod.OwnerReferences = []metav1.OwnerReference{*owner}
	}
	pod.UID = types.UID(revision + "/" + pod.Namespace + "/" + pod.Name)
	admit(pod)
	return snapshot.Reduce(pod).(*v1.Pod)
}

func (p *Plan) revisionLabels() labels.Set {
	switch p.Kind {
	case Deployment:
		return labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: revision}
	case Rollout:
		return labels.Set{"rollouts-pod-template-hash": revision}
	case StatefulSet, DaemonSet:
		return labels.Set{appsv1.ControllerRevisionHashLabelKey: revision}
	case "job", "cronjob":
		return labels.Set{batchv1.JobNameLabel: p.Name, "job-name": p.Name}
	}
	return nil
}

func (p *Plan) number(pod *v1.Pod, ordinal int) {
	pod.Name = fmt.Sprintf("%s-%d", p.Name, ordinal)
	pod.Labels[appsv1.StatefulSetPodNameLabel], pod.Labels[appsv1.PodIndexLabel] = pod.Name, strconv.Itoa(ordinal)
	for _, claim := range p.claims {
		source := &v1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name + "-" + pod.Name}
		pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{Name: claim.Name, VolumeSource: v1.VolumeSource{PersistentVolumeClaim: source}})
	}
}

func (p *Plan) owner() *metav1.OwnerReference {
	owner, builtIn := map[string]metav1.OwnerReference{
		Deployment:              {APIVersion: "apps/v1", Kind: "ReplicaSet"},
		Rollout:                 {APIVersion: "apps/v1", Kind: "ReplicaSet"},
		"replicaset":            {APIVersion: "apps/v1", Kind: "ReplicaSet"},
		StatefulSet:             {APIVersion: "apps/v1", Kind: "StatefulSet"},
		DaemonSet:               {APIVersion: "apps/v1", Kind: "DaemonSet"},
		"job":                   {APIVersion: "batch/v1", Kind: "Job"},
		"cronjob":               {APIVersion: "batch/v1", Kind: "Job"},
		"replicationcontroller": {APIVersion: "v1", Kind: "ReplicationController"},
	}[p.Kind]
	if p.Kind == Pod {
		return nil
	}
	if !builtIn {
		owner.Kind = p.Kind
	}
	owner.Name, owner.UID, owner.Controller = p.Name, types.UID(revision+"/"+p.Namespace+"/"+p.String()), new(true)
	if p.Kind == Deployment || p.Kind == Rollout {
		owner.Name += "-" + revision
	}
	return &owner
}

// Controller returns the object from which the stock scheduler takes its default spread, or nil.
func (p *Plan) Controller() manifest.Object {
	owner := p.owner()
	if owner == nil {
		return nil
	}
	selector := p.selector.DeepCopy()
	if selector == nil {
		selector = &metav1.LabelSelector{MatchLabels: p.template.Labels}
	}
	if p.Kind == Deployment || p.Kind == Rollout {
		selector.MatchLabels = labels.Merge(selector.MatchLabels, p.revisionLabels())
	}
	controller := controllerWith(p.Namespace, owner, selector)
	if set, ok := controller.(*appsv1.StatefulSet); ok {
		set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: int32(p.firstOrdinal)}
	}
	return controller
}

// InferController is Controller for a pod whose own could not be read. The pod must have one.
func InferController(pod *v1.Pod) manifest.Object {
	shared := LastingLabels(pod)
	if hash, revised := pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]; revised {
		shared[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	}
	return controllerWith(pod.Namespace, metav1.GetControllerOfNoCopy(pod), &metav1.LabelSelector{MatchLabels: shared})
}

func controllerWith(namespace string, owner *metav1.OwnerReference, selector *metav1.LabelSelector) manifest.Object {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: owner.Name, UID: owner.UID}
	switch owner.Kind {
	case "ReplicaSet":
		return &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Selector: selector}}
	case "StatefulSet":
		return &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Selector: selector}}
	case "ReplicationController":
		return &v1.ReplicationController{ObjectMeta: meta, Spec: v1.ReplicationControllerSpec{Selector: selector.MatchLabels}}
	}
	return nil
}
