package setup

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// test/kubectl has the cases that its API server can play.
func TestTheLabelIsSaidToDoNothingOnlyWhereThatIsCertain(t *testing.T) {
	const native, kyverno = "/apis/admissionregistration.k8s.io/v1beta1", "/apis/policies.kyverno.io/v1"
	for name, row := range map[string]struct {
		served           string
		policy           int
		installed, lacks bool
	}{
		"an older cluster":               {lacks: true},
		"an older cluster, installed":    {installed: true, lacks: true},
		"Kyverno, with no policy":        {kyverno, http.StatusNotFound, true, true},
		"Kyverno, with the policy":       {kyverno, http.StatusOK, true, false},
		"the beta, before an install":    {native, http.StatusNotFound, false, false},
		"the policy may not be read":     {native, http.StatusForbidden, true, false},
		"the server fails for some time": {native, http.StatusInternalServerError, true, false},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case row.served:
				fmt.Fprint(w, `{"resources": [{"name": "mutatingadmissionpolicies"}, {"name": "mutatingpolicies"}]}`)
			case row.served + "/mutatingadmissionpolicies/plimsoll", row.served + "/mutatingpolicies/plimsoll":
				w.WriteHeader(row.policy)
			default:
				http.NotFound(w, r)
			}
		}))
		if got := LacksLabelPolicy(t.Context(), kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL}), row.installed); got != row.lacks {
			t.Errorf("%s: got %t", name, got)
		}
		server.Close()
	}
}
