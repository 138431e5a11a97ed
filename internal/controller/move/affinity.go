package move

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
)

// affinity is what the pods of one controller seek and avoid. The filters enforce a required
// anti-affinity in both directions, and none of these.
type affinity struct {
	workload      int32
	seeks, avoids []fwk.AffinityTerm
	holders       []int32 // pods
}

// harmless returns the test for a node to which a pod can move without worsening another workload's
// pod affinity. Without it, two workloads could chase each other for ever. Only the pod's own
// namespace is heard, so that no tenant can pin another's pods.
func (p *pass) harmless(pod int32) func(*v1.Node) bool {
	moving, source := p.pods[pod].pod, p.nodes[p.Pods[pod].Node]
	var namespaceLabels labels.Set
	if namespace, err := p.env.Listers.Namespaces.Get(moving.Namespace); err == nil {
		namespaceLabels = namespace.Labels
	}
	barred, kept := map[string]sets.Set[string]{}, sets.New[string]() // by topology key
	for _, a := range p.affinitiesIn(moving.Namespace) {
		if a.workload == p.Pods[pod].Workload {
			continue
		}
		for _, term := range a.avoids {
			if !term.Matches(moving, namespaceLabels) {
				continue
			}
			if domains := p.domainsOf(a.holders, term.TopologyKey); !inDomains(source, term.TopologyKey, domains) {
				barred[term.TopologyKey] = domains.Union(barred[term.TopologyKey])
			}
		}
		for _, term := range a.seeks {
			if term.Matches(moving, namespaceLabels) && inDomains(source, term.TopologyKey, p.domainsOf(a.holders, term.TopologyKey)) &&
				!inDomains(source, term.TopologyKey, p.domainsOf(p.otherReplicas(pod), term.TopologyKey)) {
				kept.Insert(term.TopologyKey)
			}
		}
	}
	return func(node *v1.Node) bool {
		for key, domains := range barred {
			if inDomains(node, key, domains) {
				return false
			}
		}
		for key := range kept {
			if value, labelled := node.Labels[key]; !labelled || value != source.Labels[key] {
				return false
			}
		}
		return true
	}
}

func inDomains(node *v1.Node, key string, domains sets.Set[string]) bool {
	value, labelled := node.Labels[key]
	return labelled && domains.Has(value)
}

func (p *pass) domainsOf(pods []int32, key string) sets.Set[string] {
	domains := sets.New[string]()
	for _, pod := range pods {
		if value, labelled := p.nodeOf(pod).Labels[key]; labelled {
			domains.Insert(value)
		}
	}
	return domains
}

func (p *pass) otherReplicas(pod int32) (others []int32) {
	if w := p.byKey[p.pods[pod].key]; w != nil {
		for _, m := range w.members {
			if m.listed != cshim.None && m.listed != pod {
				others = append(others, m.listed)
			}
		}
	}
	return others
}

func (p *pass) affinitiesIn(namespace string) []*affinity {
	if p.affinities == nil {
		p.affinities = p.readAffinities()
	}
	return p.affinities[namespace]
}

func (p *pass) readAffinities() map[string][]*affinity {
	type template struct {
		workload   int32
		controller types.UID
	}
	byNamespace, known := map[string][]*affinity{}, map[template]*affinity{}
	for i, m := range p.pods {
		if a := m.pod.Spec.Affinity; a == nil || (a.PodAffinity == nil && a.PodAntiAffinity == nil) || m.facts&cshim.PodLeaving != 0 {
			continue
		}
		key := template{p.Pods[i].Workload, controllerOf(m.pod)}
		if key.controller == "" {
			key.controller = m.pod.UID
		}
		if known[key] == nil {
			known[key] = affinityOf(m.pod, key.workload)
			byNamespace[m.pod.Namespace] = append(byNamespace[m.pod.Namespace], known[key])
		}
		known[key].holders = append(known[key].holders, int32(i))
	}
	return byNamespace
}

func affinityOf(pod *v1.Pod, workload int32) *affinity {
	info, _ := framework.NewPodInfo(pod) // the terms that cannot be read are left out
	a := &affinity{workload: workload, seeks: slices.Clone(info.RequiredAffinityTerms)}
	for _, term := range info.PreferredAffinityTerms {
		a.seeks = append(a.seeks, term.AffinityTerm)
	}
	for _, term := range info.PreferredAntiAffinityTerms {
		a.avoids = append(a.avoids, term.AffinityTerm)
	}
	return a
}
