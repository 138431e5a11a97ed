package e2e

import (
	"encoding/base64"
	"fmt"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	. "plimsoll.dev/plimsoll/test/cluster"
)

func memory(quantity string) v1.ResourceList {
	return v1.ResourceList{v1.ResourceMemory: resource.MustParse(quantity)}
}

// revisionOf makes pods alike whatever their size. The set need not exist: no garbage is collected of an unknown kind.
func revisionOf(set string) PodOption {
	return func(p *v1.PodTemplateSpec) {
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "StatefulSet", Name: set, UID: types.UID(set), Controller: new(true)}}
	}
}

func TestEstimate(t *testing.T) {
	b := newBed(t, append(gauges(), node("home"))...)
	grown, growing := revisionOf("grown"), revisionOf("growing")
	for i, uses := range []float64{2, 10, 20, 30} {
		b.resident(fmt.Sprint("grown-", i), "home", uses, grown)
	}
	b.resident("late-starter", "home", 1, grown, Age(0))
	b.resident("growing", "home", 8, growing, Age(0))
	b.start("usage: {warmUp: 30m}")

	unlimitedHelper := func(p *v1.PodTemplateSpec) {
		p.Spec.Containers = append(p.Spec.Containers, v1.Container{Name: "helper", Image: "helper:1"})
	}
	podLimit := func(p *v1.PodTemplateSpec) { p.Spec.Resources = &v1.ResourceRequirements{Limits: memory("7Gi")} }
	sidecar := func(p *v1.PodTemplateSpec) {
		p.Spec.InitContainers = []v1.Container{{
			Name: "proxy", Image: "proxy:1", RestartPolicy: new(v1.ContainerRestartPolicyAlways),
			Resources: v1.ResourceRequirements{Requests: memory("2Gi")},
		}}
	}
	for _, c := range []struct {
		name    string
		want    float64
		options []PodOption
	}{
		{"the lower median of the warmed-up replicas", 10, []PodOption{grown}},
		{"a larger request", 20, []PodOption{grown, Requests("1", "20Gi")}},
		{"young replicas if none is warm", 8, []PodOption{growing}},
		{"at most the limit", 6, []PodOption{grown, Limits("", "6Gi")}},
		{"at most a limit on the whole pod", 7, []PodOption{grown, unlimitedHelper, podLimit}},
		{"a limit on one container of two is none", 10, []PodOption{grown, Limits("", "6Gi"), unlimitedHelper}},
		{"sidecars count", 5, []PodOption{Requests("1", "3Gi"), sidecar}},
		{"expected-memory replaces it", 3, []PodOption{grown, Rule("expected-memory", "3Gi")}},
		{"within the limit", 5, []PodOption{Limits("", "5Gi"), Rule("expected-memory", "600Gi")}},
		{"200Mi with nothing to go by", 200.0 / 1024, []PodOption{Requests("", "")}},
	} {
		b.run(c.name, func(b *bed) {
			b.expectEstimate(c.want, c.options...)
		})
	}
}

func TestNewRevisionLearnsFromTheOld(t *testing.T) {
	b := newBed(t, append(gauges(), node("home"))...)
	b.Metrics.SetAppMemory("web", "20Gi")
	b.start("")
	b.deploy(1, "web", pinnedTo("home"))
	b.setGauges(20)
	b.Patch("deployment", "web", "spec: {template: {spec: {nodeSelector: {kubernetes.io/hostname: tight}}}}")
	pending := b.Decided("web", 2)
	if len(pending) != 1 {
		t.Fatalf("the new revision was admitted on its request\n%s", b.Describe())
	}
	b.expectHeld(pending[0], memoryLine)
	b.Patch("deployment", "web", "spec: {template: {spec: {nodeSelector: {kubernetes.io/hostname: loose}}}}")
	b.Eventually("the third revision to be bound", func() bool { return b.Placed("web")["loose"] == 1 })
}

func TestNextRunOfACronJobLearnsFromTheLastAcrossARestart(t *testing.T) {
	b := newBed(t, append(gauges(), node("home"))...)
	b.Apply(`
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  schedule: "@hourly"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: app}]}}}}`)
	defer b.Delete("cronjob", "report")
	cron, err := b.Client.BatchV1().CronJobs(b.Namespace).Get(t.Context(), "report", metav1.GetOptions{})
	b.Must(err)
	// The CronJob controller names a run after its minute.
	launch := func(minute int, node string) {
		job := Job(1, 1, Template("report", pinnedTo(node)))
		job.Name = fmt.Sprint("report-", minute)
		job.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(cron, batchv1.SchemeGroupVersion.WithKind("CronJob"))}
		b.Create(job)
	}
	const args = "usage: {warmUp: 0s, store: plimsoll/plimsoll-history}"
	b.Metrics.SetAppMemory("report", "1Gi")
	b.start(args)
	launch(29000000, "home")
	b.Settle("report", 1)
	for _, uses := range []string{"1Gi", "20Gi", "2Gi"} { // its start, its peak and a quiet tail
		b.Metrics.SetAppMemory("report", uses)
		b.scheduler.AwaitSample()
	}
	b.Finish(b.Pods("report")[0])
	for range 10 { // two writes of the store
		b.scheduler.AwaitSample()
	}
	defer b.In("plimsoll").Delete("configmap", "plimsoll-history")
	b.scheduler.Kill()
	b.start(args)
	b.setGauges(20)

	launch(29000060, "tight")
	b.Decided("report", 1)
	b.expectHeld(b.Pods("report")[0], memoryLine, "start size of earlier pods of its controller")
	launch(29000120, "loose")
	b.Decided("report", 2)
	b.Placed("report").Expect(t, Counts{"loose": 1})
}

func TestAStoreThatCannotBeUsedCostsNothingElse(t *testing.T) {
	later := base64.StdEncoding.EncodeToString([]byte("plimsoll-history\xff\x00\x00\x00and more"))
	for name, test := range map[string]struct {
		store, contents, log string
		written              bool
	}{
		"damaged":         {"plimsoll-history", "binaryData: {plimsoll-history: AAAA}", "Cannot use what is in usage.store", true},
		"foreign":         {"plimsoll-history", "data: {theirs: kept}", "holds other data", true},
		"a later release": {"plimsoll-history", "binaryData: {plimsoll-history: " + later + "}", "a later release", false},
		"forbidden":       {"not-granted", "data: {theirs: kept}", "forbidden", false},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t, node("a"))
			b.Apply(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: plimsoll}, %s}", test.store, test.contents))
			defer b.In("plimsoll").Delete("configmap", test.store)
			read := func() *v1.ConfigMap {
				found, err := b.Client.CoreV1().ConfigMaps("plimsoll").Get(t.Context(), test.store, metav1.GetOptions{})
				b.Must(err)
				return found
			}
			before := read()
			b.start("usage: {store: plimsoll/" + test.store + "}")
			b.expectOn("a", "web")
			for range 6 {
				b.scheduler.AwaitSample()
			}
			if after := read(); (after.ResourceVersion != before.ResourceVersion) != test.written || after.Data["theirs"] != before.Data["theirs"] {
				t.Errorf("it was %v and is %v", before, after)
			}
			b.expectWords(b.scheduler.Log(), test.log)
		})
	}
}
