package kubectl

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"plimsoll.dev/plimsoll/internal/kubectl/check"
)

// checkedCluster has six plain nodes in three zones, of which zone a is spot, and one with a GPU.
func checkedCluster(t *testing.T, more string) string {
	const node = `{apiVersion: v1, kind: Node, metadata: {name: n%d, labels: {kubernetes.io/hostname: n%[1]d, topology.kubernetes.io/zone: %s,
  eks.amazonaws.com/capacityType: %s, pool: %s}}, spec: {taints: [%s]}, status: {capacity: {cpu: 8, memory: 32Gi, pods: 110, nvidia.com/gpu: %d}}}` + "\n---\n"
	var text string
	for i, zone := range []string{"a", "a", "b", "b", "c", "c"} {
		capacity, taint := "ON_DEMAND", ""
		switch zone {
		case "a":
			capacity = "SPOT"
		case "c":
			taint = "{key: node.kubernetes.io/disk-pressure, effect: NoSchedule}, {key: node.kubernetes.io/unreachable, effect: NoSchedule}"
		}
		text += fmt.Sprintf(node, i, zone, capacity, "plain", taint, 0)
	}
	text += fmt.Sprintf(node, 6, "b", "ON_DEMAND", "gpu", "{key: nvidia.com/gpu, effect: NoSchedule}", 1)
	text += "{apiVersion: v1, kind: Namespace, metadata: {name: default}}\n---\n" + more
	path := filepath.Join(t.TempDir(), "cluster.yaml")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// app is a workload named web. Each field is YAML in flow style.
type app struct {
	kind, apiVersion                     string
	replicas                             int
	labels, annotations, spec, container string
}

func (a app) String() string {
	if a.kind == "" {
		a.kind = "Deployment"
	}
	if a.apiVersion == "" {
		a.apiVersion = "apps/v1"
	}
	if !strings.Contains(a.spec, "schedulerName") {
		a.spec = "schedulerName: plimsoll, " + a.spec
	}
	replicas := ""
	if a.replicas > 0 {
		replicas = fmt.Sprintf("replicas: %d, ", a.replicas)
	}
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: web}, spec: {%stemplate: {metadata: {labels: {app: web, %s}, annotations: {%s}}, spec: {containers: [{name: c, image: web, %s}], %s}}}}\n",
		a.apiVersion, a.kind, replicas, a.labels, strings.ReplaceAll(a.annotations, "@", "plimsoll.dev/"), a.container, a.spec)
}

// found runs a check, and returns its findings as "Code" for an error and "Code?" for advice.
func found(t *testing.T, manifests string, flags ...string) string {
	t.Helper()
	output, status := run(t, manifests, append([]string{"check", "-f", "-", "-o", "json"}, flags...)...)
	var report check.Report
	if err := json.Unmarshal([]byte(output), &report); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if fails := status == statusFindings; fails != (report.Errors() > 0) {
		t.Errorf("exit status %d with %d errors", status, report.Errors())
	}
	var codes []string
	for _, finding := range report.Findings {
		t.Log(finding.Problem, finding.Fix)
		codes = append(codes, finding.Code+map[check.Severity]string{check.Advice: "?"}[finding.Severity])
	}
	return strings.Join(codes, " ")
}

const (
	overHosts  = "kubernetes.io/hostname"
	overZones  = "topology.kubernetes.io/zone"
	selectsWeb = "labelSelector: {matchLabels: {app: web}}"
	halves     = "@split: 'spot=1,on-demand=1'"
)

func spreads(key, when, more string) string {
	return fmt.Sprintf("topologySpreadConstraints: [{maxSkew: 1, topologyKey: %s, whenUnsatisfiable: %s, %s, %s}],", key, when, selectsWeb, more)
}

func avoids(key, selector string) string {
	return fmt.Sprintf("affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: %s, %s}]}}", key, selector)
}

func requires(expression string) string {
	return fmt.Sprintf("affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{%s}]}]}}}", expression)
}

