package snapshot

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"plimsoll.dev/plimsoll/internal/controller/move"
	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Reduce copies the fields that scheduling reads, or returns nil for a kind that it does not read.
// It lists what to keep, not what to drop, so a field that Kubernetes adds later cannot leak.
func Reduce(object manifest.Object) manifest.Object {
	meta := reduceMeta(object)
	switch o := object.(type) {
	case *v1.Pod:
		return reducePod(meta, o)
	case *v1.Node:
		return reduceNode(meta, o)
	case *v1.Event:
		return reduceEvent(o)
	case *v1.Namespace:
		return &v1.Namespace{ObjectMeta: meta}
	case *v1.Service:
		return &v1.Service{ObjectMeta: meta, Spec: v1.ServiceSpec{Selector: o.Spec.Selector}}
	}
	return reduceWorkload(meta, object)
}

func reduceWorkload(meta metav1.ObjectMeta, object manifest.Object) manifest.Object {
	switch o := object.(type) {
	case *v1.ReplicationController:
		kept := &v1.ReplicationController{ObjectMeta: meta, Spec: v1.ReplicationControllerSpec{Selector: o.Spec.Selector, Replicas: o.Spec.Replicas},
			Status: v1.ReplicationControllerStatus{AvailableReplicas: o.Status.AvailableReplicas}}
		if o.Spec.Template != nil {
			kept.Spec.Template = new(reduceTemplate(o.Spec.Template))
		}
		return kept
	case *appsv1.ReplicaSet:
		return reduceReplicaSet(meta, o)
	case *appsv1.StatefulSet:
		return &appsv1.StatefulSet{
			ObjectMeta: meta, Status: appsv1.StatefulSetStatus{AvailableReplicas: o.Status.AvailableReplicas, UpdateRevision: o.Status.UpdateRevision},
			Spec: appsv1.StatefulSetSpec{Selector: o.Spec.Selector, Ordinals: o.Spec.Ordinals, Replicas: o.Spec.Replicas, Template: reduceTemplate(&o.Spec.Template)},
		}
	case *policyv1.PodDisruptionBudget:
		kept := &policyv1.PodDisruptionBudget{ObjectMeta: meta, Status: o.Status, Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: o.Spec.Selector, MinAvailable: o.Spec.MinAvailable, MaxUnavailable: o.Spec.MaxUnavailable,
			UnhealthyPodEvictionPolicy: o.Spec.UnhealthyPodEvictionPolicy,
		}}
		kept.Status.Conditions = nil
		for _, c := range o.Status.Conditions {
			kept.Status.Conditions = append(kept.Status.Conditions, metav1.Condition{Type: c.Type, Status: c.Status, Reason: c.Reason})
		}
		return kept
	}
	return reduceStorage(meta, object)
}

func reduceReplicaSet(meta metav1.ObjectMeta, set *appsv1.ReplicaSet) *appsv1.ReplicaSet {
	kept := &appsv1.ReplicaSet{
		ObjectMeta: meta,
		Spec: appsv1.ReplicaSetSpec{
			Selector: set.Spec.Selector, Replicas: set.Spec.Replicas, MinReadySeconds: set.Spec.MinReadySeconds, Template: reduceTemplate(&set.Spec.Template),
		},
		Status: appsv1.ReplicaSetStatus{
			Replicas: set.Status.Replicas, ReadyReplicas: set.Status.ReadyReplicas, AvailableReplicas: set.Status.AvailableReplicas,
			ObservedGeneration: set.Status.ObservedGeneration,
		},
	}
	for _, c := range set.Status.Conditions { // a message may quote an admission webhook
		kept.Status.Conditions = append(kept.Status.Conditions, appsv1.ReplicaSetCondition{Type: c.Type, Status: c.Status, Reason: c.Reason, LastTransitionTime: c.LastTransitionTime})
	}
	return kept
}

func reduceStorage(meta metav1.ObjectMeta, object manifest.Object) manifest.Object {
	switch o := object.(type) {
	case *v1.PersistentVolume:
		return reduceVolume(meta, o)
	case *v1.PersistentVolumeClaim:
		return &v1.PersistentVolumeClaim{ObjectMeta: meta, Status: v1.PersistentVolumeClaimStatus{Phase: o.Status.Phase}, Spec: v1.PersistentVolumeClaimSpec{
			AccessModes: o.Spec.AccessModes, Selector: o.Spec.Selector, Resources: o.Spec.Resources, VolumeName: o.Spec.VolumeName,
			StorageClassName: o.Spec.StorageClassName, VolumeMode: o.Spec.VolumeMode, VolumeAttributesClassName: o.Spec.VolumeAttributesClassName,
		}}
	case *storagev1.StorageClass:
		return &storagev1.StorageClass{ObjectMeta: meta, Provisioner: o.Provisioner, VolumeBindingMode: o.VolumeBindingMode, AllowedTopologies: o.AllowedTopologies}
	case *storagev1.CSINode:
		return &storagev1.CSINode{ObjectMeta: meta, Spec: storagev1.CSINodeSpec{Drivers: o.Spec.Drivers}}
	case *storagev1.CSIDriver:
		return &storagev1.CSIDriver{ObjectMeta: meta, Spec: storagev1.CSIDriverSpec{
			AttachRequired: o.Spec.AttachRequired, StorageCapacity: o.Spec.StorageCapacity, PreventPodSchedulingIfMissing: o.Spec.PreventPodSchedulingIfMissing,
		}}
	case *storagev1.CSIStorageCapacity:
		return &storagev1.CSIStorageCapacity{
			ObjectMeta: meta, NodeTopology: o.NodeTopology, StorageClassName: o.StorageClassName, Capacity: o.Capacity, MaximumVolumeSize: o.MaximumVolumeSize,
		}
	case *storagev1.VolumeAttachment:
		return &storagev1.VolumeAttachment{ObjectMeta: meta, Spec: storagev1.VolumeAttachmentSpec{
			Attacher: o.Spec.Attacher, NodeName: o.Spec.NodeName, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: o.Spec.Source.PersistentVolumeName},
		}}
	}
	return nil
}

