package podinfo

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/cshim"
)

// LikeKey names a set of like pods. It is a hash, so that history takes the same room whatever users
// write. Keys are stored: a change to how they are made loses what is remembered.
type LikeKey struct {
	Namespace [4]byte
	Set       [8]byte
}

// Likeness says what makes pods alike.
type Likeness uint8

// The kinds of like pods. Their numbers are stored.
const (
	NoneAlike Likeness = iota
	SameRevision
	OtherRevisions
	SameNodeSize
	SameController
	SameGroup
	LookAlikes
)

// Like is a set of pods that another may learn from.
type Like struct {
	Key LikeKey
	By  Likeness
}

var lookAlikeLabels = []string{"app", "component", "app.kubernetes.io/name", "app.kubernetes.io/component"}

// Likes are the records that a pod adds to and learns from.
type Likes struct {
	Like, Fallback Like
	// Workload has the history of its containers, in all revisions. It is usually the same record as one of the other two.
	Workload Like
}

// LikesOf takes a nil node for a pod that has none yet.
func LikesOf(pod *v1.Pod, rules *cshim.Rules, node *v1.Node) Likes {
	like, fallback := likeAndFallback(pod, rules, node)
	likes := Likes{like, fallback, cmp.Or(like, fallback)}
	if fallback.By == OtherRevisions {
		likes.Workload = fallback
	} else if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		// A CronJob's runs, and a Deployment's pods in a group, are no longer alike once their image changes.
		if _, name := TopOwner(pod, owner); name != owner.Name || owner.Kind == "StatefulSet" {
			likes.Workload = Like{keyOf(pod.Namespace, OtherRevisions, []string{owner.Kind, name}), OtherRevisions}
		}
	}
	return likes
}

func likeAndFallback(pod *v1.Pod, rules *cshim.Rules, node *v1.Node) (like, fallback Like) {
	of := func(by Likeness, parts ...string) Like { return Like{keyOf(pod.Namespace, by, parts), by} }
	workload := WorkloadOf(pod, rules)
	switch workload.Kind {
	case "ReplicaSet", "StatefulSet":
		owner := metav1.GetControllerOfNoCopy(pod)
		return of(SameRevision, owner.Kind, owner.Name, pod.Labels[appsv1.ControllerRevisionHashLabelKey]), of(OtherRevisions, owner.Kind, workload.Name)
	case "DaemonSet":
		if node == nil {
			return Like{}, Like{}
		}
		return of(SameNodeSize, workload.Name, sizeOf(node)), Like{}
	}
	shape := shapeOf(AsWritten(pod)) // or a resize would part a pod from its history
	looks := []string{shape, ControllerKind(pod)}
	for _, label := range lookAlikeLabels {
		looks = append(looks, pod.Labels[label])
	}
	switch fallback = of(LookAlikes, looks...); {
	case rules.Group() != "":
		like = of(SameGroup, workload.Name, shape)
	case workload.Exists():
		like = of(SameController, workload.Kind, workload.Name, shape)
	}
	return like, fallback
}

func keyOf(namespace string, by Likeness, parts []string) LikeKey {
	text := appendParts(append(make([]byte, 0, 256), byte(by)), namespace)
	ofNamespace, ofSet := sha256.Sum256([]byte(namespace)), sha256.Sum256(appendParts(text, parts...))
	return LikeKey{[4]byte(ofNamespace[:]), [8]byte(ofSet[:])}
}

// appendParts writes each part's length before it, so that no two lists give the same text.
func appendParts(text []byte, parts ...string) []byte {
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	return text
}

// sizeOf is in whole gibibytes, since machines of one type report slightly different capacities.
func sizeOf(node *v1.Node) string {
	capacity := Listed(node.Status.Capacity)
	return strconv.FormatInt(capacity[cshim.CPU], 10) + "/" + strconv.FormatInt(capacity[cshim.Memory]>>30, 10)
}

// shapeOf spells out a pod's images, requests and limits.
func shapeOf(pod *v1.Pod) string {
	var text []byte
	addResources := func(resources *v1.ResourceRequirements) {
		for _, list := range []v1.ResourceList{resources.Requests, resources.Limits} {
			for _, name := range slices.Sorted(maps.Keys(list)) {
				quantity := list[name] // by its value, since one amount has many spellings
				text = appendParts(text, string(name), strconv.FormatFloat(quantity.AsApproximateFloat64(), 'g', 9, 64))
			}
			text = appendParts(text, "")
		}
	}
	for _, containers := range [][]v1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			text = appendParts(text, containers[i].Image)
			addResources(&containers[i].Resources)
		}
	}
	if pod.Spec.Resources != nil {
		addResources(pod.Spec.Resources)
	}
	return string(text)
}