func prefers(key, value string) string {
	return fmt.Sprintf("affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: %s, operator: In, values: [%s]}]}}]}}", key, value)
}

func TestCheckFindsEachMistakeAndNotItsSoundTwin(t *testing.T) {
	const (
		hard, soft   = "DoNotSchedule", "ScheduleAnyway"
		oneGPU       = "resources: {limits: {nvidia.com/gpu: 1}}"
		toleratesGPU = "tolerations: [{key: nvidia.com/gpu, operator: Exists}]"
		capacity     = "eks.amazonaws.com/capacityType"
		byRevision   = "matchLabelKeys: [pod-template-hash]"
	)
	cluster := checkedCluster(t, "")
	for name, row := range map[string]struct {
		app
		want, scaled, local string // against the cluster, with an autoscaler, and with no cluster; "=" is as the one before
	}{
		"nothing wrong":       {app{replicas: 4, annotations: halves}, "", "=", "="},
		"scheduler, a slip":   {app{spec: "schedulerName: plimsol"}, "UnknownScheduler", "=", "="},
		"scheduler, default":  {app{spec: "schedulerName: default-schedular"}, "UnknownScheduler", "=", "="},
		"scheduler, another":  {app{spec: "schedulerName: volcano"}, "UnknownScheduler?", "=", ""},
		"scheduler, the pack": {app{spec: "schedulerName: plimsoll-pack"}, "", "=", "="},

		"selector":                {app{spec: "nodeSelector: {pool: nowhere}"}, "NoNodeMatches", "NoNodeMatches?", ""},
		"selector, a DaemonSet":   {app{kind: "DaemonSet", spec: "nodeSelector: {kubernetes.io/os: windows}"}, "", "=", "="},
		"selector, a zone down":   {app{spec: "nodeSelector: {" + overZones + ": c}"}, "", "=", "="},
		"selector, key":           {app{spec: "nodeSelector: {kubernetes.io/hostnmae: n1}"}, "LabelMisspelled", "=", "="},
		"selector, own short key": {app{spec: "nodeSelector: {kubernetes.io/az: a}"}, "NoNodeMatches", "NoNodeMatches?", ""},
		"affinity":                {app{spec: requires("key: pool, operator: DoesNotExist")}, "NoNodeMatches", "NoNodeMatches?", ""},
		"selector and affinity":   {app{spec: "nodeSelector: {pool: plain}, " + requires("key: pool, operator: NotIn, values: [plain]")}, "NoNodeMatches", "=", "="},
		"nodeName":                {app{spec: "nodeName: n9"}, "NoNodeMatches", "=", ""},

		"size":             {app{container: "resources: {requests: {memory: 33Gi}}"}, "NoNodeLargeEnough", "NoNodeLargeEnough?", ""},
		"size, by a limit": {app{container: "resources: {limits: {cpu: 9}}"}, "NoNodeLargeEnough", "NoNodeLargeEnough?", ""},
		"size, just":       {app{container: "resources: {requests: {memory: 32Gi}}"}, "", "=", "="},
		"GPU":              {app{container: oneGPU}, "TaintNotTolerated", "TaintNotTolerated?", ""},
		"GPU, by a class":  {app{container: oneGPU, spec: "runtimeClassName: nvidia"}, "TaintNotTolerated?", "=", ""},
		"GPU, tolerated":   {app{container: oneGPU, spec: toleratesGPU}, "", "=", "="},

		"anti-affinity":          {app{replicas: 4, spec: avoids(overZones, selectsWeb)}, "TooManyReplicas", "TooManyReplicas?", ""},
		"anti-affinity, just":    {app{replicas: 6, spec: avoids(overHosts, selectsWeb)}, "", "=", "="},
		"anti-affinity, to none": {app{replicas: 9, spec: avoids(overHosts, "labelSelector: {matchLabels: {app: wbe}}")}, "SelectorMatchesNothing?", "=", "="},
		"anti-affinity, key":     {app{replicas: 2, spec: avoids("kubernetes.io/zone", selectsWeb)}, "LabelMisspelled", "=", "="},
		"host port":              {app{replicas: 7, container: "ports: [{containerPort: 80, hostPort: 80}]"}, "TooManyReplicas", "TooManyReplicas?", ""},

		"spread, key":            {app{spec: spreads("topology.kubernetes.io/zoen", soft, "")}, "LabelMisspelled", "=", "="},
		"spread, no label":       {app{spec: spreads("rack", hard, byRevision)}, "TopologyKeyMissing", "TopologyKeyMissing?", ""},
		"spread, soft":           {app{spec: spreads("rack", soft, "")}, "TopologyKeyMissing?", "=", ""},
		"spread, in case":        {app{spec: spreads("topology.kubernetes.io/region", soft, "")}, "", "=", "="},
		"spread, few":            {app{replicas: 3, spec: spreads(overHosts, hard, byRevision)}, "", "=", "="},
		"spread, few, rolled":    {app{replicas: 3, spec: "schedulerName: default-scheduler, " + spreads(overHosts, hard, "")}, "", "=", "SpreadCountsOldRevisions?"},
		"spread, rolled":         {app{replicas: 6, spec: "schedulerName: default-scheduler, " + spreads(overZones, hard, "")}, "SpreadCountsOldRevisions", "=", "="},
		"spread, nearly full":    {app{replicas: 6, spec: spreads(overHosts, hard, byRevision)}, "SpreadCountsTaintedDomains?", "=", ""},
		"spread, tainted":        {app{replicas: 7, spec: spreads(overHosts, hard, byRevision)}, "SpreadCountsTaintedDomains", "=", ""},
		"spread, no GPU there":   {app{replicas: 6, container: oneGPU, spec: spreads(overZones, hard, byRevision) + toleratesGPU}, "SpreadCountsUnusableDomains", "SpreadCountsUnusableDomains?", ""},
		"spread, GPU nodes only": {app{replicas: 6, container: oneGPU, spec: spreads(overZones, hard, byRevision) + toleratesGPU + ", nodeSelector: {pool: gpu}"}, "", "=", "="},
		"spread, affinity ignored": {app{replicas: 2, spec: spreads(overZones, hard, "nodeAffinityPolicy: Ignore, "+byRevision) + "nodeSelector: {" + capacity + ": SPOT}"},
			"SpreadCountsUnusableDomains", "SpreadCountsUnusableDomains?", ""},
		"spread, minDomains": {app{replicas: 4, spec: spreads(overZones, hard, "minDomains: 4, "+byRevision)}, "TooManyReplicas", "TooManyReplicas?", ""},

		"voided":          {app{replicas: 3, spec: spreads(overZones, soft, "") + prefers(capacity, "SPOT")}, "PreferenceVoidsSpread?", "=", ""},
		"not voided":      {app{replicas: 9, spec: spreads(overZones, soft, "") + prefers("pool", "plain")}, "", "=", "="},
		"bounded":         {app{replicas: 3, spec: spreads(overZones, soft, "") + prefers(overZones, "a")}, "", "=", "="},
		"voided, no more": {app{replicas: 3, annotations: "@preferences: weighted", spec: spreads(overZones, soft, "") + prefers(capacity, "SPOT")}, "", "=", "="},
		"voided by pods": {app{replicas: 3, spec: spreads(overZones, soft, "") + "affinity: {podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: " +
			"[{weight: 1, podAffinityTerm: {topologyKey: " + overHosts + ", " + selectsWeb + "}}]}}"}, "PreferenceVoidsSpread?", "=", "="},

		"split-max":              {app{replicas: 5, annotations: halves + ", @split-max: 'spot=2,on-demand=2'"}, "SplitMaxUnderReplicas", "=", "="},
		"split-max, just":        {app{replicas: 4, annotations: halves + ", @split-max: 'spot=2,on-demand=2'"}, "", "=", "="},
		"split-max, of one":      {app{replicas: 9, annotations: halves + ", @split-max: spot=2"}, "", "=", "="},
		"split-max, by taint":    {app{replicas: 3, annotations: "@split-by: pool, @split-max: plain=2"}, "SplitMaxUnderReplicas", "SplitMaxUnderReplicas?", ""},
		"split and selector":     {app{replicas: 4, annotations: halves, spec: "nodeSelector: {" + capacity + ": SPOT}"}, "PoolOutOfReach", "=", "="},
		"split and affinity":     {app{replicas: 4, annotations: halves, spec: requires("key: " + capacity + ", operator: In, values: [SPOT, ON_DEMAND]")}, "", "=", "="},
		"split and a zone":       {app{replicas: 4, annotations: halves, spec: "nodeSelector: {" + overZones + ": b}"}, "PoolOutOfReach", "PoolOutOfReach?", ""},
		"split, no such type":    {app{replicas: 4, annotations: "@split: 'spot=1,on-demnad=1'"}, "PoolHasNoNodes", "=", "="},
		"split, an empty pool":   {app{replicas: 4, annotations: "@split-by: pool, @split: 'plain=1,large=1'"}, "PoolHasNoNodes?", "=", ""},
		"split, waits in vain":   {app{replicas: 4, annotations: "@split-by: pool, @split: 'plain=1,large=1', @wait: forever"}, "PoolHasNoNodes", "PoolHasNoNodes?", ""},
		"split, no such label":   {app{replicas: 4, annotations: "@split-by: rack, @split: a=1"}, "PoolHasNoNodes", "PoolHasNoNodes?", ""},
		"split-min":              {app{replicas: 4, annotations: halves + ", @split-min: on-demand=5"}, "RuleHasNoEffect?", "=", "="},
		"prefers no node":        {app{spec: prefers("pool", "plian")}, "RuleHasNoEffect?", "", ""},
		"expects too much":       {app{annotations: "@expected-memory: 33Gi"}, "NoNodeLargeEnough", "NoNodeLargeEnough?", ""},
		"expects past a limit":   {app{annotations: "@expected-memory: 33Gi", container: "resources: {limits: {memory: 1Gi}}"}, "RuleHasNoEffect?", "=", "="},
		"split, a share":         {app{replicas: 4, annotations: "@split: spot=70%"}, "", "=", "="},
		"split, no % sign":       {app{replicas: 4, annotations: "@split: spot=70"}, "RuleHasNoEffect?", "=", "="},
		"split, of a DaemonSet":  {app{kind: "DaemonSet", annotations: halves}, "RuleHasNoEffect", "=", "="},
		"split-by alone":         {app{annotations: "@split-by: pool"}, "RuleHasNoEffect", "=", "="},
		"wait for nothing":       {app{annotations: "@wait: 5m"}, "RuleHasNoEffect", "=", "RuleHasNoEffect?"},
		"rebalance a Job":        {app{kind: "Job", apiVersion: "batch/v1", annotations: "@rebalance: 'true'"}, "RuleHasNoEffect", "=", "="},
		"as a label":             {app{labels: "plimsoll.dev/wait: 5m"}, "MisplacedAnnotation", "=", "="},
		"another prefix":         {app{annotations: "plimsoll.io/split: spot=1"}, "InvalidAnnotation", "=", "="},
		"someone else's":         {app{annotations: "example.com/split: a, plimsoll.example/owner: b"}, "", "=", "="},
		"a Rollout":              {app{kind: "Rollout", apiVersion: "argoproj.io/v1alpha1", annotations: "@split: spot=seventy"}, "InvalidAnnotation", "=", "="},
		"an operator's replicas": {app{kind: "Farm", apiVersion: "example.com/v1", replicas: 4, spec: avoids(overZones, selectsWeb)}, "TooManyReplicas", "TooManyReplicas?", ""},
		"an operator's labels":   {app{kind: "Farm", apiVersion: "example.com/v1", replicas: 4, spec: avoids(overZones, "labelSelector: {matchLabels: {farm: web}}")}, "", "=", "="},
	} {
		t.Run(name, func(t *testing.T) {
			var want string
			for _, step := range []struct {
				want  string
				flags []string
			}{{row.want, []string{"--from", cluster}}, {row.scaled, []string{"--from", cluster, "--autoscaler"}}, {row.local, []string{"--local"}}} {
				if step.want != "=" {
					want = step.want
				}
				if got := found(t, row.String(), step.flags...); got != want {
					t.Errorf("with %s: got %q, want %q", step.flags[len(step.flags)-1], got, want)
				}
			}
		})
	}
}

