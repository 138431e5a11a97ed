package capacity

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"
	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/internal/kubectl/snapshot"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	f "plimsoll.dev/plimsoll/test/fixture"
)

// shop has a padded app that is split over two pools, and a hungry one that puts n0 at risk.
func shop() *cluster {
	c := newCluster(6)
	c.label(f.CapacityType, "spot", "spot", "on-demand")
	c.onEach("web", 12*gi, 2*gi, f.Note("split", "spot=2,on-demand=1"))
	c.add("cache", "n0", gi, 12*gi, selecting(f.CapacityType, "spot"), func(pod *v1.Pod) { pod.Spec.Containers[0].Resources.Limits = f.Amounts(0, 13*gi) })
	return c
}

func TestPoolsWorkloadsAndRisks(t *testing.T) {
	r, text := shop().report(t)
	says(t, text,
		"6 nodes now. The pods need 6, or 3 if their requests followed their use.",
		"spot 4 100% 64Gi 77% 31% 31% 64 0% 0% 0% 4 2", "on-demand 2 0% 32Gi 75% 12% 12% 32 0% 0% 0% 2 1", "(all) 6 67%",
		"deployment/cache default 1 1Gi 12Gi 13Gi (limit) +12Gi 0 50m 58m", "deployment/web default 6 12Gi 2Gi not yet -57.6Gi",
		"n0 spot 81% 88% 88% 1% default/cache-6 +11Gi", "Peaks rest on one sample of 7 of 7 pods", "A lower request needs 24h")
	if len(r.NodesAtRisk) != 1 || r.NodesAtRisk[0].Risk != "PeakOverLine" {
		t.Errorf("at risk: %+v", r.NodesAtRisk)
	}
}

func TestAStoredPeakIsNotPromisedAway(t *testing.T) {
	c := newCluster(6)
	c.onEach("web", gi, 9*gi)
	busy := c.world(t)
	busy.TakenAt = f.Now.Add(-30 * time.Minute)
	busy.Usage = f.Sample(busy.TakenAt, busy.Nodes, busy.Pods, func(*v1.Pod) int64 { return 9 * gi })
	scheduler, err := busy.Plimsoll(t.Context(), "", trial.AsConfigured)
	must(t, err)
	busy.TakenAt = busy.TakenAt.Add(time.Minute)
	scheduler.Plimsoll.TakeSample(f.Sample(busy.TakenAt, busy.Nodes, busy.Pods, func(*v1.Pod) int64 { return 9 * gi }))

	for name := range c.uses {
		c.uses[name] = gi
	}
	if r, _ := c.report(t); r.Nodes != (Counts{6, 2, 2}) || r.History.Since != nil {
		t.Errorf("on one quiet sample: %+v, %+v", r.Nodes, r.History)
	}
	c.History, _ = scheduler.Plimsoll.History.Encode()
	r, text := c.report(t)
	if r.Nodes != (Counts{6, 6, 6}) || r.History.Seconds != 1800 {
		t.Errorf("with the history: %+v, %+v", r.Nodes, r.History)
	}
	says(t, text, "Peaks rest on 30m of records", "deployment/web default 6 1Gi 9Gi")
	if watched := r.Workloads.OverRequests[0].WatchedSeconds; watched != 60 {
		t.Errorf("it was watched for %d s, want the minute before the gap", watched)
	}

	c.History = []byte("not a store")
	_, text = c.report(t)
	says(t, text, "Peaks rest on one sample", "The stored history is not used")
}

func TestOneOwnersKindsOfPodAreSizedApart(t *testing.T) {
	c := newCluster(1)
	c.add("ray", "n0", 4*gi, gi)
	c.add("ray", "n0", 4*gi, 2*gi)
	c.add("ray", "n0", 4*gi, 6*gi, func(pod *v1.Pod) { pod.Spec.Containers[0].Name = "head" })
	_, text := c.report(t)
	says(t, text, "deployment/ray default 1 4Gi 6Gi", "deployment/ray default 2 4Gi 2Gi")
}

