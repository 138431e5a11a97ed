package profile_test

// What holds only once a profile's parts are put together, on upstream's own framework.

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/internal/controller/seats"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/pending"
	"plimsoll.dev/plimsoll/internal/report"
	"plimsoll.dev/plimsoll/internal/simulate/offline"
	"plimsoll.dev/plimsoll/test/fixture"
	"plimsoll.dev/plimsoll/test/harness"
)

const mi, gi = fixture.Mi, fixture.Gi

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// bed is the recommended profile, on nodes named n0, n1 and so on.
type bed struct {
	*harness.Scheduler
	t      *testing.T
	nodes  []*v1.Node
	events chan string
}

func newBed(t *testing.T, arguments string, nodes int, memory int64) *bed {
	s, err := harness.Plimsoll(t.Context(), arguments)
	check(t, err)
	b := &bed{Scheduler: s, t: t, events: make(chan string, 100)}
	s.Plimsoll.Reporter = report.New("plimsoll", &events.FakeRecorder{Events: b.events}, s.Plimsoll.Now)
	for i := range nodes {
		b.nodes = append(b.nodes, fixture.Node(fmt.Sprint("n", i), 100, memory, nil))
	}
	check(t, harness.Add(s, b.nodes))
	return b
}

// measure takes a sample in which the nodes use so much.
func (b *bed) measure(used ...int64) {
	sample := fixture.Sample(b.Now, b.nodes, nil, nil)
	for i, bytes := range used {
		figure := sample.Nodes[b.nodes[i].Name]
		figure.MemoryBytes = bytes
		sample.Nodes[b.nodes[i].Name] = figure
	}
	b.Plimsoll.TakeSample(sample)
}

func (b *bed) place(pod *v1.Pod) *offline.Decision {
	b.t.Helper()
	d, err := b.Place(b.t.Context(), pod)
	check(b.t, err)
	return d
}

func (b *bed) takeEvents() (text string) {
	for len(b.events) > 0 {
		text += <-b.events + "\n"
	}
	return text
}

type activator chan map[string]*v1.Pod

func (a activator) Activate(_ klog.Logger, pods map[string]*v1.Pod) { a <- pods }

func TestASampleBetweenFilterAndPostFilterWakesThePod(t *testing.T) {
	b := newBed(t, "{headroom: {maxHold: forever}, usage: {maxAge: 1h}}", 1, 100*gi)
	b.Now = time.Now() // the waker goes by the system's clock
	woken, ticks := make(activator, 10), make(chan struct{})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	waker := &pending.Waker{Pods: b.Plimsoll.Pending, Nodes: b.Plimsoll.Nodes, History: b.Plimsoll.History, Queue: woken, Interval: time.Hour, OnTick: func() {
		select {
		case ticks <- struct{}{}:
		default:
		}
	}}
	go waker.Run(ctx)

	b.measure(90 * gi)
	d, err := b.Decide(ctx, fixture.Pod("p"))
	if check(t, err); d.Node != "" {
		t.Fatal("the line did not refuse the node")
	}
	b.Now = b.Now.Add(time.Second)
	b.measure(10 * gi)
	<-ticks
	<-ticks // by now the waker has seen the sample, and found nobody held
	_, err = b.Commit(ctx, d)
	check(t, err)
	select {
	case pods := <-woken:
		if pods["p"] == nil {
			t.Errorf("%v were woken", pods)
		}
	case <-time.After(10 * time.Second):
		t.Error("the pod waits for the next sample")
	}
}

func TestAHoldOnASmallNodeCanBeCheckedFromItsMessage(t *testing.T) {
	b := newBed(t, "{}", 1, 2*gi)
	b.measure(1700 * mi)
	b.place(fixture.Pod("p", fixture.Requests(1, 50*mi)))
	const want = "85.4 percent of its memory (used 1700Mi, projected 1700Mi, this pod 50Mi, requested 0Mi, allocatable 2Gi)"
	if held := b.Plimsoll.Pending.Get("p"); held == nil || !strings.Contains(held.Message, want) {
		t.Errorf("got %+v, want %q", held, want)
	}
}

