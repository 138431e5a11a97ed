package promise

// The scheduler under test, and what its background work would do. No other file knows Plimsoll's insides.

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"plimsoll.dev/plimsoll/internal/simulate/offline"
	"plimsoll.dev/plimsoll/internal/usage"
	"plimsoll.dev/plimsoll/test/fixture"
	"plimsoll.dev/plimsoll/test/harness"
)

// Plimsoll's defaults, as its manual gives them.
const (
	sampleInterval = 15 * time.Second
	warmUp         = 2 * time.Minute
	maxHold        = 5 * time.Minute
	linePercent    = 85
	coolPercent    = 70
)

// These stand in for Plimsoll's arguments. The second is a bad scheduler, which takes the first node that fits.
const stock, firstFit = "stock", "first fit"

type scheduler struct {
	t                *testing.T
	ctx              context.Context
	run              *harness.Scheduler
	changed, sampled bool // since Pending pods were last tried
	seats            seatWrites
}

func newScheduler(t *testing.T, arguments string) (s *scheduler, stop func()) {
	s = &scheduler{t: t}
	s.seats = seatWrites{scheduler: s, notes: map[string][]fixture.Change{}}
	s.ctx, stop = context.WithCancel(klog.NewContext(t.Context(), textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(errorLog{t})))))
	rival, err := offline.StockProfile()
	s.must(err)
	recommended, err := harness.Recommended()
	s.must(err)
	switch options := (harness.Options{Repeatable: true, Rival: &rival, Seats: &s.seats}); arguments {
	case stock:
		s.run, err = options.Stock(s.ctx)
	case firstFit: // no node has any image, so all of them tie
		rival.Plugins.Score = config.PluginSet{Enabled: []config.Plugin{{Name: names.ImageLocality}}, Disabled: []config.Plugin{{Name: "*"}}}
		s.run, err = options.WithProfile(s.ctx, rival, "{}")
	default:
		s.run, err = options.WithProfile(s.ctx, recommended, arguments)
	}
	s.must(err)
	return s, stop
}

// errorLog fails the test on a logged error, since Plimsoll then leaves the pod to the stock rules and goes on.
type errorLog struct{ t *testing.T }

func (l errorLog) Write(line []byte) (int, error) {
	if line[0] == 'E' {
		l.t.Errorf("the scheduler logged: %s", line)
	}
	return len(line), nil
}

func (s *scheduler) must(err error) {
	if err != nil {
		s.t.Helper()
		s.t.Fatal(err)
	}
}

func (s *scheduler) setClock(now time.Time)     { s.run.Now = now }
func (s *scheduler) show(object runtime.Object) { s.must(s.run.Add(object)) }
func (s *scheduler) hide(object runtime.Object) { s.must(s.run.Remove(object)) }

func (s *scheduler) completed(pod *v1.Pod) {
	if s.run.Plimsoll != nil {
		s.run.Plimsoll.History.PodCompleted(pod.UID)
	}
}

// place returns the bound pod, or nil.
func (s *scheduler) place(pod *v1.Pod, byStock bool) *v1.Pod {
	profile, ours := s.run.Scheduler, s.run.Plimsoll != nil
	if ours && byStock {
		profile, ours = profile.Rival(), false
	}
	decision, err := profile.Decide(s.ctx, pod)
	s.must(err)
	bound, err := profile.Commit(s.ctx, decision)
	s.must(err)
	if bound != nil && ours {
		s.must(s.run.Framework().RunPreBindPlugins(s.ctx, decision.State, bound, decision.Node).AsError())
	}
	return bound
}

// holds is Plimsoll's message for a pod that only it keeps Pending, or empty.
func (s *scheduler) holds(pod *v1.Pod) string {
	if s.run.Plimsoll != nil {
		if held := s.run.Plimsoll.Pending.Get(pod.UID); held != nil {
			return held.Message
		}
	}
	return ""
}

func (s *scheduler) wakes(pod *v1.Pod) bool { return s.sampled && s.holds(pod) != "" }

func (s *scheduler) takeSample(nodes []*node) {
	if s.run.Plimsoll == nil {
		return
	}
	sample := &usage.Sample{Nodes: map[string]usage.Figure{}, Pods: map[types.NamespacedName]usage.Figure{}}
	for _, n := range nodes {
		if n.served.at > 0 {
			sample.Nodes[n.name] = figureOf(n.served)
		}
		for name, served := range n.servedPods {
			key, figure := types.NamespacedName{Namespace: "default", Name: name}, figureOf(served)
			figure.Containers = slices.Concat(containerOf("main", served.main), containerOf("sidecar", served.sidecar))
			if figure.AtMillis > sample.Pods[key].AtMillis { // a dark node may still list a pod of that name
				sample.Pods[key] = figure
			}
		}
	}
	s.run.Plimsoll.TakeSample(sample)
}

func figureOf(r reading) usage.Figure {
	sum := r.main.plus(r.sidecar)
	return usage.Figure{MemoryBytes: sum.memory, CPUMillis: sum.cpu, AtMillis: fixture.Now.Add(r.at).UnixMilli()}
}

// containerOf is empty for one that is not running.
func containerOf(name string, use amounts) []usage.Container {
	if use.memory == 0 {
		return nil
	}
	return []usage.Container{{Name: name, MemoryBytes: use.memory, CPUMillis: use.cpu}}
}

// upkeep is what the leader does in each interval, with a sample or without.
func (s *scheduler) upkeep() {
	if p := s.run.Plimsoll; p != nil {
		s.must(s.run.BetweenCycles(s.ctx, func(nodes []fwk.NodeInfo) error {
			p.Nodes.Sync(nodes, false)
			return nil
		}))
		p.Upkeep()
		p.Seats.Flush(s.ctx)
		s.sampled = true
	}
}

// writeSeats puts on the pods what Plimsoll has written since the last call.
func (s *scheduler) writeSeats(nodes []*node) {
	if len(s.seats.notes) == 0 {
		return
	}
	for _, n := range nodes {
		for _, p := range n.pods {
			if notes := s.seats.notes[p.object.Name]; notes != nil {
				p.object = fixture.With(p.object, notes...)
				s.show(p.object)
			}
		}
	}
	clear(s.seats.notes)
}

// seatWrites stands in for the API server, and keeps the annotations that a JSON patch adds.
type seatWrites struct {
	coreclient.PodInterface
	scheduler *scheduler
	notes     map[string][]fixture.Change // by pod
}

func (w *seatWrites) Pods(string) coreclient.PodInterface { return w }

func (w *seatWrites) Get(_ context.Context, name string, _ metav1.GetOptions) (*v1.Pod, error) {
	pod, err := w.scheduler.run.Plimsoll.Listers.Pods.Pods("default").Get(name)
	if err != nil {
		return nil, err
	}
	return fixture.With(pod, w.notes[name]...), nil
}

func (w *seatWrites) Patch(_ context.Context, name string, _ types.PatchType, body []byte, _ metav1.PatchOptions, _ ...string) (*v1.Pod, error) {
	var steps []struct {
		Op, Path string
		Value    any
	}
	err := json.Unmarshal(body, &steps)
	for _, step := range steps {
		if key, ok := strings.CutPrefix(step.Path, "/metadata/annotations/"); ok && step.Op == "add" {
			w.notes[name] = append(w.notes[name], func(pod *v1.Pod) {
				metav1.SetMetaDataAnnotation(&pod.ObjectMeta, strings.ReplaceAll(key, "~1", "/"), step.Value.(string))
			})
		}
	}
	return nil, err
}