func TestMoney(t *testing.T) {
	for want, prices := range map[string][]string{
		"Cost: 1,000 now, 1,100 needed (100 more), 500 if resized (saves 500).":          {"spot=100", "on-demand=300"},
		"Cost: $1,000 now, $1,100 needed ($100 more), $500 if resized (saves $500).":     {" SPOT = $100.00, ON_DEMAND=300,", "spot=100"},
		"Cost: €0.348 now, €0.387 needed (€0.039 more), €0.174 if resized (saves €0.174": {"spot=.039€,on-demand=0.096 €"},
		"Cost: 400 now, 500 needed, 200 if resized.":                                     {"spot=100"},
		"The cost leaves out on-demand":                                                  {"spot=100"},
	} {
		c := shop()
		c.add("web", "", 12*gi, 0, selecting(f.CapacityType, "spot"))
		_, text := c.report(t, prices...)
		says(t, text, want)
	}
	unmeasured := shop()
	unmeasured.edit = func(s *snapshot.Snapshot) { s.Usage = nil }
	unmeasured.Pods = unmeasured.Pods[:2]
	_, text := unmeasured.report(t, "spot=100,on-demand=300")
	says(t, text, "Cost: 1,000 now, 200 needed. ")
}

func TestWrongQuestionsAreRefused(t *testing.T) {
	for _, price := range []string{"", "spot", "=1", "spot=", "spot=-1", "spot=NaN", "spot=1e400", "spot=1,5", "spot=1,250.00", "spot=1/h", "spot=$1€", "a=$1,b=€1", "a=1,A=2"} {
		if _, err := ParsePrices([]string{price}); err == nil || !strings.Contains(err.Error(), "--price") {
			t.Errorf("%q: got %v", price, err)
		}
	}
	for want, change := range map[string]func(*cluster, *Question){
		"they are in on-demand and spot": func(_ *cluster, q *Question) { q.Prices, _ = ParsePrices([]string{"sopt=1"}) },
		"no node has the label pool":     func(_ *cluster, q *Question) { q.PoolLabel = "pool" },
		"the pods of every namespace":    func(c *cluster, _ *Question) { c.Partial = []string{"pods"} },
		"no nodes":                       func(c *cluster, _ *Question) { c.Nodes = nil },
	} {
		c, q := shop(), Question{Progress: silently}
		change(c, &q)
		if _, err := Run(t.Context(), c.world(t), q); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// parsePage returns each element with the names of its attributes, and all the text.
func parsePage(t *testing.T, r *Report, source Source) (markup []string, text string) {
	t.Helper()
	var page strings.Builder
	must(t, r.WritePage(&page, source))
	if strings.Contains(page.String(), "ZgotmplZ") {
		t.Error("the template refused a value")
	}
	root, err := html.Parse(strings.NewReader(page.String()))
	must(t, err)
	for n := range root.Descendants() {
		switch n.Type {
		case html.TextNode:
			text += n.Data
		case html.ElementNode:
			markup = append(markup, n.Data)
			for _, attribute := range n.Attr {
				markup = append(markup, attribute.Key)
			}
		}
	}
	return markup, text
}

func TestThePageStandsAloneAndNamesStayText(t *testing.T) {
	pageOf := func(name string) ([]string, string) {
		c := newCluster(3)
		c.Nodes[0].Name += name
		c.label("pool", "p"+name)
		in := func(pod *v1.Pod) { pod.Namespace = "ns" + name }
		c.add("hungry"+name, c.Nodes[0].Name, gi, 15*gi, in, f.Owner("Kind"+name, "hungry"+name))
		c.add("padded"+name, "n1", 12*gi, gi, in)
		r, err := Run(t.Context(), c.world(t), Question{PoolLabel: "pool", Progress: silently})
		must(t, err)
		return parsePage(t, r, Source{TakenAt: f.Now, Configuration: "file" + name, Notes: []string{"note" + name}})
	}
	plain, _ := pageOf("")
	if !slices.Contains(plain, "svg") || slices.ContainsFunc(plain, func(name string) bool {
		return slices.Contains([]string{"script", "link", "img", "src", "href"}, name)
	}) {
		t.Errorf("the page should have charts, and fetch and run nothing: %v", plain)
	}
	const typed = `"'><script>alert(1)<table><img src=x>&amp;{{.}}`
	hostile, text := pageOf(typed + "\u202e\x1b")
	if !reflect.DeepEqual(plain, hostile) {
		t.Errorf("the names changed the markup:\n%v\n%v", plain, hostile)
	}
	for _, start := range []string{"n0", "p", "ns", "hungry", "padded", "file", "note"} {
		says(t, text, start+typed+`\u202e\x1b`)
	}
}

func TestThePageWithoutFiguresClaimsNoSaving(t *testing.T) {
	c := newCluster(4)
	c.edit = func(s *snapshot.Snapshot) { s.Usage = nil }
	r, _ := c.report(t, "on-demand=100")
	_, text := parsePage(t, r, Source{})
	says(t, text, "By requests alone")
	for _, claim := range []string{"saves", "resized", "At risk"} {
		if strings.Contains(text, claim) {
			t.Errorf("the page says %q", claim)
		}
	}
}
