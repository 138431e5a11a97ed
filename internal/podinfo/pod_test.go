package podinfo

import (
	"math"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/test/fixture"
)

type changes = []fixture.Change

func workloadWith(changes ...fixture.Change) Workload {
	pod := fixture.Pod("p", changes...)
	rules, _ := Rules(pod, nil)
	return WorkloadOf(pod, rules)
}

func TestHowWorkloadsAreRelated(t *testing.T) {
	const same, revisions, runs, strangers = "one workload", "revisions", "runs", "strangers"
	owner, label := fixture.Owner, fixture.Label
	for name, test := range map[string]struct {
		a, b changes
		want string
	}{
		"replicas":        {changes{fixture.Of("web", "a")}, changes{fixture.Of("web", "a")}, same},
		"a rollout":       {changes{fixture.Of("web", "a")}, changes{fixture.Of("web", "b")}, revisions},
		"two Deployments": {changes{fixture.Of("web", "a")}, changes{fixture.Of("web-a", "a")}, strangers},
		"two namespaces":  {changes{fixture.Of("web", "a")}, changes{fixture.Of("web", "a"), func(p *v1.Pod) { p.Namespace = "x" }}, strangers},
		"bare sets":       {changes{owner("ReplicaSet", "web-a")}, changes{owner("ReplicaSet", "web-b")}, strangers},
		"a CronJob":       {changes{owner("Job", "backup-29460000")}, changes{owner("Job", "backup-29460060")}, runs},
		"numbered Jobs":   {changes{owner("Job", "train-1")}, changes{owner("Job", "train-2")}, strangers},
		"a group":         {changes{fixture.Of("a", "1"), fixture.Note("group", "dask")}, changes{fixture.Note("group", "dask")}, same},
		"an Argo Rollout": {
			changes{owner("ReplicaSet", "web-a"), label("rollouts-pod-template-hash", "a")},
			changes{owner("ReplicaSet", "web-b"), label("rollouts-pod-template-hash", "b")}, revisions,
		},
		"a StatefulSet": {
			changes{owner("StatefulSet", "db"), label("controller-revision-hash", "a")},
			changes{owner("StatefulSet", "db"), label("controller-revision-hash", "b")}, revisions,
		},
	} {
		a, b, got := workloadWith(test.a...), workloadWith(test.b...), strangers
		switch {
		case a.Supersedes(b):
			got = revisions
		case a == b:
			got = same
		case a.Family == b.Family:
			got = runs
		}
		if got != test.want || !a.Exists() {
			t.Errorf("%s: %+v and %+v are %s, want %s", name, a, b, got, test.want)
		}
	}
	if workloadWith().Exists() || workloadWith(owner("Node", "n")).Exists() {
		t.Error("a bare or static pod has a workload")
	}
}

