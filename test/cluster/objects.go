package cluster

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Names that the builders and their users share.
const (
	AppLabel       = "app"
	CapacityType   = "karpenter.sh/capacity-type"
	SchedulerName  = "plimsoll"
	SeatAnnotation = "plimsoll.dev/seat"
)

// NodeOption edits a node.
type NodeOption func(*v1.Node)

// Node is a Ready node with nothing reserved.
func Node(name, cpu, memory string, options ...NodeOption) *v1.Node {
	room := resources(cpu, memory)
	room[v1.ResourcePods] = resource.MustParse("110")
	node := &v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1.LabelHostname: name, v1.LabelOSStable: "linux"}},
		Status: v1.NodeStatus{
			Capacity: room, Allocatable: room.DeepCopy(),
			Conditions: []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionTrue}},
		},
	}
	for _, option := range options {
		option(node)
	}
	return node
}

// Nodes are like nodes named prefix-0, prefix-1 and so on.
func Nodes(count int, prefix, cpu, memory string, options ...NodeOption) []runtime.Object {
	nodes := make([]runtime.Object, count)
	for i := range nodes {
		nodes[i] = Node(fmt.Sprintf("%s-%d", prefix, i), cpu, memory, options...)
	}
	return nodes
}

// NodeLabel sets a label.
func NodeLabel(key, value string) NodeOption { return func(n *v1.Node) { n.Labels[key] = value } }

// Taint adds a taint with no value.
func Taint(key string, effect v1.TaintEffect) NodeOption {
	return func(n *v1.Node) { n.Spec.Taints = append(n.Spec.Taints, v1.Taint{Key: key, Effect: effect}) }
}

// Template is a pod template for Plimsoll, labelled app=<app>, that requests 100m and 128Mi.
func Template(app string, options ...PodOption) v1.PodTemplateSpec {
	template := v1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{AppLabel: app}, Annotations: map[string]string{}},
		Spec: v1.PodSpec{
			SchedulerName: SchedulerName,
			Containers: []v1.Container{{
				Name: "main", Image: "app:1", Resources: v1.ResourceRequirements{Requests: resources("100m", "128Mi")},
			}},
		},
	}
	for _, option := range options {
		option(&template)
	}
	return template
}

// Pod is a pod with no controller, named after its app.
func Pod(app string, options ...PodOption) *v1.Pod { return podOf(app, Template(app, options...)) }

// Pods are like pods with no controller, named app-0, app-1 and so on.
func Pods(count int, app string, options ...PodOption) []runtime.Object {
	pods := make([]runtime.Object, count)
	for i := range pods {
		pods[i] = podOf(fmt.Sprintf("%s-%d", app, i), Template(app, options...))
	}
	return pods
}

func podOf(name string, template v1.PodTemplateSpec) *v1.Pod {
	template.Name = name
	return &v1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
}

// Deployment is named after its template's app, as the other workloads are.
func Deployment(replicas int32, template v1.PodTemplateSpec) *appsv1.Deployment {
	name, selector := identify(template)
	return &appsv1.Deployment{ObjectMeta: name, Spec: appsv1.DeploymentSpec{Replicas: &replicas, Selector: selector, Template: template}}
}

// StatefulSet starts its pods in order.
func StatefulSet(replicas int32, template v1.PodTemplateSpec) *appsv1.StatefulSet {
	name, selector := identify(template)
	return &appsv1.StatefulSet{ObjectMeta: name, Spec: appsv1.StatefulSetSpec{Replicas: &replicas, Selector: selector, Template: template}}
}

// DaemonSet runs the template on every node.
func DaemonSet(template v1.PodTemplateSpec) *appsv1.DaemonSet {
	name, selector := identify(template)
	return &appsv1.DaemonSet{ObjectMeta: name, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}}
}

// Job runs until Cluster.Finish has ended that many of its pods.
func Job(parallelism, completions int32, template v1.PodTemplateSpec) *batchv1.Job {
	name, _ := identify(template)
	template.Spec.RestartPolicy = v1.RestartPolicyNever
	return &batchv1.Job{ObjectMeta: name, Spec: batchv1.JobSpec{Parallelism: &parallelism, Completions: &completions, Template: template}}
}

func identify(template v1.PodTemplateSpec) (metav1.ObjectMeta, *metav1.LabelSelector) {
	app := template.Labels[AppLabel]
	return metav1.ObjectMeta{Name: app}, selectApp(app)
}

func selectApp(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{AppLabel: app}}
}

// resources leaves out a quantity that is "".
func resources(cpu, memory string) v1.ResourceList {
	list := v1.ResourceList{}
	for name, quantity := range map[v1.ResourceName]string{v1.ResourceCPU: cpu, v1.ResourceMemory: memory} {
		if quantity != "" {
			list[name] = resource.MustParse(quantity)
		}
	}
	return list
}