func reduceMeta(o metav1.Object) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{
		Namespace: o.GetNamespace(), Name: o.GetName(), UID: o.GetUID(), Labels: o.GetLabels(), OwnerReferences: o.GetOwnerReferences(),
		CreationTimestamp: o.GetCreationTimestamp(), DeletionTimestamp: o.GetDeletionTimestamp(), ResourceVersion: o.GetResourceVersion(),
		Generation: o.GetGeneration(),
	}
	for key, value := range o.GetAnnotations() {
		if bearsOnScheduling(key) {
			metav1.SetMetaDataAnnotation(&meta, key, value)
		}
	}
	return meta
}

func bearsOnScheduling(annotation string) bool {
	switch annotation {
	case v1.PodDeletionCost, v1.BetaStorageClassAnnotation, v1.MigratedPluginsAnnotationKey, volume.AnnBindCompleted, volume.AnnSelectedNode:
		return true
	case "deployment.kubernetes.io/desired-replicas", "deployment.kubernetes.io/max-replicas": // they tell whether a rollout would surge
		return true
	}
	return strings.HasPrefix(strings.ToLower(annotation), podinfo.Prefix) || strings.HasPrefix(annotation, "moves."+podinfo.Prefix) ||
		move.Reads(annotation) || annotation == podinfo.SetBackAt || annotation == podinfo.MarkAnnotation || MistypedRule(annotation) != ""
}

// MistypedRule returns the annotation that was meant by one such as plimsoll.io/split, or "".
func MistypedRule(key string) string {
	key = strings.ToLower(key)
	if !strings.Contains(key, "plim") || strings.HasPrefix(key, podinfo.Prefix) {
		return ""
	}
	if name := key[strings.LastIndexAny(key, "/.")+1:]; podinfo.IsRuleName(name) {
		return podinfo.Prefix + name
	}
	return ""
}

func reduceNode(meta metav1.ObjectMeta, node *v1.Node) *v1.Node {
	kept := &v1.Node{
		ObjectMeta: meta,
		Spec:       v1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints},
		Status: v1.NodeStatus{
			Capacity: node.Status.Capacity, Allocatable: node.Status.Allocatable, Addresses: node.Status.Addresses,
			Images: node.Status.Images, DeclaredFeatures: node.Status.DeclaredFeatures,
		},
	}
	if kept.Status.Allocatable == nil { // the server's default, for a node written by hand
		kept.Status.Allocatable = node.Status.Capacity
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == v1.NodeReady {
			kept.Status.Conditions = []v1.NodeCondition{{Type: condition.Type, Status: condition.Status}}
		}
	}
	return kept
}

func reduceVolume(meta metav1.ObjectMeta, pv *v1.PersistentVolume) *v1.PersistentVolume {
	kept := &v1.PersistentVolume{ObjectMeta: meta, Status: v1.PersistentVolumeStatus{Phase: pv.Status.Phase}, Spec: v1.PersistentVolumeSpec{
		Capacity: pv.Spec.Capacity, AccessModes: pv.Spec.AccessModes, ClaimRef: pv.Spec.ClaimRef, NodeAffinity: pv.Spec.NodeAffinity,
		StorageClassName: pv.Spec.StorageClassName, VolumeMode: pv.Spec.VolumeMode, VolumeAttributesClassName: pv.Spec.VolumeAttributesClassName,
	}}
	kept.Spec.Local, kept.Spec.HostPath = pv.Spec.Local, pv.Spec.HostPath
	kept.Spec.AWSElasticBlockStore, kept.Spec.GCEPersistentDisk, kept.Spec.AzureDisk = pv.Spec.AWSElasticBlockStore, pv.Spec.GCEPersistentDisk, pv.Spec.AzureDisk
	if csi := pv.Spec.CSI; csi != nil {
		kept.Spec.CSI = &v1.CSIPersistentVolumeSource{Driver: csi.Driver, VolumeHandle: csi.VolumeHandle}
	}
	return kept
}
