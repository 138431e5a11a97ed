package upstream

import (
	"context"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"plimsoll.dev/plimsoll/test/fixture"
)

// probe is a plugin of upstream's own scheduler, whose informers never start.
type probe struct {
	*Framework
	sched      *scheduler.Scheduler
	preFilter  func(fwk.CycleState)
	unsearched []string
}

func (*probe) Name() string { return "Probe" }

func (*probe) EventsToRegister(context.Context) ([]fwk.ClusterEventWithHint, error) { return nil, nil }

func (p *probe) Filter(context.Context, fwk.CycleState, *v1.Pod, fwk.NodeInfo) *fwk.Status {
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newProbe(t *testing.T, nodes ...string) *probe {
	defaults, err := latest.Default()
	must(t, err)
	profile, p := defaults.Profiles[0], &probe{}
	profile.Plugins.MultiPoint.Enabled = append(profile.Plugins.MultiPoint.Enabled, config.Plugin{Name: p.Name()})
	client := kubernetes.NewForConfigOrDie(&rest.Config{Host: "unused.invalid"})
	factory := scheduler.NewInformerFactory(client, 0, nil)
	p.sched, err = scheduler.New(t.Context(), client, factory, nil, func(string) events.EventRecorderLogger { return &events.FakeRecorder{} },
		scheduler.WithProfiles(profile), scheduler.WithFrameworkOutOfTreeRegistry(frameworkruntime.Registry{
			p.Name(): func(_ context.Context, _ runtime.Object, handle fwk.Handle) (_ fwk.Plugin, err error) {
				p.Framework, err = FrameworkOf(handle)
				return p, err
			},
		}))
	must(t, err)
	for _, name := range nodes {
		p.sched.Cache.AddNode(klog.Background(), fixture.Node(name, 1, fixture.Gi, nil))
	}
	return p
}

func (p *probe) snapshot() *cache.Snapshot { return p.SnapshotSharedLister().(*cache.Snapshot) }

func (p *probe) nodes(t *testing.T) []fwk.NodeInfo {
	must(t, p.sched.Cache.UpdateSnapshot(klog.Background(), p.snapshot()))
	nodes, err := p.snapshot().NodeInfos().List()
	must(t, err)
	return nodes
}

func TestTheHandleRunsPreFiltersAndListsItsPluginsInOrder(t *testing.T) {
	p := newProbe(t, "a")
	state, pod := framework.NewCycleState(), fixture.Pod("large", fixture.Requests(1, 2*fixture.Gi))
	nodes := p.nodes(t)
	if status := p.RunPreFilters(t.Context(), state, pod).Status; !status.IsSuccess() || state.GetSkipFilterPlugins().Len() == 0 {
		t.Fatalf("PreFilter gave %v, and skips no filter", status)
	}
	if status := p.RunFilterPlugins(t.Context(), state, pod, nodes[0]); status.Plugin() != "NodeResourcesFit" {
		t.Errorf("on that state the filters gave %v", status)
	}
	if filters := p.Plugins().Filter.Enabled; filters[len(filters)-1].Name != p.Name() {
		t.Errorf("the filters are %v, want the plugin of multiPoint last", filters)
	}
}

func TestGenerationsRiseAcrossNodesAndInClones(t *testing.T) {
	p := newProbe(t, "a", "b")
	nodes := p.nodes(t)
	newest := max(Generation(nodes[0]), Generation(nodes[1]))
	clone := nodes[0].Snapshot()
	if Generation(clone) > newest {
		t.Error("a clone is newer though nothing has changed")
	}
	if clone.AddPodInfo(&framework.PodInfo{Pod: fixture.Pod("new")}); Generation(clone) <= newest {
		t.Error("adding a pod to a clone left it no newer than the snapshot")
	}
	before := Generation(clone)
	if must(t, clone.RemovePod(klog.Background(), fixture.Pod("new"))); Generation(clone) <= before {
		t.Error("removing a pod from a clone left its generation")
	}
}

func TestTheSnapshotMakesANewListOnlyWhenItsNodesChange(t *testing.T) {
	p := newProbe(t, "a")
	before := p.nodes(t)
	info, generation := before[0], Generation(before[0])
	must(t, p.sched.Cache.AddPod(klog.Background(), fixture.Pod("new", fixture.On("a"))))
	if after := p.nodes(t); !SameNodes(before, after) || after[0] != info || Generation(info) <= generation {
		t.Error("a new pod did not change its NodeInfo in place")
	}
	p.sched.Cache.AddNode(klog.Background(), fixture.Node("b", 1, fixture.Gi, nil))
	must(t, p.sched.Cache.RemoveNode(klog.Background(), info.Node()))
	if SameNodes(before, p.nodes(t)) {
		t.Error("one node took another's place in the same list")
	}
}

func TestTheSnapshotKnowsAPodGroupsPlacement(t *testing.T) {
	p := newProbe(t, "a", "b")
	nodes := p.nodes(t)
	must(t, p.snapshot().AssumePlacement(&fwk.Placement{Nodes: nodes[:1]}))
	if !p.InPlacement(nodes[0].Node().Name) || p.InPlacement(nodes[1].Node().Name) {
		t.Error("the placement is not the first node alone")
	}
}

func TestTheLoopSaysWhenItLeadsAndLendsItsSnapshotWhileIdle(t *testing.T) {
	p := newProbe(t, "a")
	if found := PluginsOf[*probe](p.sched); len(found) != 1 || found[0] != p {
		t.Fatalf("found %d plugins", len(found))
	}
	led, stopped := false, make(chan struct{})
	loop := JoinLoop(p.sched, func() { led = true })
	go func() {
		defer close(stopped)
		p.sched.ScheduleOne(t.Context())
	}()
	must(t, loop.BetweenCycles(t.Context(), p.Framework, func(nodes []fwk.NodeInfo) error {
		if !led || len(nodes) != 1 {
			t.Errorf("led is %t, and the snapshot has %d nodes", led, len(nodes))
		}
		return nil
	}))
	p.sched.SchedulingQueue.Close()
	<-stopped
}
