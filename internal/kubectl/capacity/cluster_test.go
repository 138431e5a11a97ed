package capacity

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/setup"
	"plimsoll.dev/plimsoll/internal/kubectl/snapshot"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/usage"
	"plimsoll.dev/plimsoll/plugin"
	"plimsoll.dev/plimsoll/test/fixture"
)

const mi, gi = fixture.Mi, fixture.Gi

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	m.Run()
}

// cluster builds a snapshot in which each node uses what its pods do.
type cluster struct {
	snapshot.Snapshot
	uses   map[string]int64 // by pod
	config string
	edit   func(*snapshot.Snapshot) // runs last, once there is a sample
}

// newCluster has nodes of 16 cores and 16Gi, named n0, n1 and so on.
func newCluster(nodes int) *cluster {
	c := &cluster{uses: map[string]int64{}}
	for i := range nodes {
		c.Nodes = append(c.Nodes, fixture.Node(fmt.Sprint("n", i), 16, 16*gi, nil))
	}
	return c
}

// label gives the nodes the values in turn.
func (c *cluster) label(key string, values ...string) {
	for i, node := range c.Nodes {
		node.Labels[key] = values[i%len(values)]
	}
}

// add adds a replica of an app. It is Pending if the node is "".
func (c *cluster) add(app, node string, request, uses int64, changes ...fixture.Change) {
	pod := fixture.Pod(fmt.Sprint(app, "-", len(c.Pods)), fixture.Of(app, "1"), fixture.Requests(0, request))
	if node != "" {
		pod = fixture.With(pod, fixture.On(node), fixture.Started(fixture.LongAgo), ready)
	}
	c.Pods, c.uses[pod.Name] = append(c.Pods, fixture.With(pod, changes...)), uses
}

func (c *cluster) onEach(app string, request, uses int64, changes ...fixture.Change) {
	for _, node := range c.Nodes {
		c.add(app, node.Name, request, uses, changes...)
	}
}

// loneOnEach gives each node an app of one replica.
func (c *cluster) loneOnEach(request, uses int64, changes ...fixture.Change) {
	for _, node := range c.Nodes {
		c.add("app-"+node.Name, node.Name, request, uses, changes...)
	}
}

func (c *cluster) world(t testing.TB) *trial.World {
	t.Helper()
	s := c.Snapshot
	s.TakenAt, s.Pods = fixture.Now, slices.Clone(s.Pods)
	s.Usage = c.sample(fixture.Now, s.Pods)
	s.Others, s.Scalers = append(controllersOf(s.Pods), s.Others...), snapshot.Scalers{}
	if c.edit != nil {
		c.edit(&s)
	}
	// Through a file, so that a field which snapshots drop is missed here too.
	var file strings.Builder
	must(t, s.Write(&file, "test"))
	opened := open(t, file.String())
	chosen, err := setup.Defaults()
	if c.config != "" {
		chosen, err = setup.Parse([]byte(c.config), "a test")
	}
	must(t, err)
	return &trial.World{Snapshot: opened, Setup: chosen, NewPlugin: plugin.New}
}

// controllersOf makes the ReplicaSets of Deployments that surge, each with its first pod for a template.
func controllersOf(pods []*v1.Pod) (objects []manifest.Object) {
	sets := map[workload.ID]*appsv1.ReplicaSet{}
	for _, pod := range pods {
		id := workload.Controller(pod)
		if id.Kind != "replicaset" || !podinfo.IsLive(pod) {
			continue
		}
		set := sets[id]
		if set == nil {
			set = &appsv1.ReplicaSet{
				ObjectMeta: metav1.ObjectMeta{Namespace: id.Namespace, Name: id.Name, UID: types.UID(id.Name), OwnerReferences: []metav1.OwnerReference{
					{APIVersion: "apps/v1", Kind: "Deployment", Name: pod.Labels["app"], Controller: new(true)},
				}},
				Spec: appsv1.ReplicaSetSpec{
					Replicas: new(int32(0)), Template: v1.PodTemplateSpec{Spec: pod.Spec},
					Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": pod.Labels["app"], appsv1.DefaultDeploymentUniqueLabelKey: "1"}},
				},
			}
			sets[id], objects = set, append(objects, set)
		}
		if *set.Spec.Replicas++; pod.Spec.NodeName != "" {
			set.Status.AvailableReplicas++
		}
		set.Annotations = map[string]string{
			"deployment.kubernetes.io/desired-replicas": fmt.Sprint(*set.Spec.Replicas), "deployment.kubernetes.io/max-replicas": fmt.Sprint(*set.Spec.Replicas + 1),
		}
	}
	return objects
}

func ready(pod *v1.Pod) {
	pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}
}

func silently(string, int, int) {}

// configured is one profile with these arguments.
func configured(arguments string) string {
	return `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles: [{schedulerName: plimsoll, plugins: {multiPoint: {enabled: [{name: Plimsoll}]}}, pluginConfig: [{name: Plimsoll, args: ` + arguments + `}]}]`
}

// watch gives the cluster a history of two minutes, which is then enough for a lower request.
func (c *cluster) watch(t testing.TB) {
	t.Helper()
	c.config = configured("{resize: {after: 1m}}")
	world := c.world(t)
	world.Usage, world.TakenAt = nil, fixture.Now.Add(-2*time.Minute)
	scheduler, err := world.Plimsoll(t.Context(), "", trial.AsConfigured)
	must(t, err)
	for ; world.TakenAt.Before(fixture.Now); world.TakenAt = world.TakenAt.Add(30 * time.Second) {
		scheduler.Plimsoll.TakeSample(c.sample(world.TakenAt, world.Pods))
	}
	c.History, _ = scheduler.Plimsoll.History.Encode()
}

// sample shares a pod's use out evenly among its containers.
func (c *cluster) sample(at time.Time, pods []*v1.Pod) *usage.Sample {
	sample := fixture.Sample(at, c.Nodes, pods, func(pod *v1.Pod) int64 { return c.uses[pod.Name] })
	for _, pod := range pods {
		figure, containers := sample.Pod(pod), slices.Collect(podinfo.Lasting(pod))
		if n := int64(len(containers)); n > 1 && figure.AtMillis > 0 {
			for _, container := range containers {
				figure.Containers = append(figure.Containers, usage.Container{Name: container.Name, MemoryBytes: figure.MemoryBytes / n, CPUMillis: figure.CPUMillis / n})
			}
			sample.Pods[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] = figure
		}
	}
	return sample
}

// report also returns what a terminal would show, with the notes, on one line.
func (c *cluster) report(t testing.TB, prices ...string) (*Report, string) {
	t.Helper()
	parsed, err := ParsePrices(prices)
	must(t, err)
	world := c.world(t)
	r, err := Run(t.Context(), world, Question{Prices: parsed, Progress: silently})
	must(t, err)
	var text strings.Builder
	r.Print(&screen.Screen{Out: &text, Width: 100})
	return r, strings.Join(strings.Fields(text.String()+strings.Join(world.AllNotes(), " ")), " ")
}

func open(t testing.TB, text string) *snapshot.Snapshot {
	t.Helper()
	file, err := manifest.Read("-", strings.NewReader(text))
	must(t, err)
	opened, err := snapshot.Open(file)
	must(t, err)
	return opened
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func says(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("it does not say %q:\n%s", phrase, text)
		}
	}
}