type countingTransport struct{ requests atomic.Int32 }

func (c *countingTransport) RoundTrip(*http.Request) (*http.Response, error) {
	c.requests.Add(1)
	return nil, errors.New("there is no server")
}

// PreBindPreFlight runs before Permit, which may yet turn the pod away.
func TestASeatIsWrittenInPreBindAndNotBefore(t *testing.T) {
	b, server := newBed(t, "{}", 1, 100*gi), &countingTransport{}
	client, err := corev1client.NewForConfigAndClient(&rest.Config{Host: "no-server.invalid"}, &http.Client{Transport: server})
	check(t, err)
	b.Plimsoll.Seats = seats.NewLedger("plimsoll", client, b.Plimsoll.Listers, &events.FakeRecorder{})
	d := b.place(fixture.Pod("p", fixture.Of("web", "1"), fixture.Note("split", "on-demand=1")))
	if status := b.Framework().RunPreBindPreFlights(t.Context(), d.State, d.Pod, d.Node); !status.IsSuccess() || server.requests.Load() != 0 {
		t.Errorf("PreBindPreFlight said %v, after %d requests", status, server.requests.Load())
	}
	if status := b.Framework().RunPreBindPlugins(t.Context(), d.State, d.Pod, d.Node); !status.IsSuccess() || server.requests.Load() != 1 {
		t.Errorf("PreBind said %v, after %d requests", status, server.requests.Load())
	}
}

// VolumeBinding gives both refusals the code UnschedulableAndUnresolvable.
func TestWaitOutlastsFullStorageButNotAVolumeThatCanNeverBeThere(t *testing.T) {
	for name, test := range map[string]struct {
		provisionsOn []string
		want         string
	}{"full": {[]string{"n0", "n1"}, ""}, "never there": {[]string{"n1"}, "n1"}} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t, "{}", 2, 100*gi)
			class := &storagev1.StorageClass{
				ObjectMeta: metav1.ObjectMeta{Name: "disks"}, Provisioner: "driver", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
				AllowedTopologies: []v1.TopologySelectorTerm{{MatchLabelExpressions: []v1.TopologySelectorLabelRequirement{{Key: fixture.Host, Values: test.provisionsOn}}}},
			}
			check(t, b.Add(class,
				&storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: "driver"}, Spec: storagev1.CSIDriverSpec{StorageCapacity: new(true)}},
				&v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "data", ResourceVersion: "1"}, Spec: v1.PersistentVolumeClaimSpec{
					StorageClassName: &class.Name, Resources: v1.VolumeResourceRequirements{Requests: v1.ResourceList{v1.ResourceStorage: resource.MustParse("10Gi")}},
				}}))
			for node, free := range map[string]string{"n0": "1Gi", "n1": "1Ti"} {
				check(t, b.Add(&storagev1.CSIStorageCapacity{
					ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: node}, StorageClassName: class.Name, Capacity: new(resource.MustParse(free)),
					NodeTopology: &metav1.LabelSelector{MatchLabels: map[string]string{fixture.Host: node}},
				}))
			}
			d, err := b.Decide(t.Context(), fixture.Pod("p", fixture.Prefers(1, fixture.Host, "n0"), fixture.Note("wait", "forever"), func(pod *v1.Pod) {
				pod.Spec.Volumes = []v1.Volume{{Name: "data", VolumeSource: v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
			}))
			if check(t, err); d.Node != test.want || d.Node == "" && !strings.Contains(d.Refusal.Error(), "waits for its first choice") {
				t.Errorf("it went to %q, want %q: %v", d.Node, test.want, d.Refusal)
			}
		})
	}
}

