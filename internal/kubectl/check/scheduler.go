package check

import (
	"fmt"
	"slices"
	"strings"

	"plimsoll.dev/plimsoll/internal/kubectl/rules"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/setup"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// knowsProfiles is false if the configuration is only the defaults.
func (c *Checker) knowsProfiles() bool { return c.setup.Origin != setup.DefaultOrigin }

func (s *subject) checkScheduler() {
	if s.checkSchedulerName() {
		return
	}
	keys := ruleKeys(s.pod.Annotations)
	if len(keys) == 0 || s.setup.Places(s.scheduler) {
		return
	}
	profile := s.setup.For(s.scheduler).SchedulerName
	problem := fmt.Sprintf("Its pods go to %s, which does not act on %s.", s.scheduler, screen.List(keys, 3))
	fix := fmt.Sprintf("Set schedulerName: %s, and see that this profile is in mode Enforce.", profile)
	if s.resolver.LabelWorks && rules.IsDefault(s.scheduler) && !s.resolver.Spares(s.pod) && s.resolver.Namespace(s.pod.Namespace) == nil {
		problem = fmt.Sprintf("Unless its namespace has the label %s, its%s", podinfo.SchedulerLabel, strings.TrimPrefix(problem, "Its"))
	}
	s.report(Advice, NotPlacedByPlimsoll, problem, fix)
}

// checkSchedulerName says whether it found the name wrong. A cluster keeps no list of its schedulers,
// so only a slip for a known name is certain.
func (s *subject) checkSchedulerName() (wrong bool) {
	known := slices.Concat(rules.DefaultSchedulers, s.setup.Names(), s.setup.Others)
	if slices.Contains(known, s.scheduler) || s.pods.working.Has(s.scheduler) {
		return false
	}
	problem := fmt.Sprintf("Its schedulerName, %s, is not that of a known scheduler. Unless one runs under that name, its pods stay Pending with no event.", s.scheduler)
	switch meant, ours := nearest(s.scheduler, known), strings.Contains(strings.ToLower(s.scheduler), "plimsoll"); {
	case meant != "":
		s.report(Error, UnknownScheduler, problem, fmt.Sprintf("Write %s.", meant))
	case ours:
		s.report(errorIf(s.knowsProfiles()), UnknownScheduler, problem, fmt.Sprintf("The profiles are %s.", screen.List(s.setup.Names(), 6)))
	case len(s.cluster.Nodes) > 0:
		s.report(Advice, UnknownScheduler, problem, "See that it is installed: no bound pod names it.")
	default:
		return false
	}
	return true
}
