package offline

import (
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

func node(name, cpu string) *v1.Node {
	size := v1.ResourceList{v1.ResourceCPU: resource.MustParse(cpu), v1.ResourcePods: resource.MustParse("10")}
	return &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: v1.NodeStatus{Allocatable: size}}
}

func pod(name, cpu string) *v1.Pod {
	requests := v1.ResourceRequirements{Requests: v1.ResourceList{v1.ResourceCPU: resource.MustParse(cpu)}}
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, UID: types.UID(name)},
		Spec:       v1.PodSpec{Containers: []v1.Container{{Name: "main", Resources: requests}}},
	}
}

func stock(t *testing.T, objects ...runtime.Object) *Scheduler {
	t.Helper()
	profile, err := StockProfile()
	must(t, err)
	s, err := New(t.Context(), Options{Profile: profile, Repeatable: true}, objects...)
	must(t, err)
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func place(t *testing.T, s *Scheduler, pods ...*v1.Pod) (nodes []string) {
	t.Helper()
	for _, pod := range pods {
		decision, err := s.Place(t.Context(), pod)
		must(t, err)
		nodes = append(nodes, decision.Node)
	}
	return nodes
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPlacedPodsTakeRoomUntilRemoved(t *testing.T) {
	s := stock(t, node("b", "1"), node("a", "1"))
	expect(t, place(t, s, pod("p", "1"), pod("q", "1"), pod("r", "1")), "a", "b", "")
	must(t, s.Remove(pod("q", "1")))
	expect(t, place(t, s, pod("r", "1")), "b")

	done := pod("p", "1")
	done.Status.Phase = v1.PodSucceeded
	must(t, s.Add(done))
	expect(t, place(t, s, pod("s", "1")), "a")
}

func TestNodesComeAndGo(t *testing.T) {
	s := stock(t)
	expect(t, place(t, s, pod("p", "1")), "")
	must(t, s.Add(node("a", "4"), node("b", "2")))
	must(t, s.Remove(node("a", "4")))
	expect(t, place(t, s, pod("p", "1"), pod("q", "2")), "b", "")
	must(t, s.Add(node("b", "3")))
	expect(t, place(t, s, pod("q", "2")), "b")
}

func TestNothingIsPreempted(t *testing.T) {
	s := stock(t, node("a", "1"))
	urgent := pod("urgent", "1")
	urgent.Spec.Priority = new(int32(1000))
	expect(t, place(t, s, pod("p", "1"), urgent, urgent), "a", "", "")
	for _, plugin := range s.Framework().ListPlugins().PostFilter.Enabled {
		if plugin.Name == "DefaultPreemption" {
			t.Error("preemption is on")
		}
	}
}

func TestSurveyNamesTheFilterAndScoresTheRest(t *testing.T) {
	cordoned := node("cordoned", "8")
	cordoned.Spec.Unschedulable = true
	s := stock(t, node("small", "1"), cordoned, node("tight", "2"), node("roomy", "8"))
	survey, err := s.Survey(t.Context(), pod("p", "2"))
	must(t, err)
	expect(t, []string{survey.Refused["small"].Plugin(), survey.Refused["cordoned"].Plugin()}, "NodeResourcesFit", "NodeUnschedulable")
	scores, err := s.Score(t.Context(), survey, survey.Feasible)
	must(t, err)
	if len(scores) != 2 || scores[1].Name != "roomy" || scores[1].TotalScore <= scores[0].TotalScore {
		t.Errorf("scores: %+v", scores)
	}
}

func TestParseConfig(t *testing.T) {
	const head = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
	parsed, err := ParseConfig([]byte(head + "percentageOfNodesToScore: 40"))
	must(t, err)
	if got := *parsed.Profiles[0].PercentageOfNodesToScore; got != 40 {
		t.Errorf("the profile scores %d%% of the nodes, want 40", got)
	}
	if _, err := ParseConfig([]byte(head + "parallelism: -1")); err == nil || !strings.Contains(err.Error(), "parallelism") {
		t.Errorf("got %v, want the field's name", err)
	}
}
