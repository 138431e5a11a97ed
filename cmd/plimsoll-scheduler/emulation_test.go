package main

import (
	"strings"
	"testing"

	utilversion "k8s.io/apimachinery/pkg/util/version"
	apiversion "k8s.io/apimachinery/pkg/version"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	kubeversion "k8s.io/component-base/version"
	"k8s.io/kubernetes/pkg/features"
)

func TestServedVersion(t *testing.T) {
	for name, test := range map[string]struct {
		info apiversion.Info
		want string
	}{
		"plain":           {apiversion.Info{Major: "1", Minor: "34", GitVersion: "v1.34.3"}, "1.34"},
		"EKS":             {apiversion.Info{Major: "1", Minor: "33+", GitVersion: "v1.33.5-eks-113cf36"}, "1.33"},
		"emulating":       {apiversion.Info{Major: "1", Minor: "37", EmulationMajor: "1", EmulationMinor: "35"}, "1.35"},
		"only gitVersion": {apiversion.Info{GitVersion: "v1.35.1+k3s1"}, "1.35"},
		"unstamped build": {apiversion.Info{Major: "1", Minor: "37", GitVersion: "v0.0.0-master"}, "1.37"},
	} {
		if got, err := servedVersion(&test.info); err != nil || got.String() != test.want {
			t.Errorf("%s: got %v, %v; want %s", name, got, err, test.want)
		}
	}
	for _, text := range []string{"", "latest", "v0.0.0-master"} {
		_, err := servedVersion(&apiversion.Info{GitVersion: text})
		if err == nil || !strings.Contains(err.Error(), "--emulated-version") {
			t.Errorf("%q: got %v, want an error that names the way out", text, err)
		}
	}
}

func TestChooseEmulation(t *testing.T) {
	built := utilversion.MustParse("v1.37.3")
	for _, test := range []struct {
		server, want string
		withoutDRA   bool
	}{
		{"1.29", "1.34", true},
		{"1.33", "1.34", true},
		{"1.34", "1.34", false},
		{"1.36", "1.36", false},
		{"1.37", "1.37", false},
		{"1.40", "1.37", false},
	} {
		got, err := chooseEmulation(utilversion.MustParse(test.server), built)
		if err != nil || got.version.String() != test.want || got.withoutDRA != test.withoutDRA {
			t.Errorf("got %+v, %v; want %+v", got, err, test)
		}
	}
	_, err := chooseEmulation(utilversion.MustParse("1.28"), built)
	for _, want := range []string{"too old", "1.28", "1.29 or later", "Upgrade the cluster"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// This fails when Kubernetes is upgraded to a minor that can no longer do without DRA. Raise
// oldestServer then.
func TestOldestServerCanBeSuited(t *testing.T) {
	chosen, err := chooseEmulation(oldestServer, utilversion.MustParse(kubeversion.DefaultKubeBinaryVersion))
	if err != nil {
		t.Fatal(err)
	}
	gates := utilfeature.DefaultMutableFeatureGate.DeepCopy()
	if err := gates.SetEmulationVersion(chosen.version); err != nil {
		t.Fatal(err)
	}
	if err := turnOffDRA(gates); err != nil {
		t.Fatal(err)
	}
	for gate, want := range map[featuregate.Feature]bool{
		features.DynamicResourceAllocation: false,
		features.DRAPrioritizedList:        false,
		features.PodLevelResources:         true,
	} {
		if gates.Enabled(gate) != want {
			t.Errorf("%s is %t", gate, !want)
		}
	}
}
