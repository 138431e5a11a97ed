package prometheus

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	records "plimsoll.dev/plimsoll/internal/history"
	"plimsoll.dev/plimsoll/internal/kubectl"
	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
	"plimsoll.dev/plimsoll/internal/kubectl/snapshot"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/plugin"
)

const day = 24 * time.Hour

var present = time.Unix(now, 0)

func ago(d time.Duration) time.Time { return present.Add(-d - 7*time.Second) }

// spike is a use that is higher for one scrape.
func spike(usual, highest int64, age time.Duration) func(time.Time) int64 {
	return func(at time.Time) int64 {
		if since := at.Sub(ago(age)); since >= 0 && since < Scrape {
			return highest
		}
		return usual
	}
}

func ran(pod string, from, to time.Duration, memoryMiB int64, cores float64) Run {
	return Run{Namespace: "shop", Pod: pod, Container: "app", From: ago(from), To: ago(to), MemoryMiB: Flat(memoryMiB), Cores: Flat(cores)}
}

func runningPod(namespace, name, kind, controller string, containers ...string) *v1.Pod {
	started := metav1.NewTime(ago(day))
	pod := &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, CreationTimestamp: started},
		Spec:       v1.PodSpec{NodeName: "a"}, Status: v1.PodStatus{Phase: v1.PodRunning, StartTime: &started},
	}
	if kind != "" {
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: kind, Name: controller, Controller: new(true)}}
		pod.Labels = map[string]string{"pod-template-hash": controller[strings.LastIndex(controller, "-")+1:]}
	}
	for _, name := range append(containers, "app") {
		pod.Spec.Containers = append(pod.Spec.Containers, v1.Container{Name: name})
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, v1.ContainerStatus{
			Name: name, State: v1.ContainerState{Running: &v1.ContainerStateRunning{StartedAt: started}},
		})
	}
	return pod
}

var nodeA = &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Status: v1.NodeStatus{Capacity: v1.ResourceList{
	v1.ResourceMemory: resource.MustParse("64Gi"), v1.ResourceCPU: resource.MustParse("16"), v1.ResourcePods: resource.MustParse("110"),
}}}

// story is a pod of today, its workload's past, and the history that they should give.
type story struct {
	pod                   *v1.Pod
	runs                  []Run
	highestMiB, cpuMillis int64
	watched               time.Duration
}

