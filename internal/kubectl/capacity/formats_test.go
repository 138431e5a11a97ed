package capacity

import (
	"encoding/csv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/snapshot"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/sizing"
	f "plimsoll.dev/plimsoll/test/fixture"
)

func TestWhoHoldsTheIdleRoom(t *testing.T) {
	c := newCluster(2)
	c.Others = append(c.Others, &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{"team": "sales"}}})
	inShop := func(pod *v1.Pod) { pod.Namespace = "shop" }
	c.onEach("web", 0, gi, inShop, f.Requests(1000, 4*gi))
	c.add("greedy", "n0", gi, 3*gi, inShop) // which cancels no other pod's idle room
	c.add("db", "n1", 2*gi, gi, inShop, f.Label("team", "data"))
	c.add("unmeasured", "n1", 8*gi, gi)
	c.add("pending", "", gi, 0, inShop)
	c.edit = func(s *snapshot.Snapshot) {
		delete(s.Usage.Pods, types.NamespacedName{Namespace: "default", Name: "unmeasured-4"})
	}
	r, err := Run(t.Context(), c.world(t), Question{By: "team", Progress: silently})
	must(t, err)
	var text, table strings.Builder
	r.Print(&screen.Screen{Out: &text, Width: 100})
	says(t, strings.Join(strings.Fields(text.String()), " "), "TEAM PODS", "sales 3 9Gi 5Gi 5Gi 6Gi 86% 2 150m 150m 1900m data 1 2Gi 1Gi 1Gi 1Gi 14%", "<none> 1 8Gi - - - -")

	room, err := FindIdleRoom(t.Context(), c.world(t), "")
	must(t, err)
	must(t, room.WriteCSV(&table))
	const want = `namespace,pods,measuredPods,requestedBytes,usedBytes,peakBytes,idleBytes,requestedMillis,usedMillis,peakMillis,idleMillis
shop,4,4,11811160064,6442450944,6442450944,7516192768,2000,200,200,1900
default,1,0,8589934592,,,,0,,,
`
	if diff := cmp.Diff(want, table.String()); diff != "" {
		t.Error(diff)
	}
}

func TestNamesStayTextInASpreadsheet(t *testing.T) {
	for name, want := range map[string]string{
		"shop": "shop", "marketing": "marketing", "<none>": "<none>", `a,"b"`: `a,"b"`, "a\nb": `a\nb`,
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "\t=1": `'\t=1`, " =1": "' =1",
		"007": "'007", "1e5": "'1e5", "2026-01-02": "'2026-01-02", "TRUE": "'TRUE", "march-1": "'march-1", "sept2": "'sept2",
	} {
		var table strings.Builder
		must(t, (&IdleRoom{By: name, Holders: []Holder{{Name: name}}}).WriteCSV(&table))
		rows, err := csv.NewReader(strings.NewReader(table.String())).ReadAll()
		if err != nil || len(rows) != 2 || rows[0][0] != want || rows[1][0] != want {
			t.Errorf("%q gives %q and %v, want %q", name, rows, err, want)
		}
	}
}

func (c *cluster) patches(t *testing.T, q PatchQuestion) (patches, notes string) {
	t.Helper()
	var text strings.Builder
	world := c.world(t)
	must(t, WritePatches(t.Context(), &text, world, q))
	return strings.Join(strings.Fields(text.String()), " "), strings.Join(world.AllNotes(), " ")
}

func TestPatchesLowerARequestOnlyOnEnoughHistory(t *testing.T) {
	c := newCluster(2)
	c.add("padded", "n0", 0, gi, f.Requests(1000, 8*gi))
	c.add("starting", "n0", 8*gi, mi, f.Started(f.Now.Add(-time.Second)))
	c.add("nightly", "n1", 4*gi, gi, f.Owner("Job", "nightly-29453760"), func(pod *v1.Pod) { pod.OwnerReferences[0].APIVersion = "batch/v1" })
	c.add("once", "n1", 4*gi, gi, f.Owner("Job", "once"))
	c.add("other", "n1", 4*gi, gi, f.Owner("StatefulSet", "other"), func(pod *v1.Pod) { pod.OwnerReferences[0].APIVersion = "apps.kruise.io/v1beta1" })
	c.edit = func(s *snapshot.Snapshot) {
		s.Scalers["default"] = []sizing.Scaler{{Kind: "Deployment", Name: "padded", Resource: v1.ResourceCPU}}
	}
	patches, notes := c.patches(t, PatchQuestion{Only: []workload.ID{{Kind: workload.Deployment, Namespace: "default", Name: "padded"}}})
	if says(t, notes, "1 request that would fall"); !strings.HasSuffix(patches, "kind: Deployment metadata: name: padded namespace: default") {
		t.Errorf("it should change nothing: %s", patches)
	}

	c.watch(t)
	c.Pods[2].Status.Phase = v1.PodSucceeded
	patches, notes = c.patches(t, PatchQuestion{})
	says(t, patches, "cpu is left alone, because a HorizontalPodAutoscaler",
		"name: padded namespace: default spec: template: spec: containers: - name: main resources: requests: memory: 1229Mi",
		"kind: CronJob metadata: name: nightly namespace: default spec: jobTemplate: spec: template: spec: containers: - name: main resources: requests: cpu: 58m memory: 1229Mi")
	says(t, notes, "no template that a patch could change: default/job/once and default/statefulset/other")
	if strings.Contains(patches, "starting") {
		t.Errorf("a pod that is starting has a patch: %s", patches)
	}
	if patches, notes = c.patches(t, PatchQuestion{Namespace: "shop"}); patches != "" || !strings.Contains(notes, "no request to change") {
		t.Errorf("another namespace has %q, with %q", patches, notes)
	}
}

func TestAPatchLeavesOutAContainerThatAWebhookAdded(t *testing.T) {
	c := newCluster(1)
	c.add("web", "n0", 0, 2*gi, f.Requests(58, gi/2))
	c.add("agent", "n0", 0, 2*gi, f.Requests(58, gi/2), f.Owner("DaemonSet", "agent"))
	template := c.Pods[0].Spec
	c.Others = controllersOf(c.Pods)
	for i, pod := range c.Pods {
		c.Pods[i] = f.With(pod, func(pod *v1.Pod) { pod.Spec.Containers = append(pod.Spec.Containers, v1.Container{Name: "injected"}) })
	}
	patches, _ := c.patches(t, PatchQuestion{Templates: map[workload.ID]*v1.PodSpec{{Kind: workload.DaemonSet, Namespace: "default", Name: "agent"}: &template}})
	if strings.Count(patches, "memory: 1229Mi") != 2 || strings.Contains(patches, "injected") {
		t.Error(patches)
	}
	patches, _ = c.patches(t, PatchQuestion{})
	says(t, patches, "Its template was not read")
}
