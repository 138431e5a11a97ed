package kubectl

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFromReadsEveryFileAndFolder(t *testing.T) {
	const pods = `{"kind": "PodList", "apiVersion": "v1", "items": [{"metadata": {"namespace": "%s", "name": "p"},
  "spec": {"nodeName": "a", "containers": [{"name": "c", "resources": {"requests": {"memory": "1Gi"}}}]}}]}`
	root := t.TempDir()
	for path, text := range map[string]string{ // as `kubectl cluster-info dump --output-directory` writes them
		"nodes.json":            `{"kind": "NodeList", "apiVersion": "v1", "items": [{"metadata": {"name": "a"}, "status": {"capacity": {"memory": "4Gi", "pods": "9"}}}]}`,
		"default/pods.json":     fmt.Sprintf(pods, "default"),
		"default/events.json":   `{"kind": "EventList", "apiVersion": "v1", "items": null}`,
		"default/p/logs.txt":    "==== START logs for container c of pod default/p ====",
		"kube-system/pods.json": fmt.Sprintf(pods, "kube-system"),
	} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o700))
		must(t, os.WriteFile(filepath.Join(root, path), []byte(text), 0o600))
	}
	nodes := filepath.Join(root, "nodes.json")
	for want, flags := range map[string][]string{
		"with 2 pods": {"--from", root},
		"only namespace default and namespace kube-system, so nodes may be fuller": {"--from", root},
		"with 1 pod":              {"--from", nodes, "--from", "-"},
		"takes nothing beside it": {"--from", version1, "--from", nodes},
		"only one of":             {"--from", "-", "--from", "-"},
		"it takes one file":       {"--from", nodes, "--config", "a.yaml", "--config", "b.yaml"},
	} {
		output, _ := run(t, fmt.Sprintf(pods, "shop"), append([]string{"explain", "node/a"}, flags...)...)
		says(t, output, want)
	}
	output, _ := run(t, strings.Replace(fmt.Sprintf(pods, "shop"), `"a"`, `"b"`, 1), "nodes", "--from", nodes, "--from", "-")
	says(t, output, "on nodes that were not given: b")
	config := "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, parallelism: %d}\n---\n"
	output, _ = run(t, fmt.Sprintf(config+config, 1, 2), "nodes", "--from", nodes, "--config", "-")
	says(t, output, "more than one KubeSchedulerConfiguration")
}
