package manifest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	podA     = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n"
	podB     = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: b\n"
	jsonA    = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}`
	jsonB    = `{"metadata": {"name": "b"}, "kind": "Pod", "apiVersion": "v1"}`
	twoPods  = podA + "---\n" + podB
	aRollout = "apiVersion: argoproj.io/v1alpha1\nkind: Rollout\nspec: {template: {spec: {containers: [{}]}}}\n"
)

func read(text string, strictness Strictness) (names, notes []string, err error) {
	file, err := Parse("in.yaml", strings.NewReader(text))
	if err != nil {
		return nil, nil, err
	}
	objects, err := file.Objects(strictness)
	if err == nil && len(file.Refusals) > 0 {
		err = file.Refusals[0].Err
	}
	return namesOf(objects), file.Notes, err
}

func namesOf(objects []Object) (names []string) {
	for _, object := range objects {
		if object.GetName() != "" {
			names = append(names, object.GetName())
		}
	}
	return names
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(twoPods)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"two documents":      twoPods,
		"CRLF":               strings.ReplaceAll(twoPods, "\n", "\r\n"),
		"CR":                 strings.ReplaceAll(twoPods, "\n", "\r"),
		"byte-order mark":    "\ufeff" + twoPods,
		"PowerShell":         utf16,
		"helm template":      "Pulled: charts/x:1\nDigest: sha256:00\n---\n# Source: a.yaml\n" + podA + "---\n# Source: empty.yaml\n---\n" + podB + "---\n",
		"custom resource":    aRollout + "---\n" + twoPods,
		"anchors":            "apiVersion: v1\nkind: List\nitems:\n- &a " + jsonA + "\n- {<<: *a, metadata: {name: b}}\n",
		"flow style":         "{apiVersion: v1, kind: Pod, metadata: {name: a}}\n---\n" + podB,
		"a label twice":      podA + "  labels: {app: a, app: a}\n---\n" + podB,
		"a hash, no amount":  podA + "  labels: {commit: '1e999999'}\n---\n" + podB,
		"JSON, then YAML":    jsonA + "\n---\n" + podB,
		"JSON stream":        jsonA + "\n" + jsonB,
		"JSON with a mark":   "\ufeff" + jsonA + jsonB,
		"JSON array":         "\n[" + jsonA + "," + jsonB + "]",
		"List":               `{"apiVersion": "v1", "items": [` + jsonA + "," + jsonB + `], "kind": "List"}`,
		"a server's PodList": `{"apiVersion": "v1", "kind": "PodList", "items": [{"metadata": {"name": "a"}}, {"metadata": {"name": "b"}}]}`,
	} {
		if names, _, err := read(text, Written); err != nil || !slices.Equal(names, []string{"a", "b"}) {
			t.Errorf("%s: got %q, %v", name, names, err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for want, text := range map[string]string{
		"in.yaml: it holds no Kubernetes object":        "# nothing\n",
		"line 1 is a Markdown fence":                    "```yaml\n" + podA + "```\n",
		"line 1 has a no-break space":                   strings.Replace(podA, " ", "\u00a0", 1),
		"line 10 is indented with a tab":                twoPods + "\tlabels: {}\n",
		"is a --- missing?":                             podA + podB,
		"line 3":                                        jsonA + "\n\n{\"a\": @}",
		`v1 has no kind "NODE"`:                         "apiVersion: v1\nkind: NODE\n",
		"line endings are mixed":                        podA + "\r---\r" + podB,
		"cut short":                                     jsonA[:30],
		"document 2: it has no kind":                    podA + "---\napiVersion: v1\nmetadata: {name: b}\n",
		"this Pod has no apiVersion":                    "kind: Pod\n",
		`apps/v1 has no kind "deployment"`:              "apiVersion: apps/v1\nkind: deployment\nspec: {template: {spec: {containers: []}}}\n",
		"Deployment is apps/v1, not extensions/v1beta1": "apiVersion: extensions/v1beta1\nkind: Deployment\n",
		`Pod a: unknown field "spec.nodeSelectors"`:     podA + "spec: {nodeSelectors: {}}\n",
		"metadata.annotations of type string":           podA + "  annotations: {plimsoll.dev/rebalance: true}\n",
		"nested more than":                              strings.Repeat("[", 20) + strings.Repeat("]", 20),
	} {
		if _, _, err := read(text, Written); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestADumpMayHaveNewerFields(t *testing.T) {
	if names, _, err := read(podA+"spec: {ofTheFuture: 1}\n", Dumped); err != nil || len(names) != 1 {
		t.Errorf("got %q, %v", names, err)
	}
}

func TestADumpLosesNothingInSilence(t *testing.T) {
	if _, _, err := read("{apiVersion: v1, kind: NODE}", Dumped); err == nil {
		t.Error("a NODE was accepted")
	}
	if _, notes, _ := read("{apiVersion: v1, kind: Nod}", Dumped); len(notes) != 1 || !strings.Contains(notes[0], `"Nod"`) {
		t.Errorf("notes: %q", notes)
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	requesting := func(amount string) string {
		return `{"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"resources": {"requests": {"memory":` + amount + `}}}]}}`
	}
	for _, amount := range []string{`"1e999999999"`, `"1E-999999999"`, `1e999999999`, `" +.5e+0999999999 "`, `"` + strings.Repeat("9", 5000) + `Gi"`} {
		for _, strictness := range []Strictness{Written, Dumped} {
			if _, _, err := read(requesting(amount), strictness); err == nil || !strings.Contains(err.Error(), "a quantity is past the limit") {
				t.Errorf("%.20s: got %v", amount, err)
			}
		}
	}
	if _, _, err := read(requesting(`"129e6"`), Written); err != nil {
		t.Error(err)
	}

	repeated := "big: &big " + strings.Repeat("x", 1<<20) + "\nall: [" + strings.Repeat("*big, ", 20) + "]\n"
	nested := "l0: &l0 []\n"
	for level := range 20 {
		nested += fmt.Sprintf("l%d: &l%[1]d [%s]\n", level+1, strings.Repeat(fmt.Sprintf("*l%d, ", level), 9))
	}
	for name, text := range map[string]string{"in two documents": repeated + "---\n" + repeated, "nested": nested, "after JSON": jsonA + "\n" + nested} {
		if _, _, err := read(text, Written); err == nil || !strings.Contains(err.Error(), "aliases repeat more than the limit of 32MiB") {
			t.Errorf("%s: got %v", name, err)
		}
	}

	sparse := filepath.Join(t.TempDir(), "large.yaml")
	if err := errors.Join(os.WriteFile(sparse, nil, 0o600), os.Truncate(sparse, maxFileBytes+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(sparse, nil); !errors.Is(err, errTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestDirectories(t *testing.T) {
	root := t.TempDir()
	for path, text := range map[string]string{"a.yaml": podA, "values.yaml": "replicas: 3\n", "README.md": "{", "more/b.json": jsonB} {
		path = filepath.Join(root, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for recursive, want := range map[bool][]string{false: {"a"}, true: {"a", "b"}} {
		var objects []Object
		files, err := ReadAll([]string{root}, recursive, nil)
		for _, file := range files {
			more, failure := file.Objects(Written)
			objects, err = append(objects, more...), errors.Join(err, failure)
		}
		if err != nil || !slices.Equal(namesOf(objects), want) {
			t.Errorf("recursive %t: got %q, %v", recursive, namesOf(objects), err)
		}
	}
	if err := os.WriteFile(filepath.Join(root, "Chart.yaml"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadAll([]string{root}, true, nil); err == nil || !strings.Contains(err.Error(), "helm template") {
		t.Errorf("a chart: got %v", err)
	}
}
