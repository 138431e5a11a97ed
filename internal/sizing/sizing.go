// Package sizing reads a pod, its history and its autoscalers into C's pl_size_pod. It writes nothing, so the
// controller that resizes pods, the trial of a move and the kubectl plugin all get the same sizes from it.
package sizing

import (
	"fmt"
	"math"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/history"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Sizer serves one profile. It is safe for concurrent use, once its fields are set.
type Sizer struct {
	Args     *args.Args
	Resolver *podinfo.Resolver
	History  *history.History // nil without a source of usage
	Now      func() time.Time

	// Scalers lists those of a namespace, and says whether they are known. Nil means that there are none.
	Scalers func(namespace string) (scalers []Scaler, known bool)
	// Refused returns the changes that the API server would not make to such a pod. It may be nil.
	Refused func(*v1.Pod) cshim.Changes
}

// Plan is the sizes of one pod.
type Plan struct {
	cshim.Sizing
	Containers []Container // those that run for as long as the pod does

	pod     *v1.Pod
	written podinfo.Written
}

// Container has its amounts in bytes and millicores, indexed by cshim.Memory and cshim.CPU.
type Container struct {
	Name string
	*cshim.ContainerSize
	Alone [cshim.Measured]Reason // why a request does not simply follow use
}

// EnoughHistory says whether a request below the written one may be advised.
func (c *Container) EnoughHistory() bool { return c.Halvings > 0 }

// Watched is the time that the peaks rest on.
func (c *Container) Watched() time.Duration {
	return time.Duration(c.Usage.WatchedMs) * time.Millisecond
}

// Bounds limit a plan.
type Bounds struct {
	Room   cshim.Amounts // by how much the pod's requests may grow
	Barred cshim.Changes
	// AtOnce completes the fall, however short the history is. It is for a forecast, and never for a real pod.
	AtOnce bool
}

// Unbounded is for a pod whose node is not known, or not in question.
var Unbounded = Bounds{Room: cshim.Amounts{math.MaxInt64, math.MaxInt64}}

// Plan says what a pod should request now, under a rule. The error is for an annotation that cannot be read.
func (s *Sizer) Plan(pod *v1.Pod, rule cshim.Resize, bounds Bounds) (*Plan, error) {
	written, err := podinfo.WrittenOf(pod)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", podinfo.WrittenRequests, err)
	}
	p := &Plan{pod: pod, written: written, Sizing: cshim.Sizing{
		NowMs: s.Now().UnixMilli(), AfterMs: s.Args.Resize.After.Milliseconds(), Room: bounds.Room, Resize: rule, Barred: bounds.Barred,
		Pending: cshim.FlagOf(pod.Spec.NodeName == ""), StaysBurstable: cshim.FlagOf(staysBurstable(pod)),
	}}
	if s.Refused != nil {
		p.Barred |= s.Refused(pod)
	}
	// With room for all, append never moves the sizes that the containers point to.
	sizes, alone := make([]cshim.ContainerSize, 0, len(pod.Spec.InitContainers)+len(pod.Spec.Containers)), s.reasonsFor(pod)
	for container := range podinfo.Lasting(pod) {
		sizes = append(sizes, cshim.ContainerSize{
			Written: podinfo.Listed(written.Of(container)), Request: podinfo.Listed(container.Resources.Requests), Limit: podinfo.Listed(container.Resources.Limits),
		})
		c := Container{Name: container.Name, ContainerSize: &sizes[len(sizes)-1]}
		for r := range cshim.Measured {
			c.Alone[r], c.Freedom[r] = alone.of(container, r)
		}
		p.Containers = append(p.Containers, c)
	}
	s.History.Describe(pod, written, sizes)
	for i := 0; bounds.AtOnce && i < len(sizes); i++ {
		usage := &sizes[i].Usage
		usage.WatchedMs, usage.SteadyMs, usage.SetBackMs = math.MaxInt64, math.MaxInt64, 0
	}
	return p, s.Args.Settings.SizePod(&p.Sizing, sizes)
}

// Advise sizes each container of a pod, bound or not, whatever its rule. Advised has the requests with the
// fall complete. It returns none for a pod whose written requests cannot be read.
func (s *Sizer) Advise(pod *v1.Pod) []Container {
	plan, err := s.Plan(pod, cshim.ResizeOn, Unbounded)
	if err != nil {
		return nil
	}
	return plan.Containers
}

// Sized is cycle.Env's function of that name.
func (s *Sizer) Sized(pod *v1.Pod) *v1.Pod {
	rule, known := s.Resolver.Resize(pod)
	if !known || rule == cshim.ResizeOff || s.Args.Observe {
		return pod
	}
	plan, err := s.Plan(pod, rule, Unbounded)
	if err != nil || plan.Changes == 0 {
		return pod
	}
	return plan.Pod()
}

// Pod returns a copy of the pod with its next requests, and with the annotation that keeps the written ones.
func (p *Plan) Pod() *v1.Pod {
	sized := podinfo.WithOwnRequests(p.pod)
	if p.written == nil {
		metav1.SetMetaDataAnnotation(&sized.ObjectMeta, podinfo.WrittenRequests, podinfo.EncodeWritten(p.pod))
	}
	i := 0
	for container := range podinfo.Lasting(sized) {
		c := &p.Containers[i]
		for r := range cshim.Measured {
			name := podinfo.MeasuredName(r)
			if c.Next[r] == c.Request[r] {
				continue
			}
			quantity, given := p.written.Of(container)[name] // in its author's own spelling
			if !given || c.Next[r] != c.Written[r] {
				quantity = Quantity(r, c.Next[r])
			}
			container.Resources.Requests[name] = quantity
		}
		i++
	}
	return sized
}

// Quantity converts bytes or millicores.
func Quantity(r cshim.Resource, amount int64) resource.Quantity {
	if r == cshim.Memory {
		return *resource.NewQuantity(amount, resource.BinarySI)
	}
	return *resource.NewMilliQuantity(amount, resource.DecimalSI)
}

// staysBurstable looks at the init containers that end, since no others keep their requests.
func staysBurstable(pod *v1.Pod) bool {
	for i := range pod.Spec.InitContainers {
		init := &pod.Spec.InitContainers[i]
		if init.RestartPolicy != nil && *init.RestartPolicy == v1.ContainerRestartPolicyAlways {
			continue
		}
		limit := podinfo.Listed(init.Resources.Limits)
		if limit[cshim.Memory] == 0 || limit[cshim.CPU] == 0 || limit != podinfo.Listed(init.Resources.Requests) {
			return true
		}
	}
	return false
}