func TestCheckSeesSignsOfAnAutoscaler(t *testing.T) {
	nowhere := app{spec: "nodeSelector: {pool: nowhere}"}.String()
	for _, sign := range []string{
		"{apiVersion: v1, kind: Node, metadata: {name: k, labels: {karpenter.sh/nodepool: default}}}",
		"{apiVersion: v1, kind: Node, metadata: {name: g, labels: {cloud.google.com/gke-nodepool: default}}}",
		"{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{image: 'autoscaling/cluster-autoscaler:v1'}]}}",
	} {
		cluster := checkedCluster(t, sign)
		if got := found(t, nowhere, "--from", cluster) + " " + found(t, nowhere, "--from", cluster, "--autoscaler=false"); got != "NoNodeMatches? NoNodeMatches" {
			t.Errorf("%s: got %q", sign, got)
		}
	}
}

func TestCheckReadsNamespaces(t *testing.T) {
	const labelled = "labels: {plimsoll.dev/scheduler: plimsoll}"
	plain, asks := app{replicas: 5, spec: "schedulerName: default-scheduler"}, app{annotations: halves, spec: "schedulerName: default-scheduler"}
	optsOut := asks
	optsOut.labels = "plimsoll.dev/scheduler: default-scheduler"
	for _, row := range []struct {
		namespace string
		app
		want string
	}{
		{"", asks, "NotPlacedByPlimsoll?"},
		{labelled, asks, ""},
		{labelled, optsOut, "NotPlacedByPlimsoll?"},
		{"labels: {plimsoll.dev/scheduler: plimsol}", plain, "UnknownScheduler"},
		{"annotations: {plimsoll.dev/split: spot=1}", plain, "NotPlacedByPlimsoll?"},
		{"labels: {plimsoll.dev/wait: 5m}", plain, "MisplacedAnnotation"},
		{labelled + ", annotations: {plimsoll.dev/split: spot, plimsoll.dev/group: g}", plain, "InvalidAnnotation InvalidAnnotation"},
		{labelled + ", annotations: {plimsoll.dev/split-max: 'spot=2,on-demand=2'}", plain, "SplitMaxUnderReplicas"},
	} {
		namespace := "{apiVersion: v1, kind: Namespace, metadata: {name: default, " + row.namespace + "}}\n---\n"
		inCluster, inManifests := found(t, row.String(), "--from", checkedCluster(t, namespace)), found(t, namespace+row.String(), "--local")
		if inCluster != row.want || inManifests != row.want {
			t.Errorf("%s: got %q and %q, want %q", row.namespace, inCluster, inManifests, row.want)
		}
	}
}

