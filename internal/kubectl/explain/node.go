package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/check"
	"plimsoll.dev/plimsoll/internal/kubectl/nodes"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// BoundPod is the memory and CPU of one of a node's pods.
type BoundPod struct {
	Namespace       string `json:"namespace"`
	Name            string `json:"name"`
	RequestedBytes  int64  `json:"requestedBytes"`
	UsedBytes       *int64 `json:"usedBytes,omitempty"`
	RequestedMillis int64  `json:"requestedMillis"`
	UsedMillis      *int64 `json:"usedMillis,omitempty"`
}

// explainNode says how full a node is, which pods make it so, and why Pending pods do not go there.
func explainNode(ctx context.Context, world *trial.World, name string) (*Report, error) {
	if err := world.NeedNodes(); err != nil {
		return nil, err
	}
	node := world.Node(name)
	if node == nil {
		return nil, fmt.Errorf("there is no node %s; `kubectl plimsoll nodes` lists them", name)
	}
	var pending []*v1.Pod
	e := &explainer{World: world, Report: &Report{Subject: workload.ID{Kind: workload.Node, Name: name}}}
	for _, pod := range world.Pods {
		if ended := pod.Status.Phase == v1.PodSucceeded || pod.Status.Phase == v1.PodFailed; pod.Spec.NodeName == name && !ended {
			e.addBoundPod(pod)
		} else if pod.Spec.NodeName == "" && podinfo.IsLive(pod) && len(pod.Spec.SchedulingGates) == 0 {
			pending = append(pending, pod)
		}
	}
	slices.SortStableFunc(e.Pods, func(a, b BoundPod) int { return cmp.Compare(b.weight(), a.weight()) })
	if err := e.start(ctx, ""); err != nil {
		return nil, err
	}
	projections, err := e.plimsoll.Projections(ctx)
	if err != nil {
		return nil, err
	}
	e.Memory = new(nodes.Describe(node, projections[name], "", world.TakenAt))
	e.tellMemory()
	e.tellCPU()
	e.tellExcess(name)
	e.tellTaints(node)
	if err := e.tellWhyItStays(ctx, name); err != nil {
		return nil, err
	}
	e.Findings = check.Node(node)
	return e.Report, e.tellOfPending(ctx, name, pending)
}

func (e *explainer) addBoundPod(pod *v1.Pod) {
	requests := workload.Requests(pod)
	row := BoundPod{Namespace: pod.Namespace, Name: pod.Name, RequestedBytes: requests[cshim.Memory], RequestedMillis: requests[cshim.CPU]}
	if figure := e.Usage.Pod(pod); figure.AtMillis > 0 {
		row.UsedBytes, row.UsedMillis = &figure.MemoryBytes, &figure.CPUMillis
	}
	e.Pods = append(e.Pods, row)
}

func (p *BoundPod) weight() int64 {
	if p.UsedBytes == nil {
		return p.RequestedBytes
	}
	return max(*p.UsedBytes, p.RequestedBytes)
}

func (e *explainer) tellMemory() {
	m := e.Memory
	amount := func(bytes int64) string {
		return fmt.Sprintf("%s (%s)", screen.Bytes(bytes), screen.Percent(bytes, m.AllocatableBytes))
	}
	e.say("Node", "Node %s is %s, with %s. Of its %s of memory, they request %s.",
		m.Name, m.Pool, screen.Count(len(e.Pods), "pod"), screen.Bytes(m.AllocatableBytes), amount(m.RequestedBytes))
	if m.SampleAgeSeconds == nil {
		e.say("Unmeasured", "It has no usage figure, so it goes by its pods' requests and estimates, which come to %s.", amount(m.ProjectedBytes))
		return
	}
	figures := fmt.Sprintf("It used %s as of %s ago, and is projected at %s",
		amount(m.UsedBytes), screen.Span(time.Duration(*m.SampleAgeSeconds)*time.Second), amount(m.ProjectedBytes))
	switch {
	case !m.Fresh:
		e.say("Stale", "%s. That figure is too old for the line to refuse a pod.", figures)
	case m.LinePercent == 0:
		e.say("NoLine", "%s. It has no line.", figures)
	case m.OverTheLine():
		e.say("OverTheLine", "%s. Its use is %s over its line of %g%%.", figures, screen.Bytes(m.UsedBytes-m.LineBytes()), m.LinePercent)
	case m.ProjectedOverTheLine():
		e.say("ProjectedOverTheLine", "%s: that would be %s past its line of %g%%.", figures, screen.Bytes(m.ProjectedBytes-m.LineBytes()), m.LinePercent)
	case m.ProjectedBytes > m.LineBytes():
		e.say("WithinRequests", "%s. Its line of %g%% allows that, since its pods are within their requests.", figures, m.LinePercent)
	default:
		e.say("UnderTheLine", "%s: %s under its line of %g%%.", figures, screen.Bytes(m.LineBytes()-m.ProjectedBytes), m.LinePercent)
	}
}

