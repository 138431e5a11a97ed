package setup

import (
	"encoding/json"
	"fmt"
	"io"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
)

// Read reads a file that holds a KubeSchedulerConfiguration, bare or in the chart's ConfigMap.
func Read(path string, stdin io.Reader) (*Setup, error) {
	file, err := manifest.Read(path, stdin)
	if err != nil {
		return nil, err
	}
	for _, document := range file.Documents {
		if text := configurationIn(document); len(text) > 0 {
			s, err := Parse(text, file.Name)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", file.Name, err)
			}
			return s, nil
		}
	}
	return nil, fmt.Errorf("%s holds no KubeSchedulerConfiguration", file.Name)
}

func configurationIn(document json.RawMessage) []byte {
	if manifest.KindOf(document).Kind == "KubeSchedulerConfiguration" {
		return document
	}
	var holder v1.ConfigMap
	if json.Unmarshal(document, &holder) != nil {
		return nil
	}
	return []byte(holder.Data[chartKey])
}
