package setup

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
)

// Read reads a file that holds a KubeSchedulerConfiguration, bare or in the chart's ConfigMap.
func Read(path string, stdin io.Reader) (*Setup, error) {
	file, err := manifest.Read(path, stdin)
	if err != nil {
		return nil, err
	}
	var texts [][]byte
	for _, document := range file.Documents {
		if text := configurationIn(document); len(text) > 0 {
			texts = append(texts, text)
		}
	}
	switch texts = slices.CompactFunc(texts, bytes.Equal); {
	case len(texts) == 0:
		return nil, fmt.Errorf("%s holds no KubeSchedulerConfiguration", file.Name)
	case len(texts) > 1:
		return nil, fmt.Errorf("%s holds more than one KubeSchedulerConfiguration: keep the one to use", file.Name)
	}
	s, err := Parse(texts[0], file.Name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	return s, nil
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
