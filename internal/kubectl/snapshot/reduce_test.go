package snapshot

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	quantity "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/randfill"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
)

// Every field of every kind is filled, so this also covers the fields that Kubernetes adds later.
func TestNoFieldThatCouldHoldASecretIsSaved(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1).Funcs(
		func(text *string, _ randfill.Continue) { *text = "x" },
		func(*metav1.FieldsV1, randfill.Continue) {},
		func(q *quantity.Quantity, _ randfill.Continue) { q.Set(1) },
	)
	risky := regexp.MustCompile(`(?i)"[a-z]*(env|envFrom|args|command|secret[a-z]*|configMap|headers|annotations|managedFields|parameters|attributes|options|message|podIP|clusterIP|ips|addresses)":`)
	s := &Snapshot{}
	for _, object := range []manifest.Object{
		&v1.Pod{}, &v1.Node{}, &v1.Namespace{}, &v1.Service{}, &v1.ReplicationController{}, &appsv1.ReplicaSet{}, &appsv1.StatefulSet{},
		&v1.PersistentVolume{}, &v1.PersistentVolumeClaim{}, &storagev1.StorageClass{}, &storagev1.CSINode{}, &storagev1.CSIDriver{},
		&storagev1.CSIStorageCapacity{}, &storagev1.VolumeAttachment{}, &v1.Secret{}, &v1.ConfigMap{}, &appsv1.Deployment{}, &policyv1.PodDisruptionBudget{},
	} {
		filler.Fill(object)
		if whole, err := json.Marshal(object); err != nil || !risky.Match(whole) {
			t.Fatalf("%T has nothing to hide: %v", object, err)
		}
		s.keep(Reduce(object))
	}
	var saved bytes.Buffer
	if err := s.Write(&saved, "test"); err != nil {
		t.Fatal(err)
	}
	if got := len(s.Objects()); got != len(resources) {
		t.Errorf("kept %d kinds, want the %d that are listed", got, len(resources))
	}
	// JSON writes the message of a budget's condition even when it is empty.
	text := strings.ReplaceAll(saved.String(), `"message":""`, "")
	if found := risky.FindAllString(text, -1); len(found) > 0 {
		t.Errorf("the snapshot has %q:\n%s", found, text)
	}
}

func TestOnlyAnnotationsThatBearOnSchedulingAreKept(t *testing.T) {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
		v1.LastAppliedConfigAnnotation: "{...}", v1.PodDeletionCost: "-1", "plimsoll.dev/split": "spot=1", "example.com/token": "x",
	}}}
	got := slices.Sorted(maps.Keys(Reduce(pod).GetAnnotations()))
	if want := []string{v1.PodDeletionCost, "plimsoll.dev/split"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhatMovesNeedOutlastsSaving(t *testing.T) {
	const template = `template: {spec: {containers: [{name: app, env: [{name: A, value: hunter2}], resources: {requests: {cpu: %s}}}]}}`
	dump := fmt.Sprintf(`
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: web-1
  ownerReferences: [{kind: Deployment, name: web}]
  annotations: {deployment.kubernetes.io/desired-replicas: "2", deployment.kubernetes.io/max-replicas: "3"}
spec: {minReadySeconds: 7, `+template+`}
status: {conditions: [{type: ReplicaFailure, status: "True", message: hunter2}]}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {`+template+`}}
---
{apiVersion: v1, kind: ReplicationController, metadata: {name: old}, spec: {`+template+`}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1}, status: {disruptionsAllowed: 4}}
---
apiVersion: v1
kind: Pod
metadata: {name: p, annotations: {moves.plimsoll.dev/last-move: "{}"}}
spec: {schedulingGroup: {podGroupName: gang}}
status: {reason: Evicted}
`, "101m", "102m", "103m")
	saved := save(t, open(t, dump))
	again := open(t, saved)
	for _, want := range []string{
		`"kind":"Deployment"`, `desired-replicas":"2"`, `max-replicas":"3"`, `"minReadySeconds":7`, "ReplicaFailure", "101m", "102m", "103m",
		`"minAvailable":1`, `"disruptionsAllowed":4`, "last-move", `"podGroupName":"gang"`, `"reason":"Evicted"`,
	} {
		if !strings.Contains(save(t, again), want) {
			t.Errorf("it lost %s", want)
		}
	}
	if strings.Contains(saved, "hunter2") || again.Lacks(Budgets) {
		t.Errorf("got %s", saved)
	}
	if earlier := open(t, strings.Replace(saved, `,"knowsBudgets":true`, "", 1)); !earlier.Lacks(Budgets) {
		t.Error("a snapshot of an earlier release is taken for a cluster with no budgets")
	}
}

func TestWhatSizesNeedOutlastsSaving(t *testing.T) {
	saved := save(t, open(t, `
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: h, namespace: shop}, spec: {scaleTargetRef: {kind: Deployment, name: web}}}
---
apiVersion: v1
kind: Pod
metadata: {name: p, annotations: {plimsoll.dev/written-requests: "{}"}}
spec:
  containers:
    - name: app
      resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]
      env: [{name: hunter2, valueFrom: {resourceFieldRef: {resource: requests.memory}}}]
`))
	again := save(t, open(t, saved))
	for _, want := range []string{
		`"shop":[{"kind":"Deployment","name":"web","resource":"cpu"}]`, "written-requests", "RestartContainer", `"containerName":"app","resource":"requests.memory"`,
	} {
		if !strings.Contains(again, want) || strings.Contains(saved, "hunter2") {
			t.Errorf("want %s, and no environment, in %s", want, again)
		}
	}
}

func open(t *testing.T, text string) *Snapshot {
	t.Helper()
	file, err := manifest.Read("-", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	s, err := Open(file)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func save(t *testing.T, s *Snapshot) string {
	t.Helper()
	var saved strings.Builder
	if err := s.Write(&saved, "test"); err != nil {
		t.Fatal(err)
	}
	return saved.String()
}
