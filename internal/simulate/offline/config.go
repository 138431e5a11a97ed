package offline

import (
	"fmt"

	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/validation"
)

// StockProfile returns the profile of a kube-scheduler that was given no configuration.
func StockProfile() (config.KubeSchedulerProfile, error) {
	stock, err := latest.Default()
	if err != nil {
		return config.KubeSchedulerProfile{}, err
	}
	return stock.Profiles[0], nil
}

// ParseConfig reads a KubeSchedulerConfiguration as kube-scheduler does. Each profile gets the
// file's percentageOfNodesToScore unless it has its own, and so can stand alone.
func ParseConfig(text []byte) (*config.KubeSchedulerConfiguration, error) {
	object, kind, err := scheme.Codecs.UniversalDecoder().Decode(text, nil, nil)
	if err != nil {
		return nil, err
	}
	parsed, ok := object.(*config.KubeSchedulerConfiguration)
	if !ok {
		return nil, fmt.Errorf("the kind is %s, not KubeSchedulerConfiguration", kind.Kind)
	}
	parsed.APIVersion = configv1.SchemeGroupVersion.String()
	if err := validation.ValidateKubeSchedulerConfiguration(parsed); err != nil {
		return nil, err
	}
	for i := range parsed.Profiles {
		if profile := &parsed.Profiles[i]; profile.PercentageOfNodesToScore == nil {
			profile.PercentageOfNodesToScore = parsed.PercentageOfNodesToScore
		}
	}
	return parsed, nil
}
