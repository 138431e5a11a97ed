package args

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"plimsoll.dev/plimsoll/cshim"
)

// checker converts values and collects what is wrong with them. The ranges are C's.
type checker struct{ wrong field.ErrorList }

func (w *written) check() (*Args, error) {
	var c checker
	a := &Args{
		Observe: c.oneOf("mode", w.Mode, "Enforce", "Observe") == "Observe",
		Usage: Usage{
			Source:     c.oneOf("usage.source", w.Usage.Source, MetricsServer, Prometheus, None),
			Interval:   c.duration("usage.interval", w.Usage.Interval),
			Prometheus: w.Usage.Prometheus,
		},
		History: History{Period: c.period("usage.history", w.Usage.History), Store: c.store(w.Usage.Store)},
		ScaleUp: c.scaleUp(w.ScaleUp),
		Moves:   Moves{w.Moves.HotNodes, w.Moves.EmptyNodes, w.Moves.DeleteEmptyDirData, c.period("moves.after", w.Moves.After), w.Moves.MaxAtOnce},
		Votes: cshim.Weights{
			Spread:   c.voteWeight("votes.podTopologySpread", w.Votes.PodTopologySpread),
			Affinity: c.voteWeight("votes.interPodAffinity", w.Votes.InterPodAffinity),
		},
	}
	if a.Moves.MaxAtOnce < 1 {
		c.invalid("moves.maxAtOnce", a.Moves.MaxAtOnce, "must be at least 1")
	}
	if after, err := time.ParseDuration(string(w.Resize.After)); err == nil && after < time.Second {
		c.invalid("resize.after", string(w.Resize.After), "must be at least 1s")
	}
	a.Resize.After = c.duration("resize.after", w.Resize.After)
	if len(w.Defaults) > 0 {
		a.Defaults = map[string]string{}
	}
	for key, value := range w.Defaults {
		a.Defaults[key] = string(value)
	}
	a.Settings = cshim.Settings{
		IntervalMs:    a.Usage.Interval.Milliseconds(),
		MaxAgeMs:      c.duration("usage.maxAge", w.Usage.MaxAge).Milliseconds(),
		WarmUpMs:      c.duration("usage.warmUp", w.Usage.WarmUp).Milliseconds(),
		MaxHoldMs:     cshim.Forever,
		GuardNewNodes: cshim.FlagOf(a.ScaleUp.Named() && a.Usage.Source != None),
		ByRequests:    cshim.FlagOf(c.oneOf("capacityRatio.basis", w.CapacityRatio.Basis, "Usage", "Requests") == "Requests"),
		Weighted:      cshim.FlagOf(c.oneOf("preferences", w.Preferences, "Strict", "Weighted") == "Weighted"),
		Shortlist:     w.Shortlist,
	}
	a.Settings.CeilingBp[cshim.Memory] = c.ceiling("headroom.memoryCeilingPercent", w.Headroom.MemoryCeilingPercent)
	a.Settings.CeilingBp[cshim.CPU] = c.ceiling("headroom.cpuCeilingPercent", w.Headroom.CPUCeilingPercent)
	if !strings.EqualFold(string(w.Headroom.MaxHold), "forever") {
		a.Settings.MaxHoldMs = c.duration("headroom.maxHold", w.Headroom.MaxHold).Milliseconds()
	}
	c.shape(&w.CapacityRatio, &a.Settings)
	c.resources(&w.CapacityRatio, a)
	if len(c.wrong) == 0 {
		c.ranges(w, &a.Settings)
	}
	if len(c.wrong) > 0 {
		return nil, c.wrong.ToAggregate()
	}
	return a, nil
}

func (c *checker) invalid(name string, value any, rule string) {
	c.wrong = append(c.wrong, field.Invalid(field.NewPath(name), value, rule))
}

func (c *checker) oneOf(name, value string, allowed ...string) string {
	if !slices.Contains(allowed, value) {
		c.wrong = append(c.wrong, field.NotSupported(field.NewPath(name), value, allowed))
	}
	return value
}

func (c *checker) duration(name string, text scalar) time.Duration {
	duration, err := time.ParseDuration(string(text))
	if err != nil {
		c.invalid(name, string(text), "must be a duration with its unit, such as 30s or 5m")
	}
	return duration
}

func (c *checker) period(name string, text scalar) time.Duration {
	period := c.duration(name, text)
	if period < 0 {
		c.invalid(name, string(text), "must not be negative")
	}
	return period
}

func (c *checker) voteWeight(name string, weight int32) int32 {
	if weight < 0 || weight > cshim.MaxVoteWeight {
		c.invalid(name, weight, fmt.Sprintf("must be from 0 to %d", cshim.MaxVoteWeight))
	}
	return weight
}

func (c *checker) store(text string) types.NamespacedName {
	namespace, name, _ := strings.Cut(text, "/")
	if text != "" && len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		c.invalid("usage.store", text, "must be the namespace/name of a ConfigMap, such as plimsoll/plimsoll-history")
	}
	return types.NamespacedName{Namespace: namespace, Name: name}
}

