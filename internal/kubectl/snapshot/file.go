package snapshot

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
	"plimsoll.dev/plimsoll/internal/usage"
)

// Every later release must open a file of this version. Fields may be added, since readers ignore
// those that they do not know. Any other change needs a new version, read beside this one.
var version1 = metav1.TypeMeta{APIVersion: "plimsoll.dev/v1", Kind: "Snapshot"}

type header struct {
	metav1.TypeMeta `json:",inline"`
	WrittenBy       string     `json:"writtenBy"`
	TakenAt         time.Time  `json:"takenAt"`
	Config          *Config    `json:"config,omitempty"`
	Unread          []string   `json:"unread,omitempty"`
	Partial         []string   `json:"partial,omitempty"`
	Notes           []string   `json:"notes,omitempty"`
	Usage           *fileUsage `json:"usage,omitempty"`
	History         []byte     `json:"history,omitempty"`

	DeviceResources DeviceResources `json:"deviceResources,omitempty"`
	NoLabelPolicy   bool            `json:"noLabelPolicy,omitempty"`
	// Without this, a file that has no disruption budgets is from a release that did not list them.
	KnowsBudgets bool    `json:"knowsBudgets,omitempty"`
	Scalers      Scalers `json:"scalers,omitzero"`
}

type fileUsage struct {
	Nodes map[string]figure `json:"nodes"`
	Pods  map[string]figure `json:"pods"` // by namespace/name
}

type figure struct {
	MemoryBytes int64 `json:"memoryBytes"`
	CPUMillis   int64 `json:"cpuMillis"`
	AtMillis    int64 `json:"atMillis"`

	Containers []usage.Container `json:"containers,omitempty"`
}

// Write saves the snapshot as one JSON document, with an object on each line.
func (s *Snapshot) Write(out io.Writer, program string) error {
	head, err := json.Marshal(header{version1, program, s.TakenAt, s.Config, s.Unread, s.Partial, s.Notes, s.usageForFile(), s.History, s.DeviceResources, s.NoLabelPolicy, true, s.Scalers})
	if err != nil {
		return err
	}
	for _, node := range s.Nodes {
		node.Status.Addresses = nil // they served only to match figures to nodes
	}
	w := bufio.NewWriter(out)
	fmt.Fprintf(w, `%s,"items":[`, head[:len(head)-1])
	for i, object := range s.Objects() {
		kinds, _, err := scheme.Scheme.ObjectKinds(object)
		if err != nil {
			return err
		}
		object.GetObjectKind().SetGroupVersionKind(kinds[0])
		line, err := json.Marshal(object)
		if err != nil {
			return err
		}
		if i > 0 {
			fmt.Fprint(w, ",")
		}
		fmt.Fprintf(w, "\n%s", line)
	}
	fmt.Fprint(w, "\n]}\n")
	return w.Flush()
}

// Objects lists everything, pods last.
func (s *Snapshot) Objects() []manifest.Object {
	objects := slices.Clone(s.Others)
	for _, node := range s.Nodes {
		objects = append(objects, node)
	}
	for _, pod := range s.Pods {
		objects = append(objects, pod)
	}
	return objects
}

func (s *Snapshot) usageForFile() *fileUsage {
	if s.Usage == nil {
		return nil
	}
	saved := &fileUsage{map[string]figure{}, map[string]figure{}}
	for name, f := range s.Usage.Nodes {
		saved.Nodes[name] = figure(f)
	}
	for name, f := range s.Usage.Pods {
		saved.Pods[name.String()] = figure(f)
	}
	return saved
}

func (u *fileUsage) sample() (*usage.Sample, error) {
	if u == nil {
		return nil, nil
	}
	sample := &usage.Sample{Nodes: map[string]usage.Figure{}, Pods: map[types.NamespacedName]usage.Figure{}}
	for name, f := range u.Nodes {
		sample.Nodes[name] = usage.Figure(f)
	}
	for key, f := range u.Pods {
		name, err := cache.ParseObjectName(key)
		if err != nil {
			return nil, fmt.Errorf("usage.pods: %w", err)
		}
		sample.Pods[name.AsNamespacedName()] = usage.Figure(f)
	}
	return sample, nil
}

// Open reads a saved snapshot, or what `kubectl get nodes,pods -A -o yaml` printed.
func Open(files ...*manifest.File) (*Snapshot, error) {
	file := files[0]
	if len(files) > 1 || len(file.Documents) != 1 || manifest.KindOf(file.Documents[0]).Kind != version1.Kind {
		return openDumps(files)
	}
	s, err := openSaved(file.Documents[0])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	return s, nil
}

func openSaved(document json.RawMessage) (*Snapshot, error) {
	if version := manifest.KindOf(document).APIVersion; version != version1.APIVersion {
		return nil, fmt.Errorf("this snapshot is of version %q and this program reads %s: use a newer kubectl-plimsoll", version, version1.APIVersion)
	}
	var saved struct {
		header
		Items []json.RawMessage `json:"items"`
	}
	if err := manifest.Unmarshal(document, &saved); err != nil {
		return nil, err
	}
	objects, skipped, err := manifest.Items(saved.Items)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{TakenAt: saved.TakenAt, Config: saved.Config, Unread: saved.Unread, Partial: saved.Partial, Notes: saved.Notes, History: saved.History, Scalers: saved.Scalers}
	if !saved.KnowsBudgets {
		s.Unread = append(s.Unread, Budgets)
	}
	s.DeviceResources, s.NoLabelPolicy = saved.DeviceResources, saved.NoLabelPolicy
	for _, note := range slices.Compact(skipped) {
		s.Notes = append(s.Notes, "An item of the snapshot is "+note)
	}
	if err := s.addAll(objects); err != nil {
		return nil, err
	}
	s.Usage, err = saved.Usage.sample()
	return s, err
}

func (s *Snapshot) addAll(objects []manifest.Object) error {
	for _, object := range objects {
		if object.GetName() == "" {
			return fmt.Errorf("a %s has no name", object.GetObjectKind().GroupVersionKind().Kind)
		}
	}
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), len(objects), func(i int) {
		objects[i] = Reduce(objects[i])
	}, workqueue.WithChunkSize(64))
	for _, object := range objects {
		s.keep(object)
	}
	s.tidy()
	return nil
}
