package capacity

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/setup"
	"plimsoll.dev/plimsoll/internal/kubectl/snapshot"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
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
		pod = fixture.With(pod, fixture.On(node), fixture.Started(fixture.LongAgo))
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
	s.Usage = fixture.Sample(fixture.Now, s.Nodes, s.Pods, func(pod *v1.Pod) int64 { return c.uses[pod.Name] })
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

// report also returns what a terminal would show, with the notes, on one line.
func (c *cluster) report(t testing.TB, prices ...string) (*Report, string) {
	t.Helper()
	parsed, err := ParsePrices(prices)
	must(t, err)
	world := c.world(t)
	r, err := Run(t.Context(), world, Question{Prices: parsed, Progress: func(string) {}})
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