// ceiling gives basis points. It saturates, so that a wild value stays out of range.
func (c *checker) ceiling(name string, percent float64) int32 {
	const largestFraction = 2 // as for a node's own ceiling
	if percent > 0 && percent <= largestFraction {
		c.invalid(name, percent, "is a percentage, and this would hold every pod: write 92 for 92%, or 0 for no line")
	}
	return int32(max(math.MinInt32, min(math.Round(100*percent), math.MaxInt32)))
}

func (c *checker) scaleUp(s ScaleUp) ScaleUp {
	c.oneOf("scaleUp.autoscaler", s.Autoscaler, Auto, None, ClusterAutoscaler, Karpenter)
	if len(validation.IsDNS1123Label(s.Namespace)) > 0 {
		c.invalid("scaleUp.namespace", s.Namespace, "must be the name of a namespace")
	}
	if s.MaxStandIns < 1 {
		c.invalid("scaleUp.maxStandIns", s.MaxStandIns, "must be at least 1")
	}
	return s
}

func (c *checker) shape(ratio *capacityRatio, s *cshim.Settings) {
	switch {
	case ratio.Shape != nil && ratio.Strategy != "":
		c.invalid("capacityRatio.strategy", ratio.Strategy, "cannot stand beside capacityRatio.shape: remove one")
	case ratio.Shape != nil:
		s.Strategy, s.PointCount = cshim.Shape, int32(len(ratio.Shape))
		for i, point := range ratio.Shape[:min(len(ratio.Shape), cshim.MaxPoints)] {
			s.Shape[i] = cshim.Point(point)
		}
	case ratio.Strategy != "" && c.oneOf("capacityRatio.strategy", ratio.Strategy, "Spread", "Pack") == "Pack":
		s.Strategy = cshim.Pack
	}
}

var builtInResources = map[v1.ResourceName]cshim.Resource{
	v1.ResourceMemory: cshim.Memory, v1.ResourceCPU: cshim.CPU, v1.ResourceEphemeralStorage: cshim.Storage,
}

func (c *checker) resources(ratio *capacityRatio, a *Args) {
	if ratio.Resources == nil {
		ratio.Resources = defaultResources
	}
	a.Settings.ScoredCount = int32(len(ratio.Resources))
	for i, entry := range ratio.Resources[:min(len(ratio.Resources), cshim.MaxScored)] {
		name := fmt.Sprintf("capacityRatio.resources[%d].name", i)
		scored := cshim.Scored{Resource: cshim.Extended, Weight: 1}
		if kind, builtIn := builtInResources[entry.Name]; builtIn {
			scored.Resource = kind
		} else if !schedutil.IsScalarResourceName(entry.Name) {
			c.invalid(name, entry.Name, "must be memory, cpu, ephemeral-storage or an extended resource such as nvidia.com/gpu")
		}
		if slices.Contains(a.Scored, entry.Name) {
			c.invalid(name, entry.Name, "is named twice")
		}
		if entry.Weight != nil {
			scored.Weight = *entry.Weight
		}
		a.Scored, a.Settings.Scored[i] = append(a.Scored, entry.Name), scored
	}
}

func (c *checker) ranges(w *written, s *cshim.Settings) {
	wrong, i := s.Prepare()
	entry := func(format string) string { return fmt.Sprintf("capacityRatio."+format, i) }
	switch wrong {
	case cshim.SettingInterval:
		c.invalid("usage.interval", w.Usage.Interval, "must be from 100ms to a year")
	case cshim.SettingMaxAge:
		c.invalid("usage.maxAge", w.Usage.MaxAge, "must be from 1ms to a year")
	case cshim.SettingWarmUp:
		c.invalid("usage.warmUp", w.Usage.WarmUp, "must be from 0 to a year")
	case cshim.SettingMaxHold:
		c.invalid("headroom.maxHold", w.Headroom.MaxHold, "must be from 0 to a year, or forever")
	case cshim.SettingMemoryCeiling:
		c.invalid("headroom.memoryCeilingPercent", w.Headroom.MemoryCeilingPercent, "must be from 0 to 100")
	case cshim.SettingCPUCeiling:
		c.invalid("headroom.cpuCeilingPercent", w.Headroom.CPUCeilingPercent, "must be from 0 to 100")
	case cshim.SettingShortlist:
		c.invalid("shortlist", w.Shortlist, fmt.Sprintf("must be from 1 to %d", cshim.MaxShortlist))
	case cshim.SettingResources:
		c.invalid("capacityRatio.resources", s.ScoredCount, fmt.Sprintf("must have 1 to %d entries", cshim.MaxScored))
	case cshim.SettingResourceWeight:
		c.invalid(entry("resources[%d].weight"), s.Scored[i].Weight, "must be from 1 to 100")
	case cshim.SettingShape:
		c.invalid("capacityRatio.shape", s.PointCount, fmt.Sprintf("must have 1 to %d points", cshim.MaxPoints))
	case cshim.SettingShapeUtilization:
		c.invalid(entry("shape[%d].utilization"), s.Shape[i].Utilization, "must be from 0 to 100, and above the one before")
	case cshim.SettingShapeScore:
		c.invalid(entry("shape[%d].score"), s.Shape[i].Score, "must be from 0 to 10")
	}
}
