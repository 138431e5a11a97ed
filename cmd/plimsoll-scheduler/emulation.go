package main

import (
	"fmt"
	"slices"

	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/component-base/featuregate"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/features"
)

// emulationReach is how many minors back kube-scheduler can emulate.
const emulationReach = 3

// oldestServer is the oldest minor in docs/versions.md. Servers from here to the oldest that can
// be emulated lack only resource.k8s.io/v1 of what the scheduler watches.
var oldestServer = utilversion.MajorMinor(1, 29)

// emulation is how the scheduler behaves to suit one API server.
type emulation struct {
	version    *utilversion.Version
	withoutDRA bool
}

func chooseEmulation(server, built *utilversion.Version) (emulation, error) {
	newest := utilversion.MajorMinor(built.Major(), built.Minor())
	oldest := newest.SubtractMinor(emulationReach)
	switch {
	case server.LessThan(oldestServer):
		return emulation{}, fmt.Errorf("the API server is too old: it runs Kubernetes %s, and this Plimsoll needs %s or later. "+
			"Upgrade the cluster, or leave its pods with the default scheduler", server, oldestServer)
	case server.LessThan(oldest):
		return emulation{version: oldest, withoutDRA: true}, nil
	case server.LessThan(newest):
		return emulation{version: server}, nil
	default:
		return emulation{version: newest}, nil
	}
}

func (e emulation) log(logger klog.Logger, server *utilversion.Version) {
	logger = logger.WithValues("server", server.String(), "emulatedVersion", e.version.String())
	switch {
	case e.withoutDRA:
		logger.Info("The API server has no resource.k8s.io/v1, so dynamic resource allocation is off. " +
			"Pods with resourceClaims are refused: leave them to the default scheduler, or upgrade the cluster")
	case server.GreaterThan(e.version.AddMinor(1)):
		logger.Info("The API server is more than one minor newer than this scheduler, " +
			"which may ignore newer rules on pods. Upgrade Plimsoll")
	default:
		logger.Info("Chose the emulated version to suit the API server")
	}
}

// turnOffDRA turns off dynamic resource allocation and every gate that depends on it, except those
// that the operator set.
func turnOffDRA(gates featuregate.MutableVersionedFeatureGate) error {
	dependencies := gates.Dependencies()
	var needsDRA func(featuregate.Feature) bool
	needsDRA = func(gate featuregate.Feature) bool {
		return gate == features.DynamicResourceAllocation || slices.ContainsFunc(dependencies[gate], needsDRA)
	}
	off := map[string]bool{}
	for gate := range gates.GetAll() {
		if needsDRA(gate) && gates.Enabled(gate) && !gates.ExplicitlySet(gate) {
			off[string(gate)] = false
		}
	}
	if err := gates.SetFromMap(off); err != nil {
		return fmt.Errorf("turning off dynamic resource allocation, which the API server lacks: %w", err)
	}
	return nil
}
