package kubectl

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestExplainOffersATolerationOnlyWhereOneIsRight(t *testing.T) {
	const cluster = `
{apiVersion: v1, kind: Node, metadata: {name: a}, spec: {taints: [{effect: NoSchedule, %s}]}, status: {capacity: {pods: 9, example.com/fpga: 1}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {%s containers: [{name: c, resources: {requests: {%s}}}]}}`
	for _, row := range []struct{ taint, spec, requests, want string }{
		{"key: team", "", "", "a toleration, or "},
		{"key: team", "nodeSelector: {pool: b},", "", "a node with the labels that it requires, or "},
		{"key: node.kubernetes.io/unreachable", "", "", "a node coming into service, or "},
		{"key: node.kubernetes.io/memory-pressure", "", "", "a node coming into service, or "},
		{"key: node-role.kubernetes.io/control-plane", "", "", ""},
		{"key: sku, value: gpu", "", "", ""},
		{"key: example.com/fpga", "", "", ""},
		{"key: example.com/fpga", "", "example.com/fpga: 1", "a toleration, or "},
	} {
		output, _ := run(t, fmt.Sprintf(cluster, row.taint, row.spec, row.requests), "explain", "p", "--from", "-")
		says(t, output, "What would free it: "+row.want+"a new node that suits it.")
	}
}

