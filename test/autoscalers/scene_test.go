package autoscalers

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	. "plimsoll.dev/plimsoll/test/cluster"
)

const releasedMark = "moves.plimsoll.dev/released" // a label, and an annotation

// In a namespace with the label `closed`, no pod can be made. If its value is `silently`, no ReplicaSet can
// report that either, which is how the namespace looks while the controller manager is busy or down.
const closingPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: closed}
spec:
  matchConstraints:
    namespaceSelector: {matchExpressions: [{key: closed, operator: Exists}]}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
      - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [replicasets/status]}
  validations:
    - {expression: "request.operation == 'UPDATE' && namespaceObject.metadata.labels.closed != 'silently'", message: closed for new pods}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: closed},
 spec: {policyName: closed, validationActions: [Deny]}}`

// A scene is the Deployment `web` behind a Service, in a namespace and on nodes of its own, so that many can
// share a scheduler. It runs on on-demand, and one of its pods should move once begin has added a spot node.
type scene struct {
	*bed
	name      string
	replicas  int
	before    []*v1.Pod
	endpoints *Endpoints
}

func (b *bed) newScene(t *testing.T, name string, replicas int, edits ...func(*appsv1.Deployment)) *scene {
	t.Helper()
	s := &scene{bed: &bed{Cluster: b.For(t).In(name), t: t}, name: name, replicas: replicas}
	s.Apply(movesBinding("RoleBinding"))
	s.Create(onDemand(name+"-od", NodeLabel("scene", name)))
	deployment := Deployment(int32(replicas), rebalanced("web", map[int]string{1: "spot=1", 2: "spot=1,on-demand=1"}[replicas], OnlyOn("scene", name), Label("team", "shop")))
	for _, edit := range edits {
		edit(deployment)
	}
	s.Create(deployment)
	s.Settle("web", replicas)
	s.before, s.endpoints = s.Pods("web"), s.Serve("web", replicas)
	s.Eventually("the pods to be available", func() bool { return int(s.replicaSet().Status.AvailableReplicas) == replicas })
	s.watchOwners()
	return s
}

// watchOwners fails the test if a pod of the Deployment is ever without an owner.
func (s *scene) watchOwners() {
	var ownerless sync.Map
	factory := informers.NewSharedInformerFactoryWithOptions(s.Client, 0, informers.WithNamespace(s.name))
	_, err := factory.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: func(_, object any) {
		if pod := object.(*v1.Pod); pod.Labels[AppLabel] == "web" && len(pod.OwnerReferences) == 0 {
			ownerless.Store(pod.Name, true)
		}
	}})
	s.Must(err)
	factory.Start(s.Context().Done())
	factory.WaitForCacheSync(s.Context().Done())
	s.t.Cleanup(func() {
		for name := range ownerless.Range {
			s.t.Errorf("%s/%s had no owner", s.name, name)
		}
	})
}

func (s *scene) replicaSet() *appsv1.ReplicaSet {
	set, err := s.Client.AppsV1().ReplicaSets(s.name).Get(s.Context(), s.before[0].OwnerReferences[0].Name, metav1.GetOptions{})
	s.Must(err)
	return set
}

func (s *scene) spotNode() string { return s.name + "-spot" }

func (s *scene) begin() { s.Create(spot(s.spotNode(), NodeLabel("scene", s.name))) }

func (s *scene) await(what string, holds func() bool) {
	s.t.Helper()
	s.Eventually(what+" in "+s.name, holds)
}

func isReleased(pod *v1.Pod) bool {
	return pod.Labels[releasedMark]+pod.Annotations[releasedMark] != "" || metav1.GetControllerOf(pod) == nil
}

func (s *scene) awaitReleased() (released *v1.Pod) {
	s.t.Helper()
	s.await("a released pod", func() bool {
		return slices.ContainsFunc(s.Pods("web"), func(pod *v1.Pod) bool { released = pod; return isReleased(pod) })
	})
	return released
}

func (s *scene) awaitReplacement() {
	s.t.Helper()
	s.await("the replacement to be bound", func() bool { return s.Placed("web")[s.spotNode()] == 1 })
}

// awaitWords waits for an event that has all of them.
func (s *scene) awaitWords(reason string, words ...string) {
	s.t.Helper()
	s.await(fmt.Sprintf("an event %s with %q", reason, words), func() bool {
		return slices.ContainsFunc(s.Events(reason), func(event v1.Event) bool {
			return Count(words, func(word string) bool { return strings.Contains(event.Message, word) }) == len(words)
		})
	})
}

// setBudget covers the Deployment, and any other pod of its team.
func (s *scene) setBudget(limit string) {
	s.t.Helper()
	s.Apply("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: shop}, spec: {" + limit + ", selector: {matchLabels: {team: shop}}}}")
}

func (s *scene) setQuota(hard string) {
	s.t.Helper()
	s.Apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: shop}, spec: {hard: {" + hard + "}}}")
	s.await("the quota to be counted", func() bool {
		quota, err := s.Client.CoreV1().ResourceQuotas(s.name).Get(s.Context(), "shop", metav1.GetOptions{})
		return err == nil && len(quota.Status.Used) > 0
	})
}

// setClosed takes a value for closingPolicy's label, or "null".
func (s *scene) setClosed(how string) {
	s.t.Helper()
	s.Patch("namespace", s.name, "metadata: {labels: {closed: "+how+"}}")
	s.await("admission to follow", func() bool {
		_, err := s.Client.CoreV1().Pods(s.name).Create(s.Context(), Pod("probe"), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return (err == nil) == (how == "null")
	})
	sets, err := s.Client.AppsV1().ReplicaSets(s.name).List(s.Context(), metav1.ListOptions{})
	s.Must(err)
	for i := range sets.Items { // or each would wait out its backoff
		s.Patch("replicaset", sets.Items[i].Name, fmt.Sprintf("metadata: {annotations: {test/woken: %q}}", time.Now()))
	}
}

// awaitEnd waits until the Deployment has so many pods, all its own, and the Service sees just those.
func (s *scene) awaitEnd(replicas int, each func(*v1.Pod) bool) {
	s.t.Helper()
	s.await("the move to end", func() bool {
		pods := s.Pods("web")
		ready, _ := s.endpoints.Ready()
		return len(pods) == replicas && ready == replicas &&
			Count(pods, func(pod *v1.Pod) bool { return IsRunning(pod) && !isReleased(pod) && each(pod) }) == replicas
	})
}

func anyPod(*v1.Pod) bool { return true }

func (s *scene) isAsBefore(pod *v1.Pod) bool {
	return slices.ContainsFunc(s.before, func(old *v1.Pod) bool { return old.UID == pod.UID && maps.Equal(old.Labels, pod.Labels) })
}

func (s *scene) expectFewest(want int) {
	s.t.Helper()
	if _, fewest := s.endpoints.Ready(); fewest != want {
		s.t.Errorf("%s: at worst %d endpoints were ready, want %d\n%s", s.name, fewest, want, s.Describe())
	}
}

func (s *scene) expectMoved(fewest int) {
	s.t.Helper()
	s.awaitReplacement()
	s.awaitEnd(s.replicas, anyPod)
	s.expectFewest(fewest)
}

func (s *scene) expectUnmoved() {
	s.t.Helper()
	s.awaitEnd(s.replicas, s.isAsBefore)
	s.expectFewest(s.replicas)
}

// expectStoppedFirst is for a move of the other kind. One event tells how its pod went.
func (s *scene) expectStoppedFirst() {
	s.t.Helper()
	s.awaitWords("Rebalanced", "Its replacement goes to node "+s.spotNode())
	s.awaitReplacement()
	s.awaitEnd(s.replicas, anyPod)
}

// expectNoRoomKept fills what the spot node has left, to the last millicore.
func (s *scene) expectNoRoomKept() {
	s.t.Helper()
	left := fmt.Sprint(100_000-100*s.Placed("web")[s.spotNode()], "m")
	s.Create(Pod("filler", OnlyOn(v1.LabelHostname, s.spotNode()), Requests(left, "")))
	s.await("the kept room to be free", func() bool { return IsBound(s.Pod("filler")) })
}

// sideBySide runs subtests all at once. They mostly wait, and t.Parallel would run only one for each core.
func sideBySide(t *testing.T, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}
