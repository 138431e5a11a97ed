package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kubernetes/pkg/api/pod"
	"k8s.io/kubernetes/pkg/apis/core"
	corev1 "k8s.io/kubernetes/pkg/apis/core/v1"
	"k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/utils/ptr"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
)

// Plan is a workload in a manifest: the pods that it would make.
type Plan struct {
	ID
	Replicas int // 1 for a DaemonSet
	// Wrappers is the metadata around the pod template: the object's own, and a CronJob's for its Jobs.
	Wrappers []metav1.Object
	// Partial is true for a template that an operator completes, with labels of its own at least.
	Partial bool

	template     v1.PodTemplateSpec
	selector     *metav1.LabelSelector
	maxSurge     *intstr.IntOrString
	firstOrdinal int
	claims       []v1.PersistentVolumeClaim
}

// Plans picks out the objects that make pods. Those with no namespace get the given one.
// As with kubectl apply, a later object replaces an earlier one of its name.
// It also names the kinds of custom resource that have no pod template, or one that could not be read.
func Plans(objects []manifest.Object, namespace string) (plans []*Plan, unread []string, refused []*manifest.Refusal) {
	index, kinds := map[ID]int{}, sets.New[string]()
	for _, object := range objects {
		kind := object.GetObjectKind().GroupVersionKind().Kind
		id := ID{strings.ToLower(kind), cmp.Or(object.GetNamespace(), namespace), cmp.Or(object.GetName(), object.GetGenerateName())}
		found, skipped, err := plansOf(object, id)
		if err != nil {
			refused = append(refused, &manifest.Refusal{Kind: kind, Namespace: id.Namespace, Name: id.Name, Err: fmt.Errorf("%s: %w", id, err)})
			continue
		}
		if skipped {
			kinds.Insert(kind)
		}
		for _, plan := range found {
			if plan.Kind != Pod {
				plan.Wrappers = append(plan.Wrappers, object)
			}
			if i, seen := index[plan.ID]; seen {
				plans[i] = plan
			} else {
				index[plan.ID], plans = len(plans), append(plans, plan)
			}
		}
	}
	return plans, sets.List(kinds), refused
}

func plansOf(object manifest.Object, id ID) (plans []*Plan, skipped bool, err error) {
	if custom, ok := object.(*unstructured.Unstructured); ok {
		return customPlans(custom, id)
	}
	plan := planOf(object)
	if plan == nil {
		return nil, false, nil
	}
	plan.ID = id
	return []*Plan{plan}, false, plan.validate()
}

func planOf(object manifest.Object) *Plan {
	count := func(replicas *int32) int { return int(ptr.Deref(replicas, 1)) }
	switch o := object.(type) {
	case *v1.Pod:
		return &Plan{Replicas: 1, template: v1.PodTemplateSpec{ObjectMeta: o.ObjectMeta, Spec: o.Spec}}
	case *v1.ReplicationController:
		return &Plan{Replicas: count(o.Spec.Replicas), template: ptr.Deref(o.Spec.Template, v1.PodTemplateSpec{})}
	case *appsv1.ReplicaSet:
		return &Plan{Replicas: count(o.Spec.Replicas), template: o.Spec.Template, selector: o.Spec.Selector}
	case *appsv1.Deployment:
		return &Plan{Replicas: count(o.Spec.Replicas), template: o.Spec.Template, selector: o.Spec.Selector, maxSurge: maxSurgeOf(o.Spec.Strategy)}
	case *appsv1.StatefulSet:
		first := int(ptr.Deref(o.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
		return &Plan{Replicas: count(o.Spec.Replicas), template: o.Spec.Template, selector: o.Spec.Selector, firstOrdinal: first, claims: o.Spec.VolumeClaimTemplates}
	case *appsv1.DaemonSet:
		return &Plan{Replicas: 1, template: o.Spec.Template}
	case *batchv1.Job:
		return planOfJob(&o.Spec)
	case *batchv1.CronJob:
		plan := planOfJob(&o.Spec.JobTemplate.Spec)
		plan.Wrappers = []metav1.Object{&o.Spec.JobTemplate.ObjectMeta}
		return plan
	}
	return nil
}

func planOfJob(job *batchv1.JobSpec) *Plan {
	atOnce := ptr.Deref(job.Parallelism, 1)
	return &Plan{Replicas: int(min(atOnce, ptr.Deref(job.Completions, atOnce))), template: job.Template}
}

func maxSurgeOf(strategy appsv1.DeploymentStrategy) *intstr.IntOrString {
	if strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return nil
	}
	return intstr.ValueOrDefault(ptr.Deref(strategy.RollingUpdate, appsv1.RollingUpdateDeployment{}).MaxSurge, intstr.FromString("25%"))
}

// Overlap returns how many pods, old and new together, may exist while this plan replaces others.
func (p *Plan) Overlap() int {
	if p.maxSurge == nil {
		return 0
	}
	surge, _ := intstr.GetScaledValueFromIntOrPercent(p.maxSurge, p.Replicas, true) // an unreadable one is none
	return p.Replicas + surge
}

// Template is the pod template as it was written.
func (p *Plan) Template() *v1.PodTemplateSpec { return &p.template }

// HasRuntimeClass says whether admission may add a node selector and tolerations to its pods.
func (p *Plan) HasRuntimeClass() bool { return p.template.Spec.RuntimeClassName != nil }

// The server would refuse other mistakes too, but they cannot change where a pod goes.
var placementFields = []string{".affinity", ".topologySpreadConstraints", ".tolerations", ".nodeSelector", ".resources", ".overhead"}

func (p *Plan) validate() error {
	switch {
	case p.Name == "":
		return fmt.Errorf("it has no name")
	case p.Replicas < 0:
		return fmt.Errorf("it asks for %d replicas", p.Replicas)
	case len(p.template.Spec.Containers) == 0 && !p.Partial:
		return fmt.Errorf("its pods have no containers")
	}
	defaulted := &v1.Pod{Spec: *p.template.Spec.DeepCopy()}
	corev1.SetObjectDefaults_Pod(defaulted)
	var template core.PodTemplateSpec
	if err := corev1.Convert_v1_PodSpec_To_core_PodSpec(&defaulted.Spec, &template.Spec, nil); err != nil {
		return err
	}
	// Given as its own old version, the template may use features that are gated off here.
	options := pod.GetValidationOptionsFromPodTemplate(&template, &template)
	for _, problem := range validation.ValidatePodSpec(&template.Spec, nil, nil, options) {
		if slices.ContainsFunc(placementFields, func(field string) bool { return strings.Contains("."+problem.Field, field) }) {
			return problem
		}
	}
	return nil
}