func TestObserveReportsWarmNodesAndTheScore(t *testing.T) {
	for name, test := range map[string]struct {
		used int64 // on n0, which stock prefers for its lower requests
		want string
	}{
		"same":      {5 * gi, ""},
		"outscored": {60 * gi, "would have chosen n1 over n0, because of its score"},
		"outranked": {80 * gi, "n1 over n0, because of how near each is to its line"},
		"refused":   {90 * gi, "would have refused n0"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t, "mode: Observe", 2, 100*gi)
			check(t, b.Add(fixture.Pod("idle", fixture.On("n1"), fixture.Requests(20_000, 20*gi), fixture.Started(fixture.LongAgo))))
			b.measure(test.used, 10*gi)
			d := b.place(fixture.Pod("p", fixture.Requests(100, gi)))
			b.Framework().RunPostBindPlugins(t.Context(), d.State, d.Pod, d.Node)
			if got := b.takeEvents(); d.Node != "n0" || !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
				t.Errorf("it went to %q with the events %q, want n0 and %q", d.Node, got, test.want)
			}
		})
	}
}

func TestATrialWarnsOfNothing(t *testing.T) {
	b := newBed(t, "{}", 2, 100*gi)
	faulty := fixture.Pod("p", fixture.Of("web", "1"), fixture.Note("wait", "soon"), fixture.Note("split", "spot=1,on-demand=1"),
		fixture.Spreads("mistyped", fixture.Host, v1.ScheduleAnyway))
	running := fixture.With(faulty, fixture.On("n0"), fixture.Started(fixture.LongAgo))
	check(t, b.Add(running))
	nodes, err := b.Nodes(t.Context())
	check(t, err)
	landing, err := b.Plimsoll.Try(t.Context(), nodes, cycle.Trial{Replacement: faulty, From: "n0", Targets: &cycle.Targets{Nodes: b.nodes, Ranks: []int32{0, 0}}})
	if check(t, err); landing.Node == nil || len(b.events) > 0 {
		t.Errorf("it found the node %v, with the events %q", landing.Node, b.takeEvents())
	}
	faulty.Name, faulty.UID = "new", "new"
	b.place(faulty)
	got := b.takeEvents()
	for _, want := range []string{report.InvalidAnnotation, report.PoolHasNoNodes, report.SelectorMatchesNothing} {
		if !strings.Contains(got, want) {
			t.Errorf("a real cycle gave no %s: %q", want, got)
		}
	}
}

// No pod is placed during a trial.
func TestATrialThatRunsOutOfTimeGoesOnFromThere(t *testing.T) {
	const count = 10_000 // far more than any machine filters in a trial's time
	b := newBed(t, "{}", count, 100*gi)
	wanted := b.nodes[count-1].Name
	check(t, b.Add(fixture.Pod("db", fixture.Of("db", "1"), fixture.On(wanted), fixture.Requests(100, 50*gi))))
	nodes, err := b.Nodes(t.Context())
	check(t, err)
	pod := fixture.Pod("p", func(pod *v1.Pod) {
		pod.Spec.Affinity = &v1.Affinity{PodAffinity: &v1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{fixture.Beside("db", fixture.Host)}}}
	})
	trial := cycle.Trial{Replacement: pod, From: "n0", Targets: &cycle.Targets{Nodes: b.nodes, Ranks: make([]int32, count)}}
	landing, parts := cycle.Landing{Unfinished: true}, 0
	for ; landing.Unfinished && parts <= count; parts++ {
		landing, err = b.Plimsoll.Try(t.Context(), nodes, trial)
		check(t, err)
	}
	if parts < 2 || landing.Node == nil || landing.Node.Name != wanted {
		t.Errorf("after %d parts it found %v", parts, landing.Node)
	}
}

func TestVirtualNodesAreNotCountedAsUnmeasured(t *testing.T) {
	b := newBed(t, "{}", 1, gi)
	check(t, b.Add(fixture.Node("fargate", 1, gi, map[string]string{"eks.amazonaws.com/compute-type": "fargate"}),
		fixture.Node("windows", 1, gi, map[string]string{v1.LabelOSStable: "windows"})))
	if b.measure(mi); b.Plimsoll.Nodes.Unmeasured() != 1 {
		t.Errorf("%d nodes are unmeasured, want the Windows one alone", b.Plimsoll.Nodes.Unmeasured())
	}
}