func stories() map[string]story {
	replica := func(set, suffix string, containers ...string) *v1.Pod {
		return runningPod("shop", set+"-"+suffix, "ReplicaSet", set, containers...)
	}
	with := func(r Run, change func(*Run)) Run { change(&r); return r }
	busyStart := func(r *Run) {
		start := r.From
		r.Cores = func(at time.Time) float64 {
			if at.Sub(start) <= Scrape {
				return 4
			}
			return 0.1
		}
	}
	return map[string]story{
		"rollouts, and neighbours with like names": {replica("web-7c9f8d6b54", "x2x4q"), []Run{
			with(ran("web-5d8f7c9b6-bbbbb", 9*day, 5*day, 0, 0.2), func(r *Run) { r.MemoryMiB = spike(300, 900, 6*day) }),
			ran("web-5d8f7c9b6-ccccc", 9*day, 8*day+time.Hour, 5000, 0.2), // too long ago
			ran("web-6d4cf56db6-zzzzz", 5*day, day, 400, 0.2), ran("web-7c9f8d6b54-x2x4q", day, 0, 200, 0.2),
			ran("web-api-x2x4q", 3*day, 2*day, 7000, 3), ran("web-api-5d8f7c9b6-x2x4q", 3*day, 2*day, 7000, 3),
			ran("web-29456789-x2x4q", 3*day, 2*day, 7000, 3), ran("web-x2x4q", 3*day, 2*day, 7000, 3), ran("web-0", 3*day, 2*day, 7000, 3),
			ran("web-4444bbbb-x2x4q", 3*day, 2*day, 7000, 3), // a Job's, as kube-state-metrics knows
			with(ran("web-5d8f7c9b6-ddddd", 3*day, 2*day, 7000, 3), func(r *Run) { r.Namespace = "other" }),
		}, 900, 200, 8 * day},
		"a sidecar, and two replicas at once": {replica("cart-5d8f7c9b6", "bbbbb", "proxy"), []Run{
			ran("cart-5d8f7c9b6-bbbbb", 2*day, 0, 100, 0.25), ran("cart-5d8f7c9b6-ccccc", 2*day, 0, 150, 0.25),
			with(ran("cart-5d8f7c9b6-bbbbb", 2*day, 0, 50, 0.05), func(r *Run) { r.Container = "proxy" }),
			with(ran("cart-5d8f7c9b6-bbbbb", 2*day, 2*day-time.Hour, 7000, 3), func(r *Run) { r.Container = "init" }),
		}, 200, 300, 2 * day},
		"a gap, a restart and a replica that is gone": {runningPod("shop", "db-0", "StatefulSet", "db"), []Run{
			ran("db-0", 8*day, 6*day, 1000, 0.5), ran("db-0", 3*day, day, 1000, 0.5), with(ran("db-0", day, 0, 1000, 0), busyStart),
			ran("db-1", 2*day, day, 1200, 0.5), ran("db-backup-0", 2*day, day, 7000, 3),
		}, 1200, 500, 5 * day},
		"bursts that the 95th percentile leaves out": {runningPod("jobs", "agent-bbbbb", "DaemonSet", "agent"), []Run{
			with(ran("agent-ccccc", 4*day, 0, 64, 0), func(r *Run) {
				r.Namespace, r.Cores = "jobs", func(at time.Time) float64 {
					if at.Unix()%(4*3600) < int64(Scrape.Seconds()) {
						return 2
					}
					return 0.1
				}
			}),
		}, 64, 100, 4 * day},
		"a CronJob's earlier runs": {runningPod("shop", "mail-29833000-bbbbb", "Job", "mail-29833000"), []Run{
			ran("mail-29830000-ccccc", 2*day, 2*day-6*time.Hour, 700, 1),
		}, 700, 1000, 6 * time.Hour},
		"a crash loop, which shows no need": {replica("crash-5d8f7c9b6", "bbbbb"), []Run{
			ran("crash-5d8f7c9b6-bbbbb", time.Hour, time.Hour, 10, 1), ran("crash-5d8f7c9b6-bbbbb", 55*time.Minute, 55*time.Minute, 10, 1),
		}, 10, 0, 0},
		"a bare pod, and its namesake": {runningPod("shop", "test", "", ""), []Run{
			ran("test", 5*day, 3*day, 7000, 3), ran("test", day, 0, 32, 0.02),
		}, 32, 20, day},
	}
}

