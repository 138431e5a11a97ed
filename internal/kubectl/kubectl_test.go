package kubectl

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"plimsoll.dev/plimsoll/internal/kubectl/simulate"
	"plimsoll.dev/plimsoll/plugin"
)

var update = flag.Bool("update", false, "rewrite the transcripts")

// version1 was saved from the embedded cluster. Never write it again: it is the proof that a file
// of the first release still opens.
const version1 = "testdata/snapshot-v1.json"

// run gives the program a kubeconfig with no cluster in it, and returns both streams as one.
func run(t testing.TB, stdin string, arguments ...string) (output string, status int) {
	t.Helper()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(kubeconfig, nil, 0o600))
	t.Setenv("KUBECONFIG", kubeconfig)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	var out bytes.Buffer
	streams := genericiooptions.IOStreams{In: strings.NewReader(stdin), Out: &out, ErrOut: &out}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	status = Run(ctx, "test", plugin.New, append([]string{"kubectl-plimsoll"}, arguments...), streams)
	return out.String(), status
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func says(t *testing.T, output string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(output), " "), phrase) {
			t.Errorf("it does not say %q:\n%s", phrase, output)
		}
	}
}

// A transcript is commands, each followed by what it prints. `go test -update` rewrites them.
func TestTranscripts(t *testing.T) {
	const prompt = "$ kubectl plimsoll "
	t.Chdir("testdata")
	files, err := filepath.Glob("transcripts/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no transcripts: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			want := read(t, file)
			var sessions []string
			for line := range strings.Lines(want) {
				if command, ok := strings.CutPrefix(line, prompt); ok {
					output, status := run(t, "", strings.Fields(command)...)
					if status != 0 {
						output += fmt.Sprintf("[exit status %d]\n", status)
					}
					sessions = append(sessions, line+output)
				}
			}
			if got := strings.Join(sessions, "\n"); *update {
				must(t, os.WriteFile(file, []byte(got), 0o600))
			} else if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestASnapshotSavedAgainGivesTheSameAnswers(t *testing.T) {
	want, _ := run(t, "", "explain", "report", "-o", "json", "--from", version1)
	says(t, want, `"rule": "MemoryLine"`, "ConfigMap plimsoll/plimsoll")
	for _, format := range []string{"json", "yaml"} {
		saved, _ := run(t, "", "snapshot", "--from", version1, "-o", format)
		_, saved, _ = strings.Cut(saved, "\n") // the count, which goes to standard error
		if got, _ := run(t, saved, "explain", "report", "-o", "json", "--from", "-"); got != want {
			t.Errorf("%s: %s", format, cmp.Diff(want, got))
		}
	}
}

func TestSnapshotsOfOtherReleases(t *testing.T) {
	saved := read(t, version1)
	output, _ := run(t, strings.Replace(saved, `"takenAt"`, `"addedLater":{},"takenAt"`, 1), "nodes", "--from", "-")
	says(t, output, "cache +22Gi")
	output, _ = run(t, strings.Replace(saved, "plimsoll.dev/v1", "plimsoll.dev/v2", 1), "nodes", "--from", "-")
	says(t, output, "use a newer kubectl-plimsoll")
	output, _ = run(t, saved[:len(saved)/2], "nodes", "--from", "-")
	says(t, output, "cut short")
}

func TestAPlainDumpServes(t *testing.T) {
	var saved struct{ Items []map[string]any }
	must(t, json.Unmarshal([]byte(read(t, version1)), &saved))
	items := slices.DeleteFunc(saved.Items, func(item map[string]any) bool { return item["kind"] != "Node" && item["kind"] != "Pod" })
	dump, err := yaml.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	must(t, err)
	output, _ := run(t, string(dump), "explain", "deployment/cart", "--from", "-")
	says(t, output, "is 3/0", "matches no pod", "The file has no usage figures", "Configuration: the defaults")
}

func TestADumpEditedByHand(t *testing.T) {
	const node = "{apiVersion: v1, kind: Node, metadata: {name: '%s'}, status: {capacity: {memory: 4Gi, pods: 9}}}\n---\n"
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: %s, uid: copied}, spec: {nodeName: %s, containers: [{resources: {requests: {memory: 3Gi}}}]}}\n---\n"
	dump := fmt.Sprintf(node+node+pod+pod, "a", "b", "first", "a", "second", "b")
	output, _ := run(t, dump, "explain", "second", "--from", "-")
	says(t, output, "1Gi unrequested, needs 3Gi", "b (here)")
	output, _ = run(t, fmt.Sprintf(node, ""), "nodes", "--from", "-")
	says(t, output, "a Node has no name")
}

