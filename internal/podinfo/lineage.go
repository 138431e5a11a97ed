package podinfo

import (
	"regexp"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Kubernetes makes names from small alphabets, which no word fits: they have no vowels.
// So "web-api-x2x4q" is not taken for a pod of the Deployment "web".
var (
	generatedName = regexp.MustCompile(`^(.+)-[bcdfghjklmnpqrstvwxz2456789]{5}$`)
	ordinalName   = regexp.MustCompile(`^(.+)-(?:0|[1-9][0-9]{0,3})$`)
	// A template's hash is a 32-bit number, with a character in place of each digit. One in 400 is shorter than this.
	hashedName = regexp.MustCompile(`^(.+)-[4-9bcdf]{8,10}$`)
	cronName   = regexp.MustCompile(`^(.+)-[0-9]{8}$`)
)

// Lineage tells which family a pod was of, when nothing is left of it but its name.
type Lineage struct {
	controllers map[Family]Family // the family of each that is known, by its own namespace, kind and name
	families    map[Family]bool
}

// NewLineage takes what the cluster has now. A Deployment keeps its last few ReplicaSets.
func NewLineage(pods []*v1.Pod, sets []*appsv1.ReplicaSet) *Lineage {
	l := &Lineage{map[Family]Family{}, map[Family]bool{}}
	add := func(pod *v1.Pod) {
		if family := FamilyOf(pod); family.Kind != "" {
			l.controllers[Family{pod.Namespace, family.Kind, metav1.GetControllerOfNoCopy(pod).Name}], l.families[family] = family, true
		}
	}
	for _, set := range sets {
		owner := metav1.OwnerReference{Kind: "ReplicaSet", Name: set.Name, Controller: new(true)}
		add(&v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Labels: set.Labels, OwnerReferences: []metav1.OwnerReference{owner}}})
	}
	for _, pod := range pods {
		add(pod)
	}
	return l
}

// FamilyOf goes by a pod's controller, whatever group the pod is in. It is zero for a pod that has none.
func FamilyOf(pod *v1.Pod) Family { return WorkloadOf(pod, &noRules).Family }

// OfController returns the family of a controller, which may be gone. It is zero if that is not known.
func (l *Lineage) OfController(namespace, kind, name string) Family {
	if family, known := l.controllers[Family{namespace, kind, name}]; known {
		return family
	}
	var parts []string
	switch kind {
	case "ReplicaSet":
		parts = hashedName.FindStringSubmatch(name)
	case "Job":
		parts = cronName.FindStringSubmatch(name)
	}
	if parts == nil {
		return Family{}
	}
	// A controller that has the family's own name is a lone one: it has no revisions and no runs.
	family := Family{namespace, kind, parts[1]}
	if _, lone := l.controllers[family]; lone || !l.families[family] {
		return Family{}
	}
	return family
}

// OfName returns the one family that could have given a pod this name. It is zero if there is none, or more.
func (l *Lineage) OfName(namespace, name string) (found Family) {
	if len(name) >= validation.DNS1123LabelMaxLength { // the controller's name may have been cut short
		return Family{}
	}
	candidates := 0
	try := func(kind, controller string) {
		if family := l.OfController(namespace, kind, controller); family.Kind != "" {
			found, candidates = family, candidates+1
		}
	}
	if parts := ordinalName.FindStringSubmatch(name); parts != nil {
		try("StatefulSet", parts[1])
	}
	if parts := generatedName.FindStringSubmatch(name); parts != nil {
		for _, kind := range []string{"ReplicaSet", "DaemonSet", "Job", "ReplicationController"} {
			try(kind, parts[1])
		}
	}
	if candidates != 1 {
		return Family{}
	}
	return found
}
