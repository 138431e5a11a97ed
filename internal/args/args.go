// Package args reads the plugin's arguments.
package args

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/usage"
)

// PluginName is the plugin's name in a profile.
const PluginName = "Plimsoll"

// PassedOver is the plugin's reason for a node that could take a pod, but that has no part in the vote.
const PassedOver = "node(s) were passed over for better ones"

// The values of usage.source and scaleUp.autoscaler.
const (
	None              = "None"
	MetricsServer     = "MetricsServer"
	Prometheus        = "Prometheus"
	Auto              = "Auto"
	ClusterAutoscaler = "ClusterAutoscaler"
	Karpenter         = "Karpenter"
)

// Args are checked arguments, with their defaults filled in.
type Args struct {
	Observe  bool
	Usage    Usage
	History  History
	ScaleUp  ScaleUp
	Moves    Moves
	Resize   Resize
	Votes    cshim.Weights
	Defaults map[string]string // annotations without their prefix, for pods that lack them
	Scored   []v1.ResourceName // in the order of Settings.Scored
	Settings cshim.Settings
}

// Usage says where samples come from. Profiles with equal values share a poller.
type Usage struct {
	Source     string
	Interval   time.Duration
	Prometheus usage.PrometheusConfig
}

// History says for how long, and where, start sizes and peaks are kept.
type History struct {
	Period time.Duration
	Store  types.NamespacedName // of a ConfigMap; empty for none
}

// Moves is the argument of that name.
type Moves struct {
	HotNodes, EmptyNodes, DeleteEmptyDirData bool
	After                                    time.Duration
	MaxAtOnce                                int32
}

// Resize is the argument of that name.
type Resize struct{ After time.Duration }

// ScaleUp is the argument of that name.
type ScaleUp struct {
	Autoscaler  string `json:"autoscaler"`
	Namespace   string `json:"namespace"`
	MaxStandIns int32  `json:"maxStandIns"`
}

// Named says whether the operator has named an autoscaler. With Auto there may turn out to be none.
func (s ScaleUp) Named() bool { return s.Autoscaler != Auto && s.Autoscaler != None }

// written is the arguments as an operator writes them.
type written struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Mode       string `json:"mode"`
	Usage      struct {
		Source     string                 `json:"source"`
		Interval   scalar                 `json:"interval"`
		MaxAge     scalar                 `json:"maxAge"`
		WarmUp     scalar                 `json:"warmUp"`
		History    scalar                 `json:"history"`
		Store      string                 `json:"store"`
		Prometheus usage.PrometheusConfig `json:"prometheus"`
	} `json:"usage"`
	Headroom struct {
		MemoryCeilingPercent float64 `json:"memoryCeilingPercent"`
		CPUCeilingPercent    float64 `json:"cpuCeilingPercent"`
		MaxHold              scalar  `json:"maxHold"`
	} `json:"headroom"`
	CapacityRatio capacityRatio `json:"capacityRatio"`
	Preferences   string        `json:"preferences"`
	Shortlist     int32         `json:"shortlist"`
	Votes         struct {
		PodTopologySpread int32 `json:"podTopologySpread"`
		InterPodAffinity  int32 `json:"interPodAffinity"`
	} `json:"votes"`
	ScaleUp ScaleUp `json:"scaleUp"`
	Moves   struct {
		HotNodes           bool   `json:"hotNodes"`
		EmptyNodes         bool   `json:"emptyNodes"`
		DeleteEmptyDirData bool   `json:"deleteEmptyDirData"`
		After              scalar `json:"after"`
		MaxAtOnce          int32  `json:"maxAtOnce"`
	} `json:"moves"`
	Resize struct {
		After scalar `json:"after"`
	} `json:"resize"`
	Defaults map[string]scalar `json:"defaults"`
}

type capacityRatio struct {
	Strategy  string     `json:"strategy"`
	Basis     string     `json:"basis"`
	Resources []weighted `json:"resources"`
	Shape     []struct {
		Utilization int32 `json:"utilization"`
		Score       int32 `json:"score"`
	} `json:"shape"`
}

type weighted struct {
	Name   v1.ResourceName `json:"name"`
	Weight *int32          `json:"weight"`
}

// scalar takes any value as text, so that a wrong one is reported under its field's name.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(s)) != nil {
		*s = scalar(data)
	}
	return nil
}

// Lists get their defaults after decoding, which would merge entries into them.
func defaults() written {
	w := written{Mode: "Enforce", Preferences: "Strict", Shortlist: 32}
	w.Usage.Source, w.Usage.Interval, w.Usage.MaxAge, w.Usage.WarmUp = MetricsServer, "15s", "3m", "2m"
	w.Headroom.MemoryCeilingPercent, w.Headroom.MaxHold = 85, "5m"
	w.Usage.History, w.Moves.After, w.Moves.MaxAtOnce = "192h", "5m", 3
	w.CapacityRatio.Basis, w.Resize.After = "Usage", "24h"
	w.ScaleUp = ScaleUp{Autoscaler: Auto, Namespace: "plimsoll", MaxStandIns: 100}
	return w
}

var defaultResources = []weighted{{v1.ResourceMemory, new(int32(2))}, {v1.ResourceCPU, new(int32(1))}}

// Decode reads the args of a pluginConfig entry. Nil gives the defaults.
func Decode(object runtime.Object) (*Args, error) {
	w := defaults()
	if object != nil {
		raw, ok := object.(*runtime.Unknown)
		if !ok {
			return nil, fmt.Errorf("args: want JSON or YAML in a runtime.Unknown, got %T", object)
		}
		if err := w.read(raw.Raw); err != nil {
			return nil, fmt.Errorf("args: %w", err)
		}
	}
	return w.check()
}

func (w *written) read(raw []byte) error {
	if len(bytes.TrimSpace(raw)) == 0 {
		return nil
	}
	data, err := yaml.YAMLToJSONStrict(raw)
	if err != nil {
		return err
	}
	unknownKeys, err := strictjson.UnmarshalStrict(data, w)
	if err != nil {
		return err
	}
	return errors.Join(unknownKeys...)
}