func TestOnlyAWholePodHasALimit(t *testing.T) {
	limit := func(cpu, memory int64) v1.Container {
		return v1.Container{Resources: v1.ResourceRequirements{Limits: fixture.Amounts(cpu, memory)}}
	}
	sidecar := func(c v1.Container) v1.Container {
		c.RestartPolicy = new(v1.ContainerRestartPolicyAlways)
		return c
	}
	type list = []v1.Container
	for name, test := range map[string]struct {
		spec        v1.PodSpec
		memory, cpu int64
	}{
		"all limited":       {v1.PodSpec{Containers: list{limit(1, 10), limit(2, 20)}}, 30, 3},
		"one without CPU":   {v1.PodSpec{Containers: list{limit(1, 10), limit(0, 20)}}, 30, 0},
		"an unlimited init": {v1.PodSpec{Containers: list{limit(1, 10)}, InitContainers: list{{}}}, 10, 1},
		"a sidecar":         {v1.PodSpec{Containers: list{limit(1, 10)}, InitContainers: list{sidecar(limit(0, 5))}}, 15, 0},
		"a pod-level limit": {v1.PodSpec{Containers: list{{}}, Resources: new(limit(0, 50).Resources)}, 50, 0},
	} {
		if got, want := limits(&v1.Pod{Spec: test.spec}), (cshim.Amounts{cshim.Memory: test.memory, cshim.CPU: test.cpu}); got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
	huge := resource.MustParse("1e30")
	if got := Listed(v1.ResourceList{"memory": huge, "cpu": huge}); got != (cshim.Amounts{math.MaxInt64, math.MaxInt64}) {
		t.Errorf("1e30 reads as %v", got)
	}
}

func TestStartTimes(t *testing.T) {
	since := func(ms int64) v1.ContainerStatus {
		return v1.ContainerStatus{State: v1.ContainerState{Running: &v1.ContainerStateRunning{StartedAt: metav1.NewTime(time.UnixMilli(ms))}}}
	}
	type list = []v1.ContainerStatus
	for name, test := range map[string]struct {
		status      v1.PodStatus
		first, last int64
	}{
		"not started":         {v1.PodStatus{InitContainerStatuses: list{since(1)}}, 0, 0},
		"one restarted":       {v1.PodStatus{ContainerStatuses: list{since(9), since(2)}}, 2, 9},
		"one is backing off":  {v1.PodStatus{ContainerStatuses: list{since(2), {}}}, 2, 0},
		"a sidecar restarted": {v1.PodStatus{ContainerStatuses: list{since(2)}, InitContainerStatuses: list{since(7)}}, 2, 7},
		"a sidecar backs off": {v1.PodStatus{ContainerStatuses: list{since(2)}, InitContainerStatuses: list{{State: v1.ContainerState{Waiting: &v1.ContainerStateWaiting{}}}}}, 2, 0},
	} {
		var got cshim.PodInfo
		if ReadStatus(&v1.Pod{Status: test.status}, &got); got.FirstStartMs != test.first || got.LastStartMs != test.last {
			t.Errorf("%s: the starts are %d and %d, want %d and %d", name, got.FirstStartMs, got.LastStartMs, test.first, test.last)
		}
	}
}

func TestAContainerKilledForMemoryIsKnownToNeedItsLimit(t *testing.T) {
	ended := func(reason string) v1.ContainerState {
		return v1.ContainerState{Terminated: &v1.ContainerStateTerminated{Reason: reason}}
	}
	limited := func(name string, memory int64) v1.Container {
		return v1.Container{Name: name, Resources: v1.ResourceRequirements{Limits: fixture.Amounts(0, memory)}}
	}
	type list = []v1.ContainerStatus
	killed := func(name string) v1.ContainerStatus {
		return v1.ContainerStatus{Name: name, LastTerminationState: ended(OOMKilled)}
	}
	for name, test := range map[string]struct {
		restart v1.RestartPolicy
		status  v1.PodStatus
		want    int64
	}{
		"backing off":        {"", v1.PodStatus{ContainerStatuses: list{{Name: "a"}, killed("b")}}, 20},
		"both":               {"", v1.PodStatus{ContainerStatuses: list{killed("b"), killed("a")}}, 30},
		"just killed":        {"", v1.PodStatus{ContainerStatuses: list{{Name: "a", State: ended(OOMKilled)}}}, 10},
		"never to run again": {v1.RestartPolicyNever, v1.PodStatus{ContainerStatuses: list{{Name: "a", State: ended(OOMKilled)}}}, 0},
		"another crash":      {"", v1.PodStatus{ContainerStatuses: list{{Name: "a", LastTerminationState: ended("Error")}}}, 0},
		"an init container":  {"", v1.PodStatus{Phase: v1.PodPending, InitContainerStatuses: list{killed("init")}}, 40},
		"one that is over":   {"", v1.PodStatus{Phase: v1.PodRunning, InitContainerStatuses: list{killed("init")}}, 0},
		"a sidecar":          {"", v1.PodStatus{Phase: v1.PodRunning, InitContainerStatuses: list{killed("init"), killed("sidecar")}}, 80},
	} {
		spec := v1.PodSpec{
			RestartPolicy: test.restart, Containers: []v1.Container{limited("a", 10), limited("b", 20)},
			InitContainers: []v1.Container{limited("init", 40), limited("sidecar", 80)},
		}
		spec.InitContainers[1].RestartPolicy = new(v1.ContainerRestartPolicyAlways)
		var got cshim.PodInfo
		if ReadStatus(&v1.Pod{Spec: spec, Status: test.status}, &got); got.OOMMemory != test.want {
			t.Errorf("%s: got %d, want %d", name, got.OOMMemory, test.want)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyALocalVolumeTiesAPodToANode(t *testing.T) {
	factory := informers.NewSharedInformerFactory(nil, 0)
	listers, core := NewListers(factory), factory.Core().V1()
	for _, claim := range []string{"data", "p-scratch"} {
		check(t, core.PersistentVolumeClaims().Informer().GetStore().Add(&v1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: claim}, Spec: v1.PersistentVolumeClaimSpec{VolumeName: "disk"},
		}))
	}
	traits := func(source v1.VolumeSource) cshim.Traits {
		return listers.Traits(fixture.Pod("p", func(pod *v1.Pod) { pod.Spec.Volumes = []v1.Volume{{Name: "scratch", VolumeSource: source}} }))
	}
	claimed := v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}
	if traits(claimed) != 0 {
		t.Error("a volume that does not exist ties the pod")
	}
	for rule, want := range map[string]cshim.Traits{
		"kubernetes.io/hostname n":      cshim.TiedToNode,
		"topology.topolvm.io/node n":    cshim.TiedToNode,
		"openebs.io/nodename n":         cshim.TiedToNode,
		"kubernetes.io/hostname n m":    0,
		"topology.kubernetes.io/zone a": 0,
	} {
		words := strings.Fields(rule)
		term := v1.NodeSelectorTerm{MatchExpressions: []v1.NodeSelectorRequirement{{Key: words[0], Operator: v1.NodeSelectorOpIn, Values: words[1:]}}}
		check(t, core.PersistentVolumes().Informer().GetStore().Add(&v1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: "disk"},
			Spec:       v1.PersistentVolumeSpec{NodeAffinity: &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{term}}}},
		}))
		if traits(claimed) != want || traits(v1.VolumeSource{Ephemeral: &v1.EphemeralVolumeSource{}}) != want {
			t.Errorf("with a volume on %q, the traits are not %d", rule, want)
		}
	}
}

