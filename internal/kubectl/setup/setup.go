// Package setup finds the scheduler configuration to reason with.
package setup

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins"

	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/simulate/offline"
)

// recommended has the profiles that the chart installs. The first is that of config/scheduler.yaml.
const recommended = `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: plimsoll
    plugins: &plugins
      multiPoint: {enabled: [{name: Plimsoll, weight: 6}]}
      preScore: &replaced
        disabled: [{name: NodeResourcesFit}, {name: NodeResourcesBalancedAllocation}, {name: PodTopologySpread}, {name: InterPodAffinity}]
      score: *replaced
    pluginConfig: [{name: Plimsoll, args: {votes: &votes {podTopologySpread: 2, interPodAffinity: 2}}}]
  - schedulerName: plimsoll-pack
    plugins: *plugins
    pluginConfig: [{name: Plimsoll, args: {votes: *votes, capacityRatio: {strategy: Pack}}}]
`

// Setup is the profiles that have Plimsoll.
type Setup struct {
	Origin   string
	Profiles []*Profile // never empty
	Others   []string   // the names of the same scheduler's profiles without Plimsoll
	Notes    []string
	// Namespace is where the scheduler runs. The chart keeps its lease there.
	Namespace string
	// NoLabelPolicy says that nothing in the cluster acts on a namespace's scheduler label.
	NoLabelPolicy bool

	text   []byte
	forced *Profile
}

// Profile is a scheduler profile with Plimsoll's arguments.
type Profile struct {
	config.KubeSchedulerProfile
	Args     *args.Args
	Defaults *podinfo.Defaults
}

// DefaultOrigin is the Origin of the Defaults.
const DefaultOrigin = "the defaults"

// Defaults returns the recommended profiles.
func Defaults() (*Setup, error) { return Parse([]byte(recommended), DefaultOrigin) }

// Parse reads a KubeSchedulerConfiguration.
func Parse(text []byte, origin string) (*Setup, error) {
	parsed, err := offline.ParseConfig(text)
	if err != nil {
		return nil, err
	}
	s := &Setup{Origin: origin, text: text, Namespace: parsed.LeaderElection.ResourceNamespace}
	if len(parsed.Extenders) > 0 {
		s.Notes = append(s.Notes, "The scheduler's extenders are not asked.")
	}
	for _, profile := range parsed.Profiles {
		if err := s.add(profile); err != nil {
			return nil, fmt.Errorf("profile %s: %w", profile.SchedulerName, err)
		}
	}
	if len(s.Profiles) == 0 {
		return nil, errors.New("no profile enables Plimsoll")
	}
	return s, nil
}

func (s *Setup) add(profile config.KubeSchedulerProfile) error {
	enabled, foreign := keepKnownPlugins(profile.Plugins)
	if !enabled {
		s.Others = append(s.Others, profile.SchedulerName)
		return nil
	}
	var written runtime.Object
	for _, entry := range profile.PluginConfig {
		if entry.Name == args.PluginName {
			written = entry.Args
		}
	}
	decoded, err := args.Decode(written)
	if err != nil {
		return err
	}
	defaults, err := podinfo.ProfileDefaults(decoded.Defaults)
	if err != nil {
		return err
	}
	if len(foreign) > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("Profile %s runs here without %s, which this program lacks.", profile.SchedulerName, screen.List(foreign, 3)))
	}
	if decoded.Observe {
		s.Notes = append(s.Notes, fmt.Sprintf("Profile %s only observes. This is what it would do if it enforced.", profile.SchedulerName))
	}
	s.Profiles = append(s.Profiles, &Profile{profile, decoded, defaults})
	return nil
}

// keepKnownPlugins drops the plugins of a custom scheduler binary.
func keepKnownPlugins(p *config.Plugins) (plimsoll bool, foreign []string) {
	inTree := plugins.NewInTreeRegistry()
	for _, set := range []*config.PluginSet{
		&p.MultiPoint, &p.PreEnqueue, &p.QueueSort, &p.PreFilter, &p.Filter, &p.PostFilter, &p.PreScore, &p.Score,
		&p.Reserve, &p.Permit, &p.PreBind, &p.Bind, &p.PostBind,
	} {
		set.Enabled = slices.DeleteFunc(set.Enabled, func(entry config.Plugin) bool {
			plimsoll = plimsoll || entry.Name == args.PluginName
			unknown := entry.Name != args.PluginName && inTree[entry.Name] == nil
			if unknown && !slices.Contains(foreign, entry.Name) {
				foreign = append(foreign, entry.Name)
			}
			return unknown
		})
	}
	return plimsoll, foreign
}

// Force makes For return the named profile, whatever a pod asks for.
func (s *Setup) Force(name string) error {
	if s.forced = s.named(name); s.forced != nil {
		return nil
	}
	return fmt.Errorf("there is no Plimsoll profile %q in %s, only %s", name, s.Origin, screen.List(s.Names(), 10))
}

// Names lists the profiles.
func (s *Setup) Names() (names []string) {
	for _, profile := range s.Profiles {
		names = append(names, profile.SchedulerName)
	}
	return names
}

// For returns the profile that a pod names, or else the first.
func (s *Setup) For(schedulerName string) *Profile {
	if s.forced != nil {
		return s.forced
	}
	if profile := s.named(schedulerName); profile != nil {
		return profile
	}
	return s.Profiles[0]
}

// Has says whether a profile of this name has Plimsoll.
func (s *Setup) Has(schedulerName string) bool { return s.named(schedulerName) != nil }

// Places says whether Plimsoll decides for the pods that name this scheduler.
func (s *Setup) Places(schedulerName string) bool {
	profile := s.named(schedulerName)
	return profile != nil && !profile.Args.Observe
}

func (s *Setup) named(name string) *Profile {
	if i := slices.IndexFunc(s.Profiles, func(p *Profile) bool { return p.SchedulerName == name }); i >= 0 {
		return s.Profiles[i]
	}
	return nil
}
