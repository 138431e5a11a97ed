package setup

import (
	"context"
	"encoding/json"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
)

// The forms of the chart's policy for the namespace label.
var labelPolicies = []struct {
	version, resource, kind string
	byDefault               bool // the chart installs it wherever it is served
}{
	{"admissionregistration.k8s.io/v1", "mutatingadmissionpolicies", "MutatingAdmissionPolicy", true},
	{"admissionregistration.k8s.io/v1beta1", "mutatingadmissionpolicies", "MutatingAdmissionPolicy", true},
	{"policies.kyverno.io/v1", "mutatingpolicies", "MutatingPolicy", false},
	{"policies.kyverno.io/v1beta1", "mutatingpolicies", "MutatingPolicy", false},
	{"kyverno.io/v1", "clusterpolicies", "ClusterPolicy", false},
}

// LacksLabelPolicy is true only if it is certain that the cluster has no such policy. Where Plimsoll
// is yet to be installed, the chart must also be unable to bring one.
func LacksLabelPolicy(ctx context.Context, client kubernetes.Interface, installed bool) bool {
	server := client.Discovery().RESTClient()
	for _, policy := range labelPolicies {
		// Anyone may ask what is served, but only some may read a policy.
		var served metav1.APIResourceList
		text, err := server.Get().AbsPath("/apis", policy.version).DoRaw(ctx)
		if !apierrors.IsNotFound(err) && (err != nil || json.Unmarshal(text, &served) != nil) {
			return false
		}
		if !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == policy.resource }) {
			continue
		}
		if _, err := server.Get().AbsPath("/apis", policy.version, policy.resource, chartName).DoRaw(ctx); policy.byDefault && !installed || !apierrors.IsNotFound(err) {
			return false
		}
	}
	return true
}

// IsLabelPolicy says whether a manifest is that policy.
func IsLabelPolicy(object manifest.Object) bool {
	for _, policy := range labelPolicies {
		if object.GetName() == chartName && object.GetObjectKind().GroupVersionKind().Kind == policy.kind {
			return true
		}
	}
	return false
}
