package autoscalers

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const (
	envClusterAutoscaler = "PLIMSOLL_CLUSTER_AUTOSCALER"
	envKarpenter         = "PLIMSOLL_KARPENTER"
	envKarpenterSource   = "PLIMSOLL_KARPENTER_SOURCE"
)

// A policy says which nodes each autoscaler removes, and when.
type policy struct {
	clusterAutoscalerFlags, karpenterFlags []string
	disruption                             string // of each NodePool
}

var (
	// Only three of Cluster Autoscaler's waits are shortened, from 10, 10 and 5 minutes.
	byDefault = policy{clusterAutoscalerFlags: []string{"--scale-down-delay-after-add=20s", "--scale-down-unneeded-time=20s", "--unremovable-node-recheck-timeout=10s"}}

	onlyEmptyNodes = policy{
		clusterAutoscalerFlags: []string{
			"--scan-interval=1s", "--kube-client-qps=100", "--node-delete-delay-after-taint=0s",
			"--scale-down-delay-after-add=0s", "--scale-down-unneeded-time=3s", "--unremovable-node-recheck-timeout=1s",
			"--scale-down-utilization-threshold=0.001", "--ignore-daemonsets-utilization", "--ignore-mirror-pods-utilization",
		},
		karpenterFlags: []string{"--batch-max-duration=5s"},
		disruption:     "disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 3s, budgets: [{nodes: 100%}]}",
	}
)

const kwokConfig = `
apiVersion: v1alpha1
readNodesFrom: configmap
configmap: {name: kwok-provider-templates}
nodegroups: {fromNodeLabelKey: pool}
nodes: {skipTaint: true}
`

const kwokTemplate = `---
apiVersion: v1
kind: Node
metadata: {name: %s, annotations: {}, labels: {pool: %[1]s, karpenter.sh/capacity-type: %s}}
spec: {taints: [{key: ` + startupTaint + `, effect: NoSchedule}]}
status:
  capacity: &room {cpu: %q, memory: %s, pods: "110"}
  allocatable: *room
  conditions: [{type: Ready, status: "True"}]
`

func underClusterAutoscaler(t *testing.T, removes policy) *bed {
	t.Helper()
	program := pathFrom(t, envClusterAutoscaler, "a Cluster Autoscaler that has the kwok provider")
	b := cloudBed(t)
	var templates strings.Builder
	for _, pool := range cloudPools {
		fmt.Fprintf(&templates, kwokTemplate, pool.name, pool.capacityType, pool.cpu, pool.memory)
	}
	b.Create(
		&v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "kwok-provider-config"}, Data: map[string]string{"config": kwokConfig}},
		&v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "kwok-provider-templates"}, Data: map[string]string{"templates": templates.String()}})
	b.launch([]string{"KWOK_PROVIDER_MODE=local", "POD_NAMESPACE=" + b.Namespace}, append([]string{
		program, "--cloud-provider=kwok", "--kubeconfig=" + b.Kubeconfig, "--address=" + b.freeAddress(), "--leader-elect=false", "--v=2",
	}, removes.clusterAutoscalerFlags...)...)
	return b
}

const instanceType = `
- name: %s
  architecture: amd64
  operatingSystems: [linux]
  resources: {cpu: %[3]q, memory: %[4]s}
  offerings:
    - Price: %[5]d
      Requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [%[2]s]}
        - {key: topology.kubernetes.io/zone, operator: In, values: [a]}
`

const nodePool = `
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: %s}
spec:
  %s
  template:
    metadata: {labels: {pool: %[1]s}}
    spec:
      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default}
      startupTaints: [{key: ` + startupTaint + `, effect: NoSchedule}]
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [%[1]s]}]
`

func underKarpenter(t *testing.T, removes policy) *bed {
	t.Helper()
	program := pathFrom(t, envKarpenter, "a Karpenter that has the kwok provider")
	source := pathFrom(t, envKarpenterSource, "Karpenter's source tree, which has its CRDs")
	b := cloudBed(t)
	for _, folder := range []string{"pkg/apis/crds", "kwok/apis/crds"} {
		definitions, err := os.ReadDir(filepath.Join(source, folder))
		b.Must(err)
		for _, definition := range definitions {
			b.ApplyFile(filepath.Join(source, folder, definition.Name()))
		}
	}
	b.awaitResource("karpenter.kwok.sh/v1alpha1", "kwoknodeclasses")
	b.awaitResource("karpenter.sh/v1", "nodepools")
	b.Apply("{apiVersion: karpenter.kwok.sh/v1alpha1, kind: KWOKNodeClass, metadata: {name: default}}")
	var types strings.Builder
	for i, pool := range cloudPools {
		fmt.Fprintf(&types, instanceType, pool.name, pool.capacityType, pool.cpu, pool.memory, i+1)
		b.Apply(fmt.Sprintf(nodePool, pool.name, removes.disruption))
	}
	typesFile := filepath.Join(b.Dir, "instance-types.json")
	text, err := yaml.YAMLToJSON([]byte(types.String()))
	b.Must(err)
	b.Must(os.WriteFile(typesFile, text, 0o600))
	b.launch(nil, append([]string{
		program, "--instance-types-file-path=" + typesFile, "--disable-leader-election", "--metrics-port=0", "--health-probe-port=0",
	}, removes.karpenterFlags...)...)
	return b
}

func (b *bed) awaitResource(groupVersion, name string) {
	b.t.Helper()
	b.Eventually(name+" to be served", func() bool {
		return b.Client.Discovery().RESTClient().Get().AbsPath("/apis", groupVersion, name).Do(b.Context()).Error() == nil
	})
}
