// Package standin asks an autoscaler for nodes on behalf of pods that only Plimsoll holds.
//
// To an autoscaler such a pod fits an existing node. Its stand-in is an unschedulable pod that fits
// none, and that a new node of the right pool would take.
package standin

import (
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

const (
	// Label is on every stand-in. Its value tells workloads apart.
	Label = podinfo.Prefix + "stand-in"
	// Karpenter ignores a pod that names hostnames, so the nodes to avoid carry this label instead.
	existingLabel = podinfo.Prefix + "existing"
	// No scheduler has this name, so a stand-in is never bound.
	schedulerName = "plimsoll-stand-in"

	podAnnotation     = "stand-in.plimsoll.dev/pod"  // namespace/name
	nodeAnnotation    = "stand-in.plimsoll.dev/node" // of a pod that is to be moved
	profileAnnotation = "stand-in.plimsoll.dev/profile"
	specAnnotation    = "stand-in.plimsoll.dev/spec" // a digest, since admission may edit the spec
)

// Config is one profile's settings.
type Config struct {
	args.ScaleUp
	Profile  string
	Settings *cshim.Settings
	Resolver *podinfo.Resolver // with the profile's defaults
	// Buyer names the autoscaler to ask at the moment, or is args.None. It resolves Auto.
	Buyer func() string
}

// karpenter is for a reconcile, which first copies Buyer to Autoscaler so that it cannot change midway.
func (c *Config) karpenter() bool { return c.Autoscaler == args.Karpenter }

// Need is a pod that no existing node will do for: a held one, or one that is to be moved.
type Need struct {
	Pod       *v1.Pod
	Rules     *cshim.Rules
	Choice    cshim.Choice
	Demand    cshim.Demand
	Waits     bool                  // only its first choice will do
	Preferred []v1.NodeSelectorTerm // its heaviest node affinity terms
	Allowed   func() []*v1.Node     // by the stock rules
	Since     time.Time
	Tried     time.Time // when it was last tried on the nodes
}

// nameFor is the same after a restart, so a pod never has two stand-ins.
func nameFor(pod types.UID) string { return "stand-in-" + string(pod) }
