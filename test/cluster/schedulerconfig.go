package cluster

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	schedulerconfig "k8s.io/kube-scheduler/config/v1"
	"sigs.k8s.io/yaml"
)

// SchedulerOptions say how to run a scheduler. The zero value is config/scheduler.yaml, with four
// samples a second and no leader election.
type SchedulerOptions struct {
	// Args is YAML to merge into Plimsoll's arguments in every profile that has them:
	// "headroom: {maxHold: 3s}". A null removes a key.
	Args string
	// Stock runs the default plugins alone, under the scheduler name `plimsoll`.
	Stock bool
	// Config is the text of a KubeSchedulerConfiguration to use in place of config/scheduler.yaml.
	// Nothing in it changes but the connection, the leader election, and what Args says.
	Config string
	// LeaderElect turns leader election on, with the configuration's lease and a short term.
	LeaderElect bool
	// Kubeconfig is a path, as from KubeconfigFor. The default is that of SchedulerUser.
	Kubeconfig string
	// QPS limits its requests a second, and their burst. The default is 2,000.
	QPS int32
	// Binary overrides EnvScheduler.
	Binary string
	// Flags are appended to the command line.
	Flags []string
}

// SampleInterval is the usage.interval of a scheduler whose options do not set one.
const SampleInterval = 250 * time.Millisecond

const stockConfig = `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles: [{schedulerName: ` + SchedulerName + `}]
`

func (o SchedulerOptions) render() ([]byte, error) {
	text, patches := []byte(o.Config), []string{o.Args}
	if o.Stock {
		text = []byte(stockConfig)
	} else if o.Config == "" {
		var err error
		if text, err = os.ReadFile(RepoPath("config/scheduler.yaml")); err != nil {
			return nil, err
		}
		patches = []string{"usage: {interval: " + SampleInterval.String() + "}", o.Args}
	}
	var config schedulerconfig.KubeSchedulerConfiguration
	if err := yaml.UnmarshalStrict(text, &config); err != nil {
		return nil, fmt.Errorf("the scheduler's configuration: %w", err)
	}
	for _, profile := range config.Profiles {
		for i, entry := range profile.PluginConfig {
			if entry.Name != "Plimsoll" {
				continue
			}
			merged, err := mergeYAML(entry.Args.Raw, patches)
			if err != nil {
				return nil, fmt.Errorf("the plugin's arguments: %w", err)
			}
			profile.PluginConfig[i].Args.Raw = merged
		}
	}
	config.ClientConnection.Kubeconfig = o.Kubeconfig
	config.ClientConnection.Burst = cmp.Or(o.QPS, 2000)
	config.ClientConnection.QPS = float32(config.ClientConnection.Burst)
	election := &config.LeaderElection
	election.LeaderElect = &o.LeaderElect
	election.LeaseDuration.Duration, election.RenewDeadline.Duration, election.RetryPeriod.Duration = leaseDuration, renewDeadline, retryPeriod
	return yaml.Marshal(config)
}

const (
	leaseDuration = 8 * time.Second
	renewDeadline = 7 * time.Second
	retryPeriod   = 500 * time.Millisecond
)

func mergeYAML(document []byte, patches []string) ([]byte, error) {
	if len(document) == 0 {
		document = []byte("{}")
	}
	for _, text := range patches {
		if text == "" {
			continue
		}
		patch, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			return nil, err
		}
		if document, err = jsonpatch.MergePatch(document, patch); err != nil {
			return nil, err
		}
	}
	return document, nil
}

// RepoPath turns a path from the repository's root into an absolute one.
func RepoPath(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(repoRoot(), path)
}

// repoRoot is the nearest directory with a go.mod, from the working directory up.
var repoRoot = sync.OnceValue(func() string {
	start, _ := os.Getwd()
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return start
})
