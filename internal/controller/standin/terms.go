package standin

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// A term holds for a node that meets all its requirements. Unlike upstream's, an empty one always holds.
type term []v1.NodeSelectorRequirement

// A selector holds for a node that meets any of its terms.
type selector []term

// maxTerms bounds a product of selectors. Dropping the rest only narrows the choice of node.
const maxTerms = 128

func anyNode() selector { return selector{nil} }

func requirement(key string, operator v1.NodeSelectorOperator, values ...string) v1.NodeSelectorRequirement {
	return v1.NodeSelectorRequirement{Key: key, Operator: operator, Values: values}
}

func (s selector) and(other selector) selector {
	var product selector
	for _, a := range s {
		for _, b := range other {
			if len(product) == maxTerms {
				return product
			}
			product = append(product, slices.Concat(a, b))
		}
	}
	return product
}

// nodeSelector is nil if every node will do.
func (s selector) nodeSelector() *v1.NodeSelector {
	converted := &v1.NodeSelector{}
	for _, requirements := range s {
		if len(requirements) == 0 {
			return nil
		}
		converted.NodeSelectorTerms = append(converted.NodeSelectorTerms, v1.NodeSelectorTerm{MatchExpressions: requirements})
	}
	return converted
}

// forNewNode keeps the terms that a node whose name is not yet known could meet.
func forNewNode(terms []v1.NodeSelectorTerm) selector {
	var kept selector
	for _, written := range terms {
		onName := slices.Clone(written.MatchFields)
		var onLabels term
		for _, r := range written.MatchExpressions {
			if r.Key == v1.LabelHostname {
				onName = append(onName, r)
			} else {
				onLabels = append(onLabels, r)
			}
		}
		pinned := slices.ContainsFunc(onName, func(r v1.NodeSelectorRequirement) bool {
			return r.Operator != v1.NodeSelectorOpNotIn && r.Operator != v1.NodeSelectorOpExists
		})
		if !pinned && len(onName)+len(onLabels) > 0 {
			kept = append(kept, onLabels)
		}
	}
	return kept
}

// requiring is forNewNode for one requirement on a label that a user chose.
func requiring(key string, operator v1.NodeSelectorOperator, values ...string) selector {
	return forNewNode([]v1.NodeSelectorTerm{{MatchExpressions: term{requirement(key, operator, values...)}}})
}

// ownSelector is what the pod's node selector and required node affinity ask of a new node.
func ownSelector(pod *v1.Pod) selector {
	required := anyNode()
	for _, key := range slices.Sorted(maps.Keys(pod.Spec.NodeSelector)) {
		required = required.and(requiring(key, v1.NodeSelectorOpIn, pod.Spec.NodeSelector[key]))
	}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		if written := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; written != nil {
			required = required.and(forNewNode(written.NodeSelectorTerms))
		}
	}
	return required
}

// volumeSelector is what a pod's volumes ask of a new node.
func volumeSelector(volumes []*v1.PersistentVolume) selector {
	required := anyNode()
	for _, volume := range volumes {
		if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
			required = required.and(forNewNode(affinity.Required.NodeSelectorTerms))
		}
	}
	return required
}

func requiredPodTerms(pod *v1.Pod) (near, away []v1.PodAffinityTerm) {
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAffinity != nil {
		near = affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		away = affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return near, away
}

// domainSelector stands for the pod's hard rules about other pods, which a pod in another namespace
// cannot copy: the new node must be in a domain where stock rules allow the pod now.
// A label that chooses the pool is left out, since the allowed nodes may all be in other pools.
func domainSelector(need *Need, pool selector) selector {
	keys := sets.New[string]()
	near, away := requiredPodTerms(need.Pod)
	for _, rule := range slices.Concat(near, away) {
		keys.Insert(rule.TopologyKey)
	}
	for _, rule := range need.Pod.Spec.TopologySpreadConstraints {
		if rule.WhenUnsatisfiable == v1.DoNotSchedule {
			keys.Insert(rule.TopologyKey)
		}
	}
	keys.Delete(v1.LabelHostname)
	for _, r := range slices.Concat(pool...) {
		keys.Delete(r.Key)
	}
	var required term
	for _, key := range sets.List(keys) {
		domains := sets.New[string]()
		for _, node := range need.Allowed() {
			if domain, ok := node.Labels[key]; ok {
				domains.Insert(domain)
			}
		}
		if domains.Len() > 0 {
			required = append(required, requirement(key, v1.NodeSelectorOpIn, sets.List(domains)...))
		}
	}
	return selector{required}
}

// cannotBeAskedFor says whether the pod needs something that a stand-in cannot ask a new node for:
// a claimed device, or another pod on the same node.
func cannotBeAskedFor(pod *v1.Pod) bool {
	near, _ := requiredPodTerms(pod)
	return len(pod.Spec.ResourceClaims) > 0 ||
		slices.ContainsFunc(near, func(rule v1.PodAffinityTerm) bool { return rule.TopologyKey == v1.LabelHostname })
}