func (e *explainer) tellCPU() {
	cpu := e.Memory.CPU
	share := func(millis int64) string { return screen.Percent(millis, cpu.AllocatableMillis) }
	text := fmt.Sprintf("Of its %s, its pods request %s", screen.Cores(cpu.AllocatableMillis), share(cpu.RequestedMillis))
	if e.Memory.SampleAgeSeconds != nil {
		text += fmt.Sprintf(". It used %s, and its peak is %s", share(cpu.UsedMillis), share(cpu.PeakMillis))
	}
	if cpu.LinePercent > 0 {
		text += fmt.Sprintf(". Its CPU line is %g%%", cpu.LinePercent)
	}
	e.say("CPU", "%s.", text)
}

func (e *explainer) tellTaints(node *v1.Node) {
	if node.Spec.Unschedulable {
		e.say("Cordoned", "It is cordoned.")
	} else if !podinfo.InServiceAt(node, e.TakenAt) {
		e.say("OutOfService", "It is not ready, under pressure, starting or leaving.")
	}
	var taints []string
	for _, taint := range node.Spec.Taints {
		taints = append(taints, taint.ToString())
	}
	if len(taints) > 0 {
		e.say("Tainted", "It is tainted with %s.", screen.List(taints, 4))
	}
}

// tellOfPending takes the oldest Pending pod of each of a few controllers.
func (e *explainer) tellOfPending(ctx context.Context, node string, pending []*v1.Pod) error {
	const most = 3
	workload.SortNewestFirst(pending)
	told := map[workload.ID]bool{}
	for _, pod := range slices.Backward(pending) {
		if len(told) == most || told[workload.Controller(pod)] || e.Setup.For(pod.Spec.SchedulerName) != e.plimsoll.Profile {
			continue
		}
		told[workload.Controller(pod)] = true
		c, err := e.compare(ctx, pod)
		if err != nil {
			return err
		}
		row := c.row(node)
		if row.StockRefuses || e.Setup.Places(pod.Spec.SchedulerName) && outcomeOf(row.Rule) == ruledOut {
			e.say("RefusesPod", "It refuses the Pending pod %s/%s: %s.", pod.Namespace, pod.Name, row.Verdict)
		} else {
			e.say("TakesPod", "It could take the Pending pod %s/%s.", pod.Namespace, pod.Name)
		}
	}
	if rest := len(pending) - len(told); rest > 0 && len(told) > 0 {
		e.say("MorePending", "The cluster has %s.", screen.Count(rest, "more Pending pod"))
	}
	return nil
}

func (r *Report) printPods(s *screen.Screen) {
	const fewest, frame = 3, 3 // a blank line, the header and the count of the rest
	shown := r.Pods
	if !s.Wide {
		shown = shown[:min(len(shown), max(s.Room()-frame, fewest))]
	}
	var rows []screen.Row
	for _, pod := range shown {
		used, usedCPU := "-", "-"
		if pod.UsedBytes != nil {
			used, usedCPU = screen.Bytes(*pod.UsedBytes), screen.Millis(*pod.UsedMillis)
		}
		rows = append(rows, screen.Row{Cells: []string{pod.Namespace, pod.Name, screen.Bytes(pod.RequestedBytes), used, screen.Millis(pod.RequestedMillis), usedCPU}})
	}
	s.Blank()
	s.Table([]string{"NAMESPACE", "POD", "REQUESTED", "USED", "CPU REQUESTED", "CPU USED"}, rows)
	if rest := len(r.Pods) - len(shown); rest > 0 {
		s.Say(fmt.Sprintf("-o wide lists %s.", screen.Count(rest, "smaller pod")))
	}
}