func TestCheckGoesOnPastWhatTheServerWouldRefuse(t *testing.T) {
	web, slip := app{}.String(), "---\n"+strings.Replace(app{spec: "schedulerName: plimsol"}.String(), "name: web", "name: other", 1)
	named := func(text, name string) string { return strings.Replace(text, "name: web", name, 1) }
	for name, text := range map[string]string{
		"a removed version": app{apiVersion: "extensions/v1beta1"}.String(),
		"a misspelt kind":   app{kind: "deployment"}.String(),
		"an unknown field":  app{spec: "nodeSelectors: {}"}.String(),
		"an invalid rule":   app{spec: "tolerations: [{operator: Sometimes, key: k}]"}.String(),
		"an emoji":          named(web, "name: web-🚀"),
		"a prefix":          named(web, "generateName: Web-"),
		"its namespace":     named(web, "name: web, namespace: a.b"),
		"a long Job name":   named(app{kind: "Job", apiVersion: "batch/v1"}.String(), "name: "+strings.Repeat("j", 64)),
		"a label":           app{labels: "team: 'a b'"}.String(),
		"a container":       strings.Replace(web, "name: c", "name: C", 1),
		"a Namespace":       "{apiVersion: v1, kind: Namespace, metadata: {name: a.b}}\n",
		"an operator's":     named(app{kind: "Farm", apiVersion: "example.com/v1"}.String(), "name: Web"),
	} {
		if got := found(t, text+slip, "--local"); got != "RefusedByServer UnknownScheduler" {
			t.Errorf("%s: got %q", name, got)
		}
	}
	sound := named(app{kind: "Job", apiVersion: "batch/v1"}.String(), "generateName: web-") +
		"---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: 'web:read'}}\n---\n" + named(web, "name: web.v2")
	if got := found(t, sound, "--local"); got != "" {
		t.Errorf("sound names gave %q", got)
	}
}