// Each pod here tries a path of explain that the saved cluster does not reach.
func TestOtherReasons(t *testing.T) {
	const cluster = `
{apiVersion: v1, kind: Node, metadata: {name: a}, spec: {taints: [{key: old, effect: PreferNoSchedule}]}, status: {capacity: {memory: 4Gi, pods: 9}}}
---
{apiVersion: v1, kind: Node, metadata: {name: b}, status: {capacity: {memory: 4Gi, pods: 9}}}
---
{apiVersion: v1, kind: Node, metadata: {name: c, labels: {pool: best}}, spec: {unschedulable: true}, status: {capacity: {memory: 4Gi, pods: 9}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {plimsoll.dev/group: team}}, status: {%s}, spec: {schedulerName: plimsoll, containers: [{name: c}], %s}}
`
	const prefersBest = "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: pool, operator: Exists}]}}]}}"
	for want, pod := range map[string]struct{ status, spec string }{
		"no scheduler has tried it":                   {},
		"Its scheduler last said: no device":          {status: "conditions: [{type: PodScheduled, status: 'False', message: no device}]"},
		"has nominated a":                             {status: "nominatedNodeName: a"},
		"the scheduling gates quota":                  {spec: "schedulingGates: [{name: quota}]"},
		"Device claims (resourceClaims) are not":      {spec: "resourceClaims: [{name: gpu, resourceClaimName: gpu}]"},
		"volumes are taken to be within reach":        {spec: "volumes: [{name: v, persistentVolumeClaim: {claimName: v}}]"},
		"no longer in the cluster":                    {spec: "nodeName: gone"},
		"PreferNoSchedule taints: 1 against 0":        {spec: "nodeName: a"},
		"rather have are ruled out: is unschedulable": {spec: "nodeName: b, " + prefersBest},
	} {
		for _, target := range []string{"p", "group/team"} {
			output, status := run(t, fmt.Sprintf(cluster, pod.status, pod.spec), "explain", target, "--from", "-")
			if status != 0 {
				t.Errorf("%s: %s", target, output)
			} else if target == "p" {
				says(t, output, want)
			}
		}
	}
}

func TestWithNoKubeconfigNoServerIsMadeUp(t *testing.T) {
	o := &options{kube: genericclioptions.NewConfigFlags(false)}
	*o.kube.KubeConfig = filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(*o.kube.KubeConfig, nil, 0o600))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	// Making a client connects to nothing, so a failure here reaches no server.
	if _, err := o.client(); !errors.Is(err, errNoCluster) {
		t.Errorf("got %v, want %v", err, errNoCluster)
	}
}

func TestAManifestThatTheServerWouldRefuse(t *testing.T) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {%s containers: [{name: c, resources: {requests: {memory: %s}}}]}}"
	for want, text := range map[string]string{
		"pod/p: topologySpreadConstraints[0].maxSkew": fmt.Sprintf(pod, "topologySpreadConstraints: [{topologyKey: z, whenUnsatisfiable: DoNotSchedule}],", "1Gi"),
		"must be greater than or equal to 0":          fmt.Sprintf(pod, "", "-1Gi"),
		"Pod p: quantities must match":                fmt.Sprintf(pod, "", "1GB"),
	} {
		output, status := run(t, text, "simulate", "-f", "-", "--from", version1)
		if says(t, output, want); status != statusFailure {
			t.Errorf("exit status %d", status)
		}
	}
}

func TestSimulateCountsEveryPodThatDoesNotFit(t *testing.T) {
	output, _ := run(t, "", "simulate", "-f", "testdata/shop.yaml", "--replicas", "9000", "-o", "json", "--from", version1)
	var report simulate.Report
	must(t, json.Unmarshal([]byte(output), &report))
	shop := report.Workloads[1]
	for _, side := range []simulate.Outcome{shop.Stock, shop.Plimsoll} {
		if placed := side.Pools["spot"] + side.Pools["on-demand"]; placed == 0 || placed+side.Pending != 9000 || side.Why == "" {
			t.Errorf("got %+v", side)
		}
	}
}

func TestTextFromAClusterCannotDriveTheTerminal(t *testing.T) {
	hostile := strings.NewReplacer("spot-a", `spot\u001b[2J\n-a`, `"gpu"`, `"\u202egpu"`).Replace(read(t, version1))
	for _, question := range [][]string{{"nodes"}, {"explain", "report"}, {"check"}, {"simulate", "-f", "testdata/shop.yaml"}} {
		output, status := run(t, hostile, append(question, "--from", "-")...)
		if status == statusFailure || strings.ContainsAny(output, "\x1b\u202e") || !strings.Contains(output, `\x1b`) && !strings.Contains(output, `\u202e`) {
			t.Errorf("%q printed %q", question, output)
		}
	}
}

func TestCompletion(t *testing.T) {
	var out bytes.Buffer
	words := []string{"/usr/bin/kubectl_complete-plimsoll", "explain", "--from", version1, "deployment/w"}
	Run(t.Context(), "test", plugin.New, words, genericiooptions.IOStreams{Out: &out, ErrOut: &bytes.Buffer{}})
	if want := "deployment/web\ndeployment/worker\n:4\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
