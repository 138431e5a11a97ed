package setup

import (
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
)

func TestInstalledFindsTheConfigurationInForce(t *testing.T) {
	text := func(profile string) string {
		return fmt.Sprintf(`apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles: [{schedulerName: %s, plugins: {multiPoint: {enabled: [{name: Plimsoll}]}}}]`, profile)
	}
	meta := func(path string, created int64) metav1.ObjectMeta {
		namespace, name, _ := strings.Cut(path, "/")
		return metav1.ObjectMeta{
			Namespace: namespace, Name: name, CreationTimestamp: metav1.Unix(created, 0),
			Labels: map[string]string{"app.kubernetes.io/name": "plimsoll"},
		}
	}
	holder := func(path string, created int64, profile string) *v1.ConfigMap {
		return &v1.ConfigMap{ObjectMeta: meta(path, created), Data: map[string]string{"scheduler.yaml": text(profile)}}
	}
	replica := func(path string, created int64, ready v1.ConditionStatus, profile string) *v1.Pod {
		pod := &v1.Pod{ObjectMeta: meta(path, created)}
		pod.Annotations = map[string]string{"config/scheduler.yaml": text(profile) + "\n"}
		pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodReady, Status: ready}}
		return pod
	}
	mounting := func(configMap string) *v1.Pod {
		pod := replica("plimsoll/a", 1, v1.ConditionTrue, "")
		source := &v1.ConfigMapVolumeSource{LocalObjectReference: v1.LocalObjectReference{Name: configMap}}
		pod.Annotations, pod.Spec.Volumes = nil, []v1.Volume{{Name: "config", VolumeSource: v1.VolumeSource{ConfigMap: source}}}
		return pod
	}
	usual := holder("plimsoll/plimsoll", 1, "new")
	first, second := holder("plimsoll/plimsoll-z", 1, "old"), holder("plimsoll/plimsoll-b", 2, "new")
	for name, test := range map[string]struct {
		objects []runtime.Object
		want    string
	}{
		"a finished rollout":    {[]runtime.Object{usual, replica("plimsoll/a", 1, "True", "new")}, "new from ConfigMap plimsoll/plimsoll, 0 notes"},
		"no replica is ready":   {[]runtime.Object{usual, replica("plimsoll/a", 1, "False", "old")}, "new from ConfigMap plimsoll/plimsoll, 0 notes"},
		"a tenant's look-alike": {[]runtime.Object{usual, replica("shop/a", 1, "True", "old")}, "new from ConfigMap plimsoll/plimsoll, 0 notes"},
		"a stalled rollout": {
			[]runtime.Object{usual, replica("plimsoll/a", 1, "False", "new"), replica("plimsoll/b", 2, "True", "old")},
			"old from Pod plimsoll/b, 1 notes",
		},
		"kustomize":          {[]runtime.Object{first, second}, "new from ConfigMap plimsoll/plimsoll-b, 0 notes"},
		"kustomize, stalled": {[]runtime.Object{first, second, mounting("plimsoll-z")}, "old from ConfigMap plimsoll/plimsoll-z, 1 notes"},
		"two namespaces":     {[]runtime.Object{first, holder("shop/plimsoll", 2, "new")}, "both have one"},
	} {
		s, err := Installed(t.Context(), fake.NewClientset(test.objects...))
		got := fmt.Sprint(err)
		if s != nil {
			got = fmt.Sprintf("%s from %s, %d notes", s.Profiles[0].SchedulerName, s.Origin, len(s.Notes))
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