func TestAResourceThatADeviceClassProvidesNeedsNoNodeToListIt(t *testing.T) {
	const class = "{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: fpga}, spec: {extendedResourceName: example.com/fpga}}\n---\n"
	asking := func(name string) string { return app{container: "resources: {limits: {" + name + ": 1}}"}.String() }
	with, without := checkedCluster(t, class), checkedCluster(t, "")
	for _, row := range [][3]string{
		{asking("example.com/fpga"), with, ""},
		{class + asking("example.com/fpga"), without, ""},
		{asking("deviceclass.resource.kubernetes.io/fpga"), without, ""},
		{asking("example.com/fpga"), without, "NoNodeLargeEnough"},
		{asking("example.com/fgpa"), with, "NoNodeLargeEnough"},
	} {
		if got := found(t, row[0], "--from", row[1]); got != row[2] {
			t.Errorf("%s: got %q, want %q", row[0], got, row[2])
		}
	}
	output, status := run(t, asking("example.com/fpga"), "simulate", "-f", "-", "--fail-on-pending", "--from", with)
	if says(t, output, "that a DeviceClass provides are not checked"); status != 0 {
		t.Errorf("simulate left the pod Pending:\n%s", output)
	}
}

func TestCheckSaysWhatItLeftOut(t *testing.T) {
	const others = `
{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: p}, spec: {containers: [{name: sidecar}]}}
---
{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}, spec: {rules: [{validate: {pattern: {spec: {containers: [{name: "*"}]}}}}]}}
---
`
	output, status := run(t, others, "check", "--local", "-f", "-")
	if says(t, output, "there is nothing to check", "ClusterPolicy and Prometheus"); status != statusFailure {
		t.Errorf("exit status %d", status)
	}
	const template = "template: {metadata: {annotations: {plimsoll.dev/wait: soon}}, spec: {schedulerName: plimsoll, containers: [{name: c}]}}"
	output, _ = run(t, others+"{apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: r}, spec: {head: {"+template+"}, workers: [{"+template+"}]}}", "check", "--local", "-f", "-")
	says(t, output, "raycluster/r:spec.head.template in", "raycluster/r:spec.workers.0.template in", "Checked 2 workloads: 2 errors", "ClusterPolicy and Prometheus")
}

// BenchmarkCheck is the whole command. Each workload has a selector that misses, the dearest case.
func BenchmarkCheck(b *testing.B) {
	for _, workloads := range []int{1600, 16000} {
		var text strings.Builder
		for i := range workloads {
			one := app{replicas: 3, spec: spreads(overZones, "ScheduleAnyway", "")}.String()
			text.WriteString(strings.Replace(strings.ReplaceAll(one, "web", fmt.Sprint("web", i)), "matchLabels: {app: ", "matchLabels: {app: no", 1) + "---\n")
		}
		b.Run(fmt.Sprint(workloads), func(b *testing.B) {
			for b.Loop() {
				if _, status := run(b, text.String(), "check", "--local", "-f", "-"); status != statusFindings {
					b.Fatalf("exit status %d", status)
				}
			}
		})
	}
}
