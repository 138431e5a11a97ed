package cluster

import (
	"cmp"
	"time"

	v1 "k8s.io/api/core/v1"
)

// PodOption edits a pod template. For anything that is not here, write one in place.
type PodOption func(*v1.PodTemplateSpec)

// Requests replaces the requests. "" leaves one out.
func Requests(cpu, memory string) PodOption {
	return func(p *v1.PodTemplateSpec) { p.Spec.Containers[0].Resources.Requests = resources(cpu, memory) }
}

// Limits sets the limits. "" leaves one out.
func Limits(cpu, memory string) PodOption {
	return func(p *v1.PodTemplateSpec) { p.Spec.Containers[0].Resources.Limits = resources(cpu, memory) }
}

// Rule sets the annotation plimsoll.dev/<key>.
func Rule(key, value string) PodOption { return Annotation("plimsoll.dev/"+key, value) }

// Annotation sets any annotation.
func Annotation(key, value string) PodOption {
	return func(p *v1.PodTemplateSpec) { p.Annotations[key] = value }
}

// Label sets a label.
func Label(key, value string) PodOption { return func(p *v1.PodTemplateSpec) { p.Labels[key] = value } }

// On makes a pod that has been running on a node for an hour, and that no scheduler sees.
func On(node string) PodOption {
	return func(p *v1.PodTemplateSpec) { p.Spec.NodeName, p.Annotations[ageAnnotation] = node, "1h" }
}

// Age has the kubelet report that the pod started this long ago.
func Age(age time.Duration) PodOption { return Annotation(ageAnnotation, age.String()) }

// SlowInit adds an init container that runs until Cluster.FinishInit. Meanwhile, what the pod uses
// shows only in its node's figure.
func SlowInit(p *v1.PodTemplateSpec) {
	p.Spec.InitContainers = append(p.Spec.InitContainers, v1.Container{Name: slowInit, Image: "init:1"})
}

// MemoryVolume adds a memory emptyDir. Metrics.SetAppVolumeMemory fills it.
func MemoryVolume(p *v1.PodTemplateSpec) {
	p.Spec.Volumes = append(p.Spec.Volumes, v1.Volume{
		Name: "memory", VolumeSource: v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{Medium: v1.StorageMediumMemory}},
	})
}

// OnlyOn requires a node label.
func OnlyOn(key, value string) PodOption {
	return func(p *v1.PodTemplateSpec) { p.Spec.NodeSelector = map[string]string{key: value} }
}

// Tolerate tolerates every taint with this key.
func Tolerate(key string) PodOption {
	return func(p *v1.PodTemplateSpec) {
		p.Spec.Tolerations = append(p.Spec.Tolerations, v1.Toleration{Key: key, Operator: v1.TolerationOpExists})
	}
}

// Priority names a priority class.
func Priority(class string) PodOption {
	return func(p *v1.PodTemplateSpec) { p.Spec.PriorityClassName = class }
}

// PreferNodes adds a preferred node affinity for a label.
func PreferNodes(weight int32, key, value string) PodOption {
	return func(p *v1.PodTemplateSpec) {
		rules := ensure(&ensure(&p.Spec.Affinity).NodeAffinity)
		rules.PreferredDuringSchedulingIgnoredDuringExecution = append(rules.PreferredDuringSchedulingIgnoredDuringExecution,
			v1.PreferredSchedulingTerm{Weight: weight, Preference: v1.NodeSelectorTerm{MatchExpressions: []v1.NodeSelectorRequirement{
				{Key: key, Operator: v1.NodeSelectorOpIn, Values: []string{value}},
			}}})
	}
}

// PreferNear adds a preferred pod affinity for the nodes that run an app.
func PreferNear(weight int32, app string) PodOption {
	return func(p *v1.PodTemplateSpec) {
		addTerm(&ensure(&ensure(&p.Spec.Affinity).PodAffinity).PreferredDuringSchedulingIgnoredDuringExecution, weight, app)
	}
}

// PreferAway adds a preferred pod anti-affinity against the nodes that run an app.
func PreferAway(weight int32, app string) PodOption {
	return func(p *v1.PodTemplateSpec) {
		addTerm(&ensure(&ensure(&p.Spec.Affinity).PodAntiAffinity).PreferredDuringSchedulingIgnoredDuringExecution, weight, app)
	}
}

// Spread adds a topology spread rule with maxSkew 1 that counts the pods of an app.
func Spread(app, topologyKey string, when v1.UnsatisfiableConstraintAction) PodOption {
	return func(p *v1.PodTemplateSpec) {
		p.Spec.TopologySpreadConstraints = append(p.Spec.TopologySpreadConstraints, v1.TopologySpreadConstraint{
			MaxSkew: 1, TopologyKey: topologyKey, WhenUnsatisfiable: when, LabelSelector: selectApp(app),
		})
	}
}

func addTerm(terms *[]v1.WeightedPodAffinityTerm, weight int32, app string) {
	*terms = append(*terms, v1.WeightedPodAffinityTerm{
		Weight: weight, PodAffinityTerm: v1.PodAffinityTerm{LabelSelector: selectApp(app), TopologyKey: v1.LabelHostname},
	})
}

func ensure[S any](field **S) *S {
	*field = cmp.Or(*field, new(S))
	return *field
}