func TestExplainRecommendsRebalancingOnlyToAWorkloadThatHasNotChosen(t *testing.T) {
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: web-%d, annotations: {plimsoll.dev/split: spot=1, %s},
  ownerReferences: [{kind: StatefulSet, name: web, uid: w, controller: true}]}, spec: {schedulerName: plimsoll, nodeName: n2, containers: [{name: c}]}}`
	for _, row := range []struct{ own, namespace, want string }{
		{"", "", "mends it. With plimsoll.dev/rebalance"},
		{"plimsoll.dev/rebalance: 'true'", "", "mends it. It has rebalance"},
		{"", "plimsoll.dev/rebalance: 'true'", "mends it. It has rebalance"},
		{"plimsoll.dev/rebalance: 'false'", "", "mends it. Take"},
	} {
		more := fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: default, annotations: {%s}}}\n---\n", row.namespace) +
			fmt.Sprintf(pod, 0, row.own) + "\n---\n" + fmt.Sprintf(pod, 1, row.own)
		output, _ := run(t, "", "explain", "sts/web", "--from", checkedCluster(t, more))
		says(t, output, row.want)
	}
}

func TestSimulateCountsByALabelThatNodesHave(t *testing.T) {
	cluster := checkedCluster(t, "")
	output, _ := run(t, app{spec: prefers("nobody-has-this", "x")}.String(), "simulate", "-f", "-", "--from", cluster)
	if says(t, output, "Plimsoll: 1 spot"); strings.Contains(output, "<none>") {
		t.Error(output)
	}
	output, _ = run(t, app{}.String(), "simulate", "-f", "-", "--from", cluster, "--pool-label", "rack")
	says(t, output, "no node has the label rack")
}

func TestSimulateFailsOnPodsThatTheirOwnSchedulerLeavesPending(t *testing.T) {
	cluster := checkedCluster(t, "")
	for _, row := range []struct {
		scheduler, flag string
		want            int
	}{{"plimsoll", "--fail-on-pending", statusFindings}, {"plimsoll", "--fail-on-pending=false", 0}, {"default-scheduler", "--fail-on-pending", 0}} {
		capped := app{replicas: 3, annotations: "@split-max: 'spot=1,on-demand=1'", spec: "schedulerName: " + row.scheduler}
		if output, status := run(t, capped.String(), "simulate", "-f", "-", "--from", cluster, row.flag); status != row.want {
			t.Errorf("%+v: exit status %d:\n%s", row, status, output)
		}
	}
}

func TestEachCommandSaysWhereARuleCameFrom(t *testing.T) {
	const running = `{apiVersion: v1, kind: Namespace, metadata: {name: default, annotations: {plimsoll.dev/wait: 1m}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {plimsoll.dev/group: g}}, spec: {schedulerName: plimsoll, containers: [{name: c}]}}`
	config := filepath.Join(t.TempDir(), "config.yaml")
	configure := func(defaults string) {
		text := strings.Replace(read(t, "../../config/scheduler.yaml"), "shortlist:", "defaults: "+defaults+"\n          shortlist:", 1)
		must(t, os.WriteFile(config, []byte(strings.Replace(text, "defaults: {}", "", 1)), 0o600))
	}
	configure("{split: on-demand=1, wait: 9m}")
	flags := []string{"--from", checkedCluster(t, running), "--config", config}
	const inherited = "split on-demand=1, from profile/plimsoll; wait 1m, from namespace/default"
	output, _ := run(t, "", append(flags, "explain", "p")...)
	says(t, output, "Its rules are group g, from the pod; "+inherited)
	output, _ = run(t, "", append(flags, "check")...)
	says(t, output, "Inherited by pod/p: "+inherited)
	output, _ = run(t, app{replicas: 4}.String(), append(flags, "simulate", "-f", "-")...)
	says(t, output, "Rules: "+inherited, "Plimsoll: 4 on-demand")

	configure("{split: most}")
	output, _ = run(t, "", append(flags, "check")...)
	says(t, output, `defaults.split: "most" cannot be read`)
}

func TestThePackProfileNeedsNoInstallation(t *testing.T) {
	output, _ := run(t, app{replicas: 2}.String(), "simulate", "-f", "-", "--from", checkedCluster(t, ""), "--profile", "plimsoll-pack")
	says(t, output, "Configuration: the defaults, profile plimsoll-pack.")
}

func TestANodeIsOverItsLineByTheRuleThatMovesGoBy(t *testing.T) {
	const cluster = `{"apiVersion": "plimsoll.dev/v1", "kind": "Snapshot", "takenAt": "2026-01-01T00:00:00Z", "usage": {
"nodes": {"a": {"memoryBytes": 96636764160, "atMillis": 1767225590000}}, "pods": {"default/p": {"memoryBytes": 96636764160, "atMillis": 1767225590000}}}, "items": [
{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}, "status": {"capacity": {"memory": "100Gi", "cpu": "8", "pods": "9"}, "conditions": [{"type": "Ready", "status": "True"}]}},
{"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "default", "name": "p"}, "spec": {"nodeName": "a", "containers": [{"name": "c", "resources": {"requests": {"memory": "%s"}}}]},
 "status": {"phase": "Running", "startTime": "2025-01-01T00:00:00Z", "containerStatuses": [{"name": "c", "state": {"running": {"startedAt": "2025-01-01T00:00:00Z"}}}]}}]}`
	for request, over := range map[string]bool{"84Gi": true, "86Gi": false} {
		explained, _ := run(t, fmt.Sprintf(cluster, request), "explain", "node/a", "--from", "-")
		says(t, explained, map[bool]string{true: "5Gi over its line of 85%", false: "its pods are within their requests"}[over])
		if moves, _ := run(t, fmt.Sprintf(cluster, request), "moves", "--from", "-"); strings.Contains(moves, "Over the line: a") != over {
			t.Errorf("with a request of %s, moves says:\n%s", request, moves)
		}
	}
}

func TestADumpsPodsAreGroupedAsTheSchedulerGroupsThem(t *testing.T) {
	const cluster = `{apiVersion: v1, kind: Node, metadata: {name: a}, status: {capacity: {memory: 4Gi, pods: 9}}}
---
{apiVersion: v1, kind: Pod, spec: {nodeName: a, containers: [{name: c}]},
 metadata: {name: p, labels: {rollouts-pod-template-hash: 5d8f}, ownerReferences: [{kind: %s, name: %s, uid: u, controller: true}]}}`
	for _, row := range [][3]string{{"ReplicaSet", "web-5d8f", "rollout/web"}, {"Job", "sync-29453760", "cronjob/sync"}, {"Job", "sync-29453760", "job/sync-29453760"}} {
		if output, status := run(t, fmt.Sprintf(cluster, row[0], row[1]), "explain", row[2], "--from", "-"); status != 0 {
			t.Errorf("%s: %s", row[2], output)
		}
	}
}
