package e2e

import (
	"io"
	"net/http"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "plimsoll.dev/plimsoll/test/cluster"
)

func claims(name string) PodOption {
	return func(pod *v1.PodTemplateSpec) {
		pod.Spec.ResourceClaims = []v1.PodResourceClaim{{Name: "device", ResourceClaimName: &name}}
	}
}

func TestAPodWithClaimsIsRefusedWhereNothingWouldAllocateThem(t *testing.T) {
	const (
		refusal  = "resourceClaims, which Plimsoll cannot allocate"
		noPlugin = "multiPoint: {disabled: [{name: DynamicResources}]"
	)
	oldServer := func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if r.URL.Path == "/version" {
			_, _ = io.WriteString(w, `{"major": "1", "minor": "33", "gitVersion": "v1.33.4"}`)
			return
		}
		apiServer.ServeHTTP(w, r)
	}
	withPlugins := func(plugins string) func(*bed) {
		return func(b *bed) {
			b.startWith(SchedulerOptions{Config: strings.Replace(bareProfile, "multiPoint: {", plugins, 1)})
		}
	}
	for name, test := range map[string]struct {
		start func(*bed)
		words []string
	}{
		"on Kubernetes 1.33": {func(b *bed) { b.startBehind(oldServer) }, []string{refusal, "before Kubernetes 1.34"}},
		"without the plugin": {withPlugins(noPlugin + ", "), []string{refusal, "lacks the plugin DynamicResources"}},
		"with Filter alone":  {withPlugins(noPlugin + "}, filter: {"), []string{refusal}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t, node("a"))
			test.start(b)
			b.expectHeld(b.try("trainer", claims("gpu")), test.words...)
			b.expectOn("a", "plain")
		})
	}
}

func TestAPodWithClaimsIsPlacedWhereTheyCanBeAllocated(t *testing.T) {
	b := newBed(t, node("a"))
	name := uniqueName("gpu") // a reset leaves claims behind
	b.Apply("{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: " + name + "}, spec: {}}")
	b.start("")
	b.Create(Pod("trainer", claims(name)))
	b.awaitOn("a", "trainer")
	claim, err := b.Client.ResourceV1().ResourceClaims(b.Namespace).Get(b.Context(), name, metav1.GetOptions{})
	if b.Must(err); claim.Status.Allocation == nil {
		t.Error("the pod was bound, and its claim was not allocated")
	}
}
