// Package check finds workloads that cannot run, and placement rules that do not do what was meant.
package check

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
	"plimsoll.dev/plimsoll/internal/kubectl/rules"
	"plimsoll.dev/plimsoll/internal/kubectl/setup"
	"plimsoll.dev/plimsoll/internal/kubectl/snapshot"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/sizing"
)

// Options are what a check knows besides the cluster.
type Options struct {
	Plans     []*workload.Plan
	Objects   []manifest.Object // all that the manifests hold
	Refused   []*manifest.Refusal
	Namespace string // of the manifests that name none
	// Autoscaler says whether one may add nodes of a new kind. Nil goes by the signs in the cluster.
	Autoscaler *bool
	// Advise sizes the containers of a running pod.
	Advise func(*v1.Pod) []sizing.Container
}

// Checker holds workloads against a cluster, which may be empty.
type Checker struct {
	Options
	cluster    *snapshot.Snapshot
	setup      *setup.Setup
	resolver   *rules.Resolver
	pods       *podIndex // the live and the planned
	labels     *labelIndex
	nodes      *nodeIndex
	devices    snapshot.DeviceResources
	autoscaler string // what may add nodes, or ""
}

// New returns a checker that also counts the pods and the namespaces of the manifests.
func New(cluster *snapshot.Snapshot, setup *setup.Setup, options Options) *Checker {
	c := &Checker{
		Options: options, cluster: cluster, setup: setup, resolver: rules.New(setup, cluster.Others, options.Objects),
		pods: newPodIndex(), labels: indexLabels(cluster.Nodes), nodes: indexNodes(cluster.Nodes, cluster.TakenAt),
		devices: slices.Concat(cluster.DeviceResources, snapshot.DeviceResourcesOf(options.Objects)),
	}
	for _, pod := range cluster.Pods {
		if podinfo.IsLive(pod) {
			c.pods.add(pod)
		}
	}
	for _, plan := range options.Plans {
		c.pods.add(plan.Pod(0, cluster.TakenAt))
	}
	c.autoscaler = c.findAutoscaler()
	return c
}

// subject is one workload under check.
type subject struct {
	*Checker
	findings
	pod       *v1.Pod        // its newest, or one that it would make
	plan      *workload.Plan // nil if it is not from a manifest
	replicas  int
	overlap   int  // how many pods, old and new, exist at once in a rollout
	bound     bool // every pod that it needs has a node
	scheduler string
	rules     podinfo.Resolved
	reach     *reach // nil with no nodes to go by
}

// Running checks a workload by its newest pod, and by what all its pods use.
func (c *Checker) Running(w *workload.Workload) []Finding { return c.running(w).list }

func (c *Checker) running(w *workload.Workload) *subject {
	s := &subject{Checker: c, findings: findings{id: w.ID}, pod: w.Pods[0], bound: true}
	for _, pod := range w.Pods {
		if workload.Controller(pod) == workload.Controller(s.pod) {
			s.replicas, s.bound = s.replicas+1, s.bound && pod.Spec.NodeName != ""
		}
	}
	s.overlap = s.replicas + 1 // the least that a rolling update adds
	s.checkRules()
	s.checkUsage(w.Pods)
	return s
}

// planned checks a workload in a manifest. The pods are those that run under its name now.
func (c *Checker) planned(plan *workload.Plan, running []*v1.Pod) *subject {
	s := &subject{
		Checker: c, findings: findings{id: plan.ID}, pod: plan.Pod(0, c.cluster.TakenAt), plan: plan,
		replicas: plan.Replicas, overlap: plan.Overlap(), bound: plan.Replicas == 0,
	}
	s.checkRules()
	for _, wrapper := range plan.Wrappers {
		s.checkWrapper(wrapper)
	}
	s.checkUsage(running)
	return s
}

func (s *subject) checkRules() {
	// Which nodes have a DeviceClass's devices is not read, so any may.
	if rest := s.pod.DeepCopy(); s.devices.Drop(&rest.Spec) {
		s.pod = rest
	}
	s.scheduler, s.rules = s.resolver.Scheduler(s.pod), s.resolver.Of(s.pod)
	// A running DaemonSet's pod is tied to its node, and a bound pod with no controller is never placed again.
	if len(s.cluster.Nodes) > 0 && (s.plan != nil || s.id.Kind != workload.DaemonSet && (s.id.Kind != workload.Pod || !s.bound)) {
		s.reach = s.nodes.reachOf(s.pod, s.plan != nil)
	}
	if !s.checkLabels() {
		s.checkFit()
		s.checkPreferredNodes()
	}
	s.checkPodAffinity()
	s.checkHostPorts()
	for i := range s.pod.Spec.TopologySpreadConstraints {
		s.checkSpread(&s.pod.Spec.TopologySpreadConstraints[i])
	}
	s.checkAnnotations()
	s.checkSplit()
	s.checkEffect()
	s.checkExpectedMemory()
	s.checkScheduler()
}

// partial is true if an operator will add labels to the pod, so that what a selector matches is unknown.
func (s *subject) partial() bool { return s.plan != nil && s.plan.Partial }

// reportPending is for a mistake that a new node could mend.
func (s *subject) reportPending(code Code, problem, fix string) {
	switch {
	case s.bound:
		problem += " A new pod would stay Pending."
	case s.autoscaler != "":
		problem += " Pods stay Pending unless " + s.autoscaler + " adds a node that suits them."
	default:
		problem += " Pods stay Pending."
	}
	s.report(errorIf(!s.bound && s.autoscaler == ""), code, problem, fix)
}
