package sizing

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/yaml"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/history"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/usage"
	f "plimsoll.dev/plimsoll/test/fixture"
)

const gi, after = f.Gi, time.Hour

// world has one node. Each halving needs an hour, and each pod uses 1280Mi unless edit says otherwise.
type world struct {
	*Sizer
	t    *testing.T
	now  time.Time
	node *v1.Node
	pods cache.Store
	edit func(*usage.Sample)

	listers *podinfo.Listers
}

func newWorld(t *testing.T) *world {
	a, err := args.Decode(nil)
	if err != nil {
		t.Fatal(err)
	}
	a.Resize.After = after
	factory := informers.NewSharedInformerFactory(nil, 0)
	w := &world{t: t, now: f.Now, node: f.Node("n", 8, 64*gi, nil), pods: factory.Core().V1().Pods().Informer().GetStore(), listers: podinfo.NewListers(factory)}
	w.Sizer = &Sizer{Args: a, Resolver: w.listers.Resolver, Now: func() time.Time { return w.now }}
	w.History = history.New(a, w.listers, w.Now)
	w.check(factory.Core().V1().Nodes().Informer().GetStore().Add(w.node))
	return w
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// web is a Pending replica that asks for 16Gi.
func web(name string, changes ...f.Change) *v1.Pod {
	return f.With(f.Pod(name, f.Of("web", "1"), f.Requests(58, 16*gi), f.Note("resize", "true")), changes...)
}

func (w *world) run(pod *v1.Pod) *v1.Pod {
	pod = f.With(pod, f.On("n"), f.Started(w.now.Add(-time.Hour)))
	pod.CreationTimestamp = metav1.NewTime(w.now)
	w.check(w.pods.Add(pod))
	return pod
}

// watch takes a sample now, and each minute.
func (w *world) watch(span time.Duration) {
	var pods []*v1.Pod
	for _, pod := range w.pods.List() {
		pods = append(pods, pod.(*v1.Pod))
	}
	for end := w.now.Add(span); ; w.now = w.now.Add(time.Minute) {
		sample := f.Sample(w.now, []*v1.Node{w.node}, pods, func(*v1.Pod) int64 { return 1280 * f.Mi })
		if w.edit != nil {
			w.edit(sample)
		}
		if w.History.TakeSample(sample); !w.now.Before(end) {
			return
		}
	}
}

// restart keeps only the stored history.
func (w *world) restart() {
	stored, _ := w.History.Encode()
	w.History = history.New(w.Args, w.listers, w.Now)
	w.watch(0)
	w.check(w.History.Restore(stored))
	w.watch(0)
}

func (w *world) expect(when string, pod *v1.Pod, memory int64) {
	w.t.Helper()
	plan, err := w.Plan(pod, cshim.ResizeOn, Unbounded)
	if w.check(err); plan.Containers[0].Next[cshim.Memory] != memory {
		w.t.Errorf("%s, %s gets %dMi, want %dMi", when, pod.Name, plan.Containers[0].Next[cshim.Memory]/f.Mi, memory/f.Mi)
	}
}

func TestMissingStaleOrPartialFiguresLowerNothing(t *testing.T) {
	each := func(change func(*usage.Figure)) func(*usage.Sample) {
		return func(sample *usage.Sample) {
			for name, figure := range sample.Pods {
				change(&figure)
				sample.Pods[name] = figure
			}
		}
	}
	parts := func(containers ...usage.Container) func(*usage.Sample) {
		return each(func(figure *usage.Figure) { figure.Containers = containers })
	}
	for name, edit := range map[string]func(*usage.Sample){
		"no pods":           func(sample *usage.Sample) { clear(sample.Pods) },
		"frozen":            each(func(figure *usage.Figure) { figure.AtMillis = f.Now.Add(after).UnixMilli() }),
		"another container": parts(usage.Container{Name: "proxy", MemoryBytes: gi, CPUMillis: 50}),
		"no memory":         parts(usage.Container{Name: "main", CPUMillis: 50}),
		"no CPU":            parts(usage.Container{Name: "main", MemoryBytes: gi, CPUMillis: -1}),
	} {
		w := newWorld(t)
		running := w.run(web("running"))
		w.watch(after)
		w.expect("at first", running, 8*gi)
		w.expect("at first", web("new"), 8*gi)

		w.edit = edit
		w.watch(3 * after)
		w.expect("with "+name, running, 16*gi)
		w.expect("with "+name, web("new"), 16*gi)

		w.edit = nil
		w.watch(time.Minute)
		w.expect("after "+name, running, 8*gi)
	}
}

func TestAWorkloadThatWasScaledToZeroKeepsItsSizeWhileTheSourceAnswers(t *testing.T) {
	w := newWorld(t)
	running := w.run(web("running"))
	w.watch(2 * after)
	w.check(w.pods.Delete(running))
	w.watch(after)
	w.expect("with a source", web("new"), 4*gi)
	w.now = w.now.Add(after)
	w.expect("with none", web("new"), 16*gi)
}

func TestOtherRequestsInTheTemplateStartAfresh(t *testing.T) {
	w := newWorld(t)
	old := w.run(web("old"))
	w.watch(2 * after)
	w.expect("with the same requests", web("same", f.Of("web", "2")), 4*gi)
	larger := web("larger", f.Of("web", "2"), f.Requests(58, 32*gi))
	w.expect("before it runs", larger, 32*gi)
	larger = w.run(larger)
	w.watch(after / 2)
	w.restart()
	w.expect("in the rollout", larger, 32*gi)
	w.expect("in the rollout", old, 16*gi)
	w.watch(after / 2)
	w.expect("after a period", larger, 16*gi)
}

func TestAKillStartsAfreshThoughThePodIsGone(t *testing.T) {
	w := newWorld(t)
	killed, other := w.run(web("killed")), w.run(web("other"))
	w.watch(3 * after)
	other = w.Sized(other)
	killed.Status.ContainerStatuses[0].LastTerminationState.Terminated = &v1.ContainerStateTerminated{Reason: podinfo.OOMKilled, FinishedAt: metav1.NewTime(w.now)}
	w.watch(0)
	w.check(w.pods.Delete(killed))
	w.restart()
	w.watch(after - time.Minute)
	w.expect("after the kill", other, 16*gi)
	w.watch(time.Minute)
	w.expect("a period later", web("new"), 8*gi)
}

func TestAResizedPodKeepsItsHistoryAndCanBePutBack(t *testing.T) {
	w := newWorld(t)
	bare := f.Pod("bare", f.Requests(58, 16*gi), f.Note("resize", "true"))
	running := w.run(bare)
	w.watch(after)
	sized := w.Sized(running)
	w.check(w.pods.Update(sized))
	w.restart()
	w.watch(after)
	w.expect("after a restart", sized, 4*gi)

	back := podinfo.AsWritten(w.Sized(bare))
	if !podinfo.SameRequests(back, bare) || podinfo.SameRequests(w.Sized(bare), bare) || !reflect.DeepEqual(back.Annotations, bare.Annotations) {
		t.Errorf("put back, it is %v", back)
	}
	if off := f.With(bare, f.Note("resize", "false")); w.Sized(off) != off {
		t.Error("a pod was sized that did not ask")
	}
	for _, text := range []string{"", "[]", "{}", `{"main": {"cpu": "-1"}}`, `{"main": {"cpu": "1e999999999"}}`} {
		if _, err := w.Plan(f.With(bare, f.Note("written-requests", text)), cshim.ResizeOn, Unbounded); err == nil {
			t.Errorf("%q was read", text)
		}
	}
}

func TestWhatIsLeftAlone(t *testing.T) {
	type reasons = [cshim.Measured]Reason
	const hpa = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {scaleTargetRef: {kind: %s, name: %s}, metrics: [%s]}}`
	const vpa = `{apiVersion: autoscaling.k8s.io/v1, kind: VerticalPodAutoscaler, spec: {targetRef: {kind: Deployment, name: web}, updatePolicy: {updateMode: "%s"}}}`
	const memory = `{resource: {name: memory, target: {averageUtilization: 50}}}`
	for name, test := range map[string]struct {
		spec, scaler string
		want         reasons
	}{
		"nothing":               {},
		"an HPA":                {"", fmt.Sprintf(hpa, "Deployment", "web", memory), reasons{HPA, ""}},
		"its default":           {"", fmt.Sprintf(hpa, "Rollout", "web", ""), reasons{"", HPA}},
		"another's":             {"", fmt.Sprintf(hpa, "StatefulSet", "web", memory), reasons{}},
		"an operator's":         {"", fmt.Sprintf(hpa, "Kafka", "any", memory), reasons{HPA, ""}},
		"by value":              {"", fmt.Sprintf(hpa, "Deployment", "web", "{resource: {name: cpu, target: {averageValue: 1}}}"), reasons{}},
		"by this container":     {"", fmt.Sprintf(hpa, "Deployment", "web", "{containerResource: {name: cpu, container: main}}"), reasons{"", HPA}},
		"by another":            {"", fmt.Sprintf(hpa, "Deployment", "web", "{containerResource: {name: cpu, container: proxy}}"), reasons{}},
		"a VPA":                 {"", fmt.Sprintf(vpa, "Initial"), reasons{VPA, VPA}},
		"one that only advises": {"", fmt.Sprintf(vpa, "Off"), reasons{}},
		"pod-level":             {"resources: {limits: {cpu: 1}}", "", reasons{PodLevelResources, PodLevelResources}},
		"Guaranteed":            {"containers: [{name: main, resources: {limits: {cpu: 58m, memory: 16Gi}}}]", "", reasons{Guaranteed, Guaranteed}},
		"a restart":             {"containers: [{name: main, resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}]}]", "", reasons{WouldRestart, ""}},
		"a memory volume":       {"volumes: [{emptyDir: {medium: Memory}}]", "", reasons{MemoryVolume, ""}},
		"read by another":       {"initContainers: [{env: [{valueFrom: {resourceFieldRef: {containerName: main, resource: requests.cpu}}}]}]", "", reasons{"", DownwardAPI}},
		"read from a file": {
			"volumes: [{projected: {sources: [{downwardAPI: {items: [{resourceFieldRef: {containerName: main, resource: requests.memory}}]}}]}}]", "", reasons{DownwardAPI, ""},
		},
	} {
		w, pod, scaler := newWorld(t), web("p"), &unstructured.Unstructured{}
		w.check(yaml.Unmarshal([]byte(test.spec), &pod.Spec))
		if test.scaler != "" {
			w.check(yaml.Unmarshal([]byte(test.scaler), scaler))
			w.Scalers = func(string) ([]Scaler, bool) { return ScalersOf(scaler), true }
		}
		pod = w.run(pod)
		w.watch(after)
		got := w.Advise(pod)[0]
		if got.Alone != test.want || (got.Next[cshim.Memory] == 16*gi) != (test.want[cshim.Memory] != "") {
			t.Errorf("%s: left alone for %q, and gets %dMi", name, got.Alone, got.Next[cshim.Memory]/f.Mi)
		}
	}
}
