package kubectl

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

func TestExplainSaysWhatHasHappenedToAPod(t *testing.T) {
	const cluster = `
apiVersion: plimsoll.dev/v1
kind: Snapshot
takenAt: "2026-10-02T12:00:00Z"
usage: {nodes: {}, pods: {default/p: {memoryBytes: %[1]d, atMillis: 1790942400000, containers: [{name: app, memoryBytes: %[1]d}]}}}
items:
- {apiVersion: v1, kind: Node, metadata: {name: a}, status: {capacity: {memory: 4Gi, pods: 9}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: p, uid: u, ownerReferences: [{kind: StatefulSet, name: db, controller: true}], %[2]s}
  spec: {nodeName: a, containers: [{name: app, resources: {requests: {memory: 512Mi}, limits: {memory: 1Gi}}}]}
  status: {%[3]s}
%[4]s`
	ended := func(how, started string) string {
		return `containerStatuses: [{name: app, restartCount: 3, state: {running: {startedAt: "2026-10-02T11:00:00Z"}},
    lastState: {terminated: {` + how + `, startedAt: "2026-10-02T` + started + `Z", finishedAt: "2026-10-02T11:00:00Z"}}}]`
	}
	event := func(pod, uid, reason, message string) string {
		return fmt.Sprintf(`- {apiVersion: v1, kind: Event, metadata: {name: e}, involvedObject: {kind: Pod, namespace: default, name: %s, uid: %s},
    reason: %s, message: %q, eventTime: "2026-10-02T11:50:00.000000Z"}`, pod, uid, reason, message)
	}
	const oom, move = "reason: OOMKilled, exitCode: 137", `'{"from":"b","to":"c","cause":"hot_node","at":"2026-10-02T11:55:00Z"}'`
	for _, test := range []struct {
		usedMiB                        int
		target, metadata, status, more string
		want, never                    string
	}{
		{usedMiB: 200, status: ended(oom, "01:00:00"), want: "killed for memory 60m ago, after 10h. It has restarted 3 times. That looks like a leak"},
		{usedMiB: 200, status: ended(oom, "01:00:00"), target: "statefulset/db", want: "In p, container app was killed for memory"},
		{usedMiB: 950, status: ended(oom, "01:00:00"), want: "Its limit of 1Gi looks too low: it uses 950Mi", never: "a leak"},
		{usedMiB: 950, status: ended(oom, "10:00:00"), want: "cannot yet tell"},
		{status: ended(oom, "10:59:50"), want: "too low for it to start"},
		{status: ended("exitCode: 137", "01:00:00"), want: "a probe may have failed"},
		{status: ended("exitCode: 2, message: hunter2", "01:00:00"), want: "exited with status 2", never: "hunter2"},
		{status: "phase: Failed, reason: Evicted, message: 'The node was low on resource: memory. '", never: "is on",
			want: "no longer runs. It was on a, and its phase is Failed. Its kubelet evicted it: The node was low on resource: memory."},
		{status: "phase: Failed, reason: OutOfcpu", want: "the reason OutOfcpu", never: "is on"},
		{status: "conditions: [{type: DisruptionTarget, status: 'True', reason: PreemptionByScheduler}]", metadata: `deletionTimestamp: "2026-10-02T12:00:00Z"`,
			want: "preempted it, to make room", never: "is on"},
		{metadata: "annotations: {moves.plimsoll.dev/last-move: " + move + "}", want: "moved from b 5m ago, to relieve that node"},
		{metadata: "annotations: {moves.plimsoll.dev/released: " + move + "}", want: "until its replacement on c is available"},
		{metadata: "annotations: {moves.plimsoll.dev/last-move: '[1'}", want: "is on a", never: "moved"},
		{more: event("p", "u", "Resized", "memory fell to 512Mi."), want: "Plimsoll resized it 10m ago: memory fell to 512Mi."},
		{metadata: `annotations: {plimsoll.dev/written-requests: '{"app":{"memory":"900Mi"}}'}`, want: "Plimsoll has resized it"},
		{more: event("p", "namesake", "Rebalanced", "x"), want: "is on a", never: "moved"},
		{more: event("old", "o", "Rebalanced", "To empty node b."), target: "old", want: "no longer exists. Plimsoll moved it 10m ago: To empty node b."},
	} {
		// Saving it again shows that a snapshot keeps all that this needs.
		saved, _ := run(t, fmt.Sprintf(cluster, test.usedMiB<<20, test.metadata, test.status, test.more), "snapshot", "--from", "-")
		_, saved, _ = strings.Cut(saved, "\n")
		output, _ := run(t, saved, "explain", cmp.Or(test.target, "p"), "--from", "-")
		if says(t, output, test.want); test.never != "" && strings.Contains(output, test.never) {
			t.Errorf("it says %q:\n%s", test.never, output)
		}
	}
}
