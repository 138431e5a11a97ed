package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	memcached "k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/scale"
	"k8s.io/kubernetes/pkg/controller/podautoscaler"
	hpametrics "k8s.io/kubernetes/pkg/controller/podautoscaler/metrics"
	resourceclient "k8s.io/metrics/pkg/client/clientset/versioned/typed/metrics/v1beta1"
	"sigs.k8s.io/yaml"

	. "plimsoll.dev/plimsoll/test/cluster"
)

const (
	quickFall       = "{usage: {warmUp: 0s}, resize: {after: 1s}}"
	writtenRequests = "plimsoll.dev/written-requests"
)

var resized = Rule("resize", "true")

func (b *bed) uses(app, cpu, memory string) {
	b.Metrics.SetAppCPU(app, cpu)
	b.Metrics.SetAppMemory(app, memory)
}

func requestsOf(pod *v1.Pod) string {
	requests := pod.Spec.Containers[0].Resources.Requests
	return fmt.Sprint(requests.Cpu(), "/", requests.Memory())
}

// awaitRequests waits until each of an app's pods requests this, written as CPU/memory.
func (b *bed) awaitRequests(app, want string) {
	b.t.Helper()
	b.Eventually(app+" to request "+want, func() bool {
		pods := b.Pods(app)
		return len(pods) > 0 && !slices.ContainsFunc(pods, func(pod *v1.Pod) bool { return requestsOf(pod) != want })
	})
}

func (b *bed) expectRequests(app, want string) {
	b.t.Helper()
	for _, pod := range b.Pods(app) {
		if got := requestsOf(pod); got != want {
			b.t.Errorf("%s requests %s, want %s", pod.Name, got, want)
		}
	}
}

// writesTo lists the resources that the scheduler wrote for a pod, in order.
func (b *bed) writesTo(pod string) (resources []string) {
	for _, write := range b.Writes() {
		if write.Name == pod && write.Code < 300 {
			resources = append(resources, write.Resource)
		}
	}
	return resources
}

func (b *bed) newest(app string, before []*v1.Pod) *v1.Pod {
	pods := b.Pods(app)
	return pods[slices.IndexFunc(pods, func(pod *v1.Pod) bool {
		return !slices.ContainsFunc(before, func(old *v1.Pod) bool { return old.UID == pod.UID })
	})]
}

func TestRequestsFollowUseAndGoBack(t *testing.T) {
	b := newBed(t, node("a"))
	b.uses("idle", "1", "5Gi")
	b.uses("greedy", "2", "5Gi")
	b.start(quickFall)
	b.deploy(2, "idle", resized, Requests("4", "24Gi"))
	b.deploy(1, "greedy", resized, Requests("", "1Gi"))
	b.awaitRequests("idle", "1150m/6Gi")
	b.awaitRequests("greedy", "2300m/6Gi")
	b.expectWords(b.AwaitEvent("Resized", "greedy").Message, "memory request 1Gi to 6Gi", "a peak of 5Gi")
	b.awaitMetric(31<<30, "plimsoll_freed_memory_bytes")

	b.run("a new pod is sized before it is bound", func(b *bed) {
		for app, want := range map[string]string{"idle": "1150m/6Gi", "greedy": "2300m/6Gi"} {
			before := b.Pods(app)
			b.Scale(app, len(before)+1)
			b.expectRequests(app, want)
			name := b.newest(app, before).Name
			b.Eventually("the log of writes", func() bool { return len(b.writesTo(name)) >= 3 })
			if got := b.writesTo(name); !slices.Equal(got, []string{"pods", "pods/resize", "pods/binding"}) {
				b.t.Errorf("%s was written in the order %v", name, got)
			}
		}
	})
	b.run("a wrong value changes nothing, and false gives back", func(b *bed) {
		typo, off, moving := b.Pods("idle")[0].Name, b.Pods("greedy")[0].Name, b.Pods("idle")[1].Name
		b.Patch("pod", typo, "metadata: {annotations: {plimsoll.dev/resize: flase}}")
		b.Patch("pod", moving, `metadata: {annotations: {plimsoll.dev/resize: "false", moves.plimsoll.dev/released: x}}`)
		b.expectWarning("InvalidAnnotation", typo, `"flase"`, `"true", "up" or "false"`)
		b.Patch("pod", off, `metadata: {annotations: {plimsoll.dev/resize: "false"}}`)
		b.Eventually("the annotation to go", func() bool { return b.Pod(off).Annotations[writtenRequests] == "" })
		if got := requestsOf(b.Pod(off)); got != "0/1Gi" {
			b.t.Errorf("%s requests %s", off, got)
		}
		b.expectRequests("idle", "1150m/6Gi")
	})
}

