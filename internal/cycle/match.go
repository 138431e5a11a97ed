package cycle

import (
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// key spells out the parts of a pod that a column depends on, each with its length so that no two spell the same.
type key struct{ strings.Builder }

func (k *key) add(parts ...string) {
	for _, part := range parts {
		k.WriteString(strconv.Itoa(len(part)))
		k.WriteByte(':')
		k.WriteString(part)
	}
}

func (k *key) addMessage(message interface{ Marshal() ([]byte, error) }) {
	encoded, _ := message.Marshal() // generated code, which fails on no value
	k.add(string(encoded))
}

func (c *Cycle) nodesMatching(term *v1.NodeSelectorTerm) []int32 {
	var k key
	k.addMessage(term)
	return c.env.Nodes.Column(nodecache.ColumnKey{Kind: "term", Detail: k.String()}, func() func(*v1.Node) int32 {
		holds := podinfo.Selects(&v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{*term}})
		return func(node *v1.Node) int32 { return int32(cshim.FlagOf(holds(node))) }
	})
}

func (c *Cycle) softTaints() []int32 {
	pod := c.Pod
	var k key
	for i, toleration := range pod.Spec.Tolerations {
		if toleration.Effect == "" || toleration.Effect == v1.TaintEffectPreferNoSchedule {
			k.addMessage(&pod.Spec.Tolerations[i])
		}
	}
	return c.env.Nodes.Column(nodecache.ColumnKey{Kind: "soft taints", Detail: k.String()}, func() func(*v1.Node) int32 {
		return func(node *v1.Node) int32 {
			_, soft := podinfo.Untolerated(pod.Spec.Tolerations, node)
			return soft
		}
	})
}

// reach describes the nodes that a pod's hard rules about labels and taints allow.
type reach struct {
	byAffinity, byTaints bool
	labels               []string // that a node must have
}

func (r reach) key(pod *v1.Pod) nodecache.ColumnKey {
	var k key
	k.add(r.labels...)
	if r.byAffinity {
		k.WriteByte('a')
		k.add(labels.Set(pod.Spec.NodeSelector).String())
		if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
			if required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
				k.addMessage(required)
			}
		}
	}
	if r.byTaints {
		k.WriteByte('t')
		for i := range pod.Spec.Tolerations {
			k.addMessage(&pod.Spec.Tolerations[i])
		}
	}
	return nodecache.ColumnKey{Kind: "reach", Detail: k.String()}
}

func (c *Cycle) nodesWithin(r reach) []int32 {
	pod := c.Pod
	return c.env.Nodes.Column(r.key(pod), func() func(*v1.Node) int32 {
		required := nodeaffinity.GetRequiredNodeAffinity(pod)
		return func(node *v1.Node) int32 {
			barring, _ := podinfo.Untolerated(pod.Spec.Tolerations, node)
			within := !r.byTaints || barring == 0
			for _, label := range r.labels {
				_, has := node.Labels[label]
				within = within && has
			}
			if within && r.byAffinity {
				within, _ = required.Match(node)
			}
			return int32(cshim.FlagOf(within))
		}
	})
}