func writeCluster(t testing.TB, pods []*v1.Pod, others ...manifest.Object) (path string) {
	var text bytes.Buffer
	path = filepath.Join(t.TempDir(), "cluster.json")
	err := (&snapshot.Snapshot{TakenAt: present, Nodes: []*v1.Node{nodeA}, Pods: pods, Others: others}).Write(&text, "test")
	if err := cmp.Or(err, os.WriteFile(path, text.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func plimsoll(t testing.TB, arguments ...string) (stdout, stderr string) {
	t.Helper()
	var out, complaints bytes.Buffer
	if kubectl.Run(t.Context(), "test", plugin.New, append([]string{"kubectl-plimsoll"}, arguments...), genericiooptions.IOStreams{Out: &out, ErrOut: &complaints}) != 0 {
		t.Fatal(&complaints)
	}
	return out.String(), complaints.String()
}

type saved struct {
	Notes   []string
	History []byte
}

func save(t testing.TB, cluster, url string, flags ...string) (s saved, text, stderr string) {
	t.Helper()
	text, stderr = plimsoll(t, append([]string{"snapshot", "--from", cluster, "--prometheus", url}, flags...)...)
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		t.Fatal(err)
	}
	return s, text, stderr
}

func (s saved) history(t testing.TB) *records.History {
	t.Helper()
	listers := &podinfo.Listers{Nodes: corelisters.NewNodeLister(cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil))}
	a, err := args.Decode(nil)
	if err != nil {
		t.Fatal(err)
	}
	h := records.New(a, listers, func() time.Time { return present })
	if err := h.Restore(s.History); err != nil {
		t.Fatalf("%v: %q", err, s.Notes)
	}
	return h
}

func (s saved) usageOf(t testing.TB, pod *v1.Pod) cshim.WorkloadUsage {
	t.Helper()
	return s.history(t).OfPending(pod, podinfo.LikesOf(pod, &cshim.Rules{}, nodeA)).Workload
}

func wantStories(t *testing.T, s saved) {
	t.Helper()
	for name, want := range stories() {
		got := s.usageOf(t, want.pod)
		watched := time.Duration(got.WatchedMs) * time.Millisecond
		if got.Highest != want.highestMiB*mib || got.CPUPeak < want.cpuMillis || got.CPUPeak > want.cpuMillis*11/10 ||
			watched > want.watched*101/100 || watched < want.watched-3*time.Hour {
			t.Errorf("%s: got %dMi, %dm and %s, want %dMi, %dm and %s", name, got.Highest/mib, got.CPUPeak, watched, want.highestMiB, want.cpuMillis, want.watched)
		}
	}
}

func TestPast(t *testing.T) {
	var pods []*v1.Pod
	var runs []Run
	for _, s := range stories() {
		pods, runs = append(pods, s.pod), append(runs, s.runs...)
	}
	cluster := writeCluster(t, pods)
	data := Backfill(t, func(out io.Writer) {
		WriteRuns(out, runs...)
		WriteNode(out, "a", ago(0))
		for at := ago(3 * day); !at.After(ago(2 * day)); at = at.Add(Scrape) {
			_, _ = fmt.Fprintf(out, `kube_pod_owner{namespace="shop",pod="web-4444bbbb-x2x4q",owner_kind="Job",owner_name="web-4444bbbb",owner_is_controller="true"} 1 %d`+"\n", at.Unix())
		}
	})
	t.Run("whole", func(t *testing.T) {
		server := Serve(t, "", data)
		s, _, _ := save(t, cluster, server.URL)
		wantStories(t, s)
		if want := "Prometheus gave 8d of history, for 7 of 7 workloads."; len(s.Notes) != 1 || s.Notes[0] != want {
			t.Errorf("got %q, want %q", s.Notes, want)
		}
		commandsUseIt(t, cluster, server)
		troubleIsSaidAndLeavesNothing(t, cluster, server)
	})
	t.Run("within a limit on samples", func(t *testing.T) {
		s, _, _ := save(t, cluster, Serve(t, "", data, "--query.max-samples", "2500").URL)
		wantStories(t, s)
	})
	t.Run("with a limit that nothing meets", func(t *testing.T) {
		if s, _, stderr := save(t, cluster, Serve(t, "", data, "--query.max-samples", "10").URL); s.History != nil || !strings.Contains(stderr, "too many samples") {
			t.Errorf("got %+v and %s", s, stderr)
		}
	})
}

func commandsUseIt(t *testing.T, cluster string, server *Server) {
	var nodes struct {
		Nodes []struct{ UsedBytes, PeakBytes int64 }
	}
	text, _ := plimsoll(t, "nodes", "-o", "json", "--from", cluster, "--prometheus", server.URL)
	if err := json.Unmarshal([]byte(text), &nodes); err != nil || nodes.Nodes[0].UsedBytes == 0 || nodes.Nodes[0].PeakBytes < nodes.Nodes[0].UsedBytes+700*mib {
		t.Errorf("the node's peak lacks that of web: %v in %s", err, text)
	}
	var report struct{ History struct{ Seconds int64 } }
	text, _ = plimsoll(t, "report", "-o", "json", "--from", cluster, "--prometheus", server.URL)
	if err := json.Unmarshal([]byte(text), &report); err != nil || report.History.Seconds != 8*24*3600 {
		t.Errorf("the report does not rest on eight days: %v in %s", err, text)
	}
}

func troubleIsSaidAndLeavesNothing(t *testing.T, cluster string, server *Server) {
	token := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(token, []byte("hunter2"), 0o600); err != nil {
		t.Fatal(err)
	}
	const secrets = "hunter2 at 127.0.0.1"
	for want, reply := range map[string]struct {
		status int
		body   string
	}{
		"the reply was partial":      {200, `{"status":"success","data":{"resultType":"vector","result":[]},"warnings":["` + secrets + `"]}`},
		"the server refused access":  {403, `{"message":"` + secrets + `"}`},
		"the reply was not a result": {502, secrets},
		"was over a limit":           {422, `{"status":"error","errorType":"execution","error":"` + secrets + `"}`},
	} {
		var requests atomic.Int32
		proxy := front(t, server, func(w http.ResponseWriter, r *http.Request) bool {
			if bytes.Contains(peek(r), []byte("_over_time")) && requests.Add(1) <= 13 { // the first days come, and the sample does not
				return true
			}
			w.WriteHeader(reply.status)
			_, _ = io.WriteString(w, reply.body)
			return false
		})
		proxy.Start()
		s, text, stderr := save(t, cluster, proxy.URL+"/prefix?key=hunter2", "--prometheus-token-file", token)
		if s.History != nil || len(s.Notes) != 2 || !strings.Contains(s.Notes[1], want) || !strings.Contains(stderr, "127.0.0.1") ||
			strings.Contains(text, "hunter2") || strings.Contains(text, "127.0.0.1") || requests.Load() > 25 {
			t.Errorf("%s: got %+v and %s, after %d requests", want, s, stderr, requests.Load())
		}
		proxy.Close()
		if page, _ := plimsoll(t, "report", "-o", "html", "--from", cluster, "--prometheus", proxy.URL); strings.Contains(page, "127.0.0.1") || !strings.Contains(page, "could not be reached") {
			t.Errorf("the page names the host, or not the trouble: %s", page)
		}
	}

	// A server that refuses to read all namespaces at once.
	narrow := front(t, server, func(w http.ResponseWriter, r *http.Request) bool {
		body := peek(r)
		if bytes.Contains(body, []byte("namespace%21%3D")) && bytes.Contains(body, []byte("_over_time")) {
			w.WriteHeader(http.StatusUnprocessableEntity)
			_, _ = io.WriteString(w, `{"status":"error","errorType":"execution","error":"too many series"}`)
			return false
		}
		return true
	})
	narrow.Start()
	s, _, _ := save(t, cluster, narrow.URL+"/prefix")
	wantStories(t, s)
}

func TestThePastOfOtherClustersIsNotTaken(t *testing.T) {
	in := func(cluster, pod string, memoryMiB int64) Run {
		r := ran(pod, day, 0, memoryMiB, 0.1)
		r.Labels = fmt.Sprintf(",cluster=%q", cluster)
		return r
	}
	server := Serve(t, "", Backfill(t, func(out io.Writer) {
		WriteRuns(out, in("prod", "web-5d8f7c9b6-bbbbb", 500), in("staging", "web-5d8f7c9b6-ccccc", 900))
	}))
	pod := runningPod("shop", "web-5d8f7c9b6-bbbbb", "ReplicaSet", "web-5d8f7c9b6")
	cluster := writeCluster(t, []*v1.Pod{pod})
	for matchers, want := range map[string]string{
		"": "holds several clusters: choose this one with --prometheus-matchers", `cluster="staging"`: "may be another cluster's", `cluster="none"`: "has no figures",
	} {
		if s, _, _ := save(t, cluster, server.URL, "--prometheus-matchers", matchers); s.History != nil || !strings.Contains(strings.Join(s.Notes, " "), want) {
			t.Errorf("%q: got %+v", matchers, s)
		}
	}
	if s, _, _ := save(t, cluster, server.URL, "--prometheus-matchers", `cluster="prod"`); s.usageOf(t, pod).Highest != 500*mib {
		t.Errorf("got %+v", s.usageOf(t, pod))
	}
}

func TestThePastLowersARequestUnlessItHasJustBeenChanged(t *testing.T) {
	server := Serve(t, "", Backfill(t, func(out io.Writer) {
		WriteRuns(out, ran("web-5d8f7c9b6-bbbbb", 3*day, 3*time.Hour, 500, 0.1), ran("web-7c9f8d6b54-ccccc", 3*time.Hour, 0, 500, 0.1))
		WriteNode(out, "a", ago(0))
	}))
	set := func(hash, request string) *appsv1.ReplicaSet {
		set := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web-" + hash, Labels: map[string]string{"pod-template-hash": hash}}}
		set.Spec.Template.Spec.Containers = []v1.Container{{Name: "app", Resources: v1.ResourceRequirements{Requests: v1.ResourceList{v1.ResourceMemory: resource.MustParse(request)}}}}
		return set
	}
	pod, current := runningPod("shop", "web-7c9f8d6b54-ccccc", "ReplicaSet", "web-7c9f8d6b54"), set("7c9f8d6b54", "8Gi")
	pod.Spec.Containers = current.Spec.Template.Spec.Containers
	for before, halvings := range map[string]int64{"8Gi": 2, "1Gi": 0} {
		s, _, _ := save(t, writeCluster(t, []*v1.Pod{pod}, current, set("5d8f7c9b6", before)), server.URL)
		sizes := make([]cshim.ContainerSize, 1)
		s.history(t).Describe(pod, nil, sizes)
		if got := sizes[0].Usage.SteadyMs / day.Milliseconds(); got != halvings {
			t.Errorf("from %s: steady for %d days, want %d", before, got, halvings)
		}
	}
}

// Each day is read by itself, so eight take eight times as long. They would take too long to make up.
func BenchmarkADayOf30000Containers(b *testing.B) {
	var pods []*v1.Pod
	var runs []Run
	for i := range 30_000 {
		set := fmt.Sprintf("w%d-5d8f7c9b6", i/5)
		pod := runningPod(fmt.Sprint("n", i/300), set+"-bbbb"+"bcdfg"[i%5:i%5+1], "ReplicaSet", set)
		r := ran(pod.Name, day, 0, int64(100+i%900), 0.25)
		r.Namespace = pod.Namespace
		pods, runs = append(pods, pod), append(runs, r)
	}
	cluster, server := writeCluster(b, pods), Serve(b, "", Backfill(b, func(out io.Writer) { WriteRuns(out, runs...) }))
	var s saved
	before := cpuSeconds(b, server)
	for b.Loop() {
		s, _, _ = save(b, cluster, server.URL)
	}
	b.ReportMetric((cpuSeconds(b, server)-before)/float64(b.N), "server-cpu-s/op")
	if got := s.usageOf(b, pods[0]); got.Highest != 104*mib || !strings.Contains(strings.Join(s.Notes, " "), "6000 of 6000") {
		b.Errorf("got %+v and %q", got, s.Notes)
	}
}

func cpuSeconds(b *testing.B, server *Server) float64 {
	request, _ := http.NewRequestWithContext(b.Context(), http.MethodGet, server.URL+"/metrics", nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	seconds, err := strconv.ParseFloat(string(regexp.MustCompile(`(?m)^process_cpu_seconds_total (.*)`).FindSubmatch(text)[1]), 64)
	if err != nil {
		b.Fatal(err)
	}
	return seconds
}