func TestARiseNeedsRoomAndMakesNoPodWait(t *testing.T) {
	// The roomy node passes the first check, by requests, and then refuses the pod for its taint.
	b := newBed(t, node("a"), node("tainted", Taint("other", v1.TaintEffectNoSchedule)), Pod("filler", On("a"), Requests("1", "90Gi")))
	b.uses("filler", "1", "1Gi")
	b.uses("web", "100m", "5Gi")
	b.start(quickFall)
	b.deploy(1, "web", resized, b.highPriority(), Requests("115m", "1Gi"))
	b.awaitRequests("web", "115m/6Gi")

	// A lone pod is left to the stock filters, and one with a replica is narrowed by Plimsoll.
	b.Scale("web", 0)
	b.Create(Pod("filler-2", On("a"), Requests("1", "6Gi"), Label(AppLabel, "filler")))
	b.Scale("web", 1)
	b.Scale("web", 2)
	b.awaitMetric(2, "plimsoll_resizes_waiting", "reason=room")
	if b.expectRequests("web", "115m/1Gi"); len(b.Pods("filler")) != 2 {
		t.Error("a pod was preempted for a rise")
	}
	b.remove(b.Pod("filler"))
	b.awaitRequests("web", "115m/6Gi")
}

func TestWhatGoesByARequestIsNotMisled(t *testing.T) {
	b := newBed(t, node("a"))
	b.Apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
metadata: {name: verticalpodautoscalers.autoscaling.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}},
spec: {group: autoscaling.k8s.io, scope: Namespaced, names: {plural: verticalpodautoscalers, kind: VerticalPodAutoscaler},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	b.Eventually("the VPA to be made", func() bool {
		const vpa = `{"apiVersion": "autoscaling.k8s.io/v1", "kind": "VerticalPodAutoscaler", "metadata": {"name": "tuned"},
			"spec": {"targetRef": {"kind": "Deployment", "name": "tuned"}}}`
		return b.Client.Discovery().RESTClient().Post().AbsPath("/apis/autoscaling.k8s.io/v1/namespaces", b.Namespace, "verticalpodautoscalers").
			SetHeader("Content-Type", "application/json").Body([]byte(vpa)).Do(b.Context()).Error() == nil
	})
	hpa := func(app string) {
		b.Apply(fmt.Sprintf(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: %[1]s}, spec: {minReplicas: 3, maxReplicas: 20,
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}, metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}]}}`, app))
	}
	hpa("web")
	b.start(quickFall)
	for _, app := range []string{"web", "tuned", "late"} {
		b.uses(app, "500m", "5Gi")
		b.deploy(3, app, resized, Requests("1", "12Gi"), Age(time.Hour))
	}
	b.awaitRequests("late", "575m/6Gi")
	hpa("late")
	b.awaitRequests("late", "1/6Gi")
	b.awaitRequests("web", "1/6Gi")
	b.expectRequests("tuned", "1/12Gi")

	b.runHPAController()
	for _, app := range []string{"web", "late"} {
		b.Eventually("the HPA to keep three replicas at 50%", func() bool {
			found, err := b.Client.AutoscalingV2().HorizontalPodAutoscalers(b.Namespace).Get(b.Context(), app, metav1.GetOptions{})
			b.Must(err)
			if found.Status.DesiredReplicas > 3 {
				t.Fatalf("the HPA of %s wants %d replicas", app, found.Status.DesiredReplicas)
			}
			return len(found.Status.CurrentMetrics) > 0 && found.Status.CurrentMetrics[0].Resource != nil && *found.Status.CurrentMetrics[0].Resource.Current.AverageUtilization == 50
		})
	}
}

// runHPAController runs kube-controller-manager's own until the test ends.
func (b *bed) runHPAController() {
	ctx, stop := context.WithCancel(b.Context())
	b.t.Cleanup(stop)
	discovery := b.Client.Discovery()
	mapper, factory := restmapper.NewDeferredDiscoveryRESTMapper(memcached.NewMemCacheClient(discovery)), informers.NewSharedInformerFactory(b.Client, 0)
	scales, err := scale.NewForConfig(rest.CopyConfig(b.Config), mapper, dynamic.LegacyAPIPathResolverFunc, scale.NewDiscoveryScaleKindResolver(discovery))
	b.Must(err)
	controller := podautoscaler.NewHorizontalController(ctx, b.Client.CoreV1(), scales, b.Client.AutoscalingV2(), mapper,
		hpametrics.NewRESTMetricsClient(resourceclient.NewForConfigOrDie(b.Config), nil, nil),
		factory.Autoscaling().V2().HorizontalPodAutoscalers(), factory.Core().V1().Pods(), SampleInterval, 0, 0.1, 0, 0)
	factory.Start(ctx.Done())
	go controller.Run(ctx, 1)
}

func TestWithoutTheRightToSeeHPAsNothingIsResized(t *testing.T) {
	b := newBed(t, node("a"))
	b.uses("web", "1", "5Gi")
	b.scheduler = b.StartScheduler(SchedulerOptions{Args: quickFall, Kubeconfig: b.Intercept(chartKubeconfig, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/horizontalpodautoscalers") {
			http.Error(w, "no", http.StatusForbidden)
			return
		}
		apiServer.ServeHTTP(w, r)
	})})
	b.deploy(1, "web", resized, Requests("100m", "1Gi"))
	for range 6 {
		b.scheduler.AwaitSample()
	}
	b.Scale("web", 2)
	b.expectRequests("web", "100m/1Gi")
	if told := strings.Count(b.scheduler.Log(), "lacks a right that resizing needs"); told != 1 {
		t.Errorf("it was told %d times", told)
	}
}

func TestARefusalIsToldOnceAndHoldsNoPod(t *testing.T) {
	b := newBed(t, node("a"))
	var asked atomic.Int32
	b.scheduler = b.StartScheduler(SchedulerOptions{Args: quickFall, Kubeconfig: b.Intercept(b.Kubeconfig, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/resize") {
			if asked.Add(1); strings.Contains(r.URL.Path, "/pods/old-") {
				r.URL.Path += "-unknown" // as a server before 1.33 would answer
			}
		}
		apiServer.ServeHTTP(w, r)
	})})
	b.Create(&v1.LimitRange{ObjectMeta: metav1.ObjectMeta{Name: "least"}, Spec: v1.LimitRangeSpec{Limits: []v1.LimitRangeItem{
		{Type: v1.LimitTypeContainer, Min: v1.ResourceList{v1.ResourceMemory: resource.MustParse("128Mi")}},
	}}})
	b.uses("small", "100m", "10Mi")
	b.uses("old", "100m", "5Gi")
	b.deploy(3, "small", resized, Requests("115m", "128Mi"))
	b.deploy(3, "old", resized, Requests("115m", "1Gi"))
	b.expectWarning("ResizeRefused", "small", "lower the pod's requests", "minimum memory usage per Container is 128Mi")
	b.expectWarning("ResizeRefused", "old", "raise the pod's requests", "Kubernetes 1.33")
	before := asked.Load()
	b.Scale("small", 4)
	b.Scale("old", 4)
	b.scheduler.AwaitSample()
	b.scheduler.AwaitSample()
	if events := b.eventsAbout("ResizeRefused", ""); len(events) != 2 || asked.Load() != before {
		t.Errorf("there are %d events, and %d more requests", len(events), asked.Load()-before)
	}
	b.expectRequests("small", "115m/128Mi")
	b.expectRequests("old", "115m/1Gi")
}

func TestAKubeletsRefusalIsToldAndEndsTheFall(t *testing.T) {
	b := newBed(t, node("a"))
	b.start(quickFall)
	apps := map[string]string{"swaps": "PodResizePending, reason: Infeasible", "fails": "PodResizeInProgress, reason: Error", "waits": "PodResizePending, reason: Deferred"}
	for app, condition := range apps {
		b.uses(app, "1", "5Gi")
		b.deploy(1, app, Rule("resize", "up"), Requests("4", "1Gi"))
		b.awaitRequests(app, "4/6Gi")
		pod := b.Pods(app)[0].Name
		status, err := yaml.YAMLToJSON([]byte(`status: {conditions: [{type: ` + condition + `, status: "True", message: the node says no}]}`))
		b.Must(err)
		_, err = b.Client.CoreV1().Pods(b.Namespace).Patch(t.Context(), pod, types.StrategicMergePatchType, status, metav1.PatchOptions{}, "status")
		b.Must(err)
		b.Patch("pod", pod, `metadata: {annotations: {plimsoll.dev/resize: "true"}}`)
	}
	b.awaitRequests("waits", "1150m/6Gi")
	b.scheduler.AwaitSample()
	b.scheduler.AwaitSample()
	for _, app := range []string{"swaps", "fails"} {
		b.expectWarning("ResizeRefused", app, "fall no further", "the node says no")
		b.expectRequests(app, "4/6Gi")
	}
	if events := b.eventsAbout("ResizeRefused", ""); len(events) != 2 {
		t.Errorf("there are %d events", len(events))
	}
}

func TestTheWayBackOutlastsACrash(t *testing.T) {
	b := newBed(t, node("a"), node("full"))
	b.start(quickFall)
	for _, app := range []string{"evicted", "calm", "killed"} {
		b.uses(app, "1", "5Gi")
		b.deploy(2, app, resized, Requests("2", "12Gi"), pinnedTo(map[bool]string{false: "a", true: "full"}[app == "killed"]))
	}
	for _, app := range []string{"evicted", "calm", "killed"} {
		b.awaitRequests(app, "1150m/6Gi")
	}
	b.Create(Pod("filler", On("full"), Requests("97", "88Gi")))

	// From here on no scheduler has a history, or any figure.
	b.scheduler.Kill()
	b.Metrics.SetOutage(true)
	b.EvictForMemory(b.Pods("evicted")[0])
	victim, other := b.Pods("killed")[0], b.Pods("killed")[1]
	b.KillForMemory(victim)
	b.start("usage: {warmUp: 0s}")
	b.Settle("evicted", 2)
	b.awaitRequests("evicted", "2/12Gi")
	b.Eventually("the debt to be noted", func() bool { return b.Pod(other.Name).Annotations["resize.plimsoll.dev/set-back-at"] != "" })
	b.expectRequests("killed", "1150m/6Gi")

	b.scheduler.Kill()
	b.remove(victim)
	b.remove(b.Pod("filler"))
	b.start("usage: {warmUp: 0s}")
	b.awaitRequests("killed", "2/12Gi")
	b.expectRequests("calm", "1150m/6Gi")
}