func TestOwnSeat(t *testing.T) {
	factory := informers.NewSharedInformerFactory(nil, 0)
	listers := NewListers(factory)
	check(t, factory.Apps().V1().StatefulSets().Informer().GetStore().Add(&appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "late"}, Spec: appsv1.StatefulSetSpec{Ordinals: &appsv1.StatefulSetOrdinals{Start: 5}},
	}))
	for name, want := range map[string]int32{"db-0": 1, "db-12": 13, "late-5": 1, "db-x": 0, "db-99999999999": 0} {
		set, _, _ := strings.Cut(name, "-")
		if got := listers.OwnSeat(fixture.Pod(name), workloadWith(fixture.Owner("StatefulSet", set))); got != want {
			t.Errorf("%s has seat %d, want %d", name, got, want)
		}
	}
}

func TestAComplaintIsShortAndSafe(t *testing.T) {
	rules, wrong := Rules(fixture.Pod("p", fixture.Note("wait", "5m"), fixture.Note("split", "\x1b[2J\n"+strings.Repeat("é", 1<<16))), nil)
	if rules.WaitMs != 300_000 || len(wrong) != 1 {
		t.Fatalf("the wait is %d ms, and %d notes are wrong", rules.WaitMs, len(wrong))
	}
	text := Complaint(wrong[0])
	if len(text) > 300 || strings.ContainsAny(text, "\x1b\n") || !strings.Contains(text, "too long") || !strings.Contains(text, "spot=90") {
		t.Errorf("the complaint is %q", text)
	}
}
