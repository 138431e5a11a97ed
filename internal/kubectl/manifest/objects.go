package manifest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	goruntime "runtime"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/workqueue"
	kjson "sigs.k8s.io/json"
)

// Object is a Kubernetes object. A custom resource is an *unstructured.Unstructured.
type Object interface {
	runtime.Object
	metav1.Object
}

// Strictness says what to do about a field that this version of Kubernetes does not know.
type Strictness bool

const (
	// Written files are by hand, where an unknown field is usually a slip that voids a rule.
	Written Strictness = true
	// Dumped files come from a server, which may be newer than this program.
	Dumped Strictness = false
)

// Refusal is an object of a written file that an API server would not take.
type Refusal struct {
	Kind, Namespace, Name string
	Err                   error // says where it is, and what is wrong
}

// Objects decodes the documents and unpacks Lists. In a dump it passes over custom resources.
func (f *File) Objects(strictness Strictness) ([]Object, error) {
	var all found
	for i, document := range f.Documents {
		place := fmt.Sprintf("%s, document %d: ", f.Name, i+1)
		one, err := decode(document, metav1.TypeMeta{}, strictness, 0)
		if err != nil {
			return nil, fmt.Errorf("%s%w", place, err)
		}
		all.objects, all.kinds = append(all.objects, one.objects...), all.kinds+one.kinds
		for _, note := range one.notes {
			f.Notes = append(f.Notes, place+note)
		}
		for _, refusal := range one.refusals {
			refusal.Err = fmt.Errorf("%s%w", place, refusal.Err)
			f.Refusals = append(f.Refusals, refusal)
		}
	}
	if all.kinds == 0 && !f.inFolder { // where it may be a values.yaml beside the manifests
		return nil, fmt.Errorf("%s: it holds no Kubernetes object", f.Name)
	}
	return all.objects, nil
}

// Items decodes objects that a server wrote, and says what it passed over.
func Items(items []json.RawMessage) (objects []Object, notes []string, err error) {
	all, err := decodeEach(items, metav1.TypeMeta{}, Dumped, 0)
	return all.objects, all.notes, err
}

type found struct {
	objects  []Object
	notes    []string
	refusals []*Refusal
	kinds    int // how many things had a kind, known or not
}

func decode(document json.RawMessage, implied metav1.TypeMeta, strictness Strictness, depth int) (found, error) {
	const deepest = 8
	if depth > deepest {
		return found{}, fmt.Errorf("lists are nested more than %d deep", deepest)
	}
	if bytes.HasPrefix(bytes.TrimSpace(document), []byte("[")) {
		var items []json.RawMessage
		if err := Unmarshal(document, &items); err != nil {
			return found{}, err
		}
		return decodeEach(items, implied, strictness, depth+1)
	}
	kind := KindOf(document)
	if kind == (metav1.TypeMeta{}) {
		kind = implied
	}
	switch {
	case kind.Kind == "" && !bytes.Contains(document, []byte(`"metadata":`)):
		return found{notes: []string{"skipped, as it is no Kubernetes object."}}, nil
	case kind.Kind == "":
		return found{}, errors.New("it has no kind")
	case kind.APIVersion == "":
		return found{}, fmt.Errorf("this %s has no apiVersion", kind.Kind)
	case strings.HasSuffix(kind.Kind, "List"):
		var list struct {
			Items []json.RawMessage `json:"items,case:ignore"`
		}
		if err := Unmarshal(document, &list); err != nil {
			return found{}, err
		}
		// The server leaves the kind out of the items of a PodList.
		kind.Kind = strings.TrimSuffix(kind.Kind, "List")
		all, err := decodeEach(list.Items, kind, strictness, depth+1)
		all.kinds++
		return all, err
	}
	if len(document) > maxObjectBytes {
		return found{}, fmt.Errorf("this %s is over the limit of 16MiB", kind.Kind)
	}
	one, err := decodeObject(document, kind.GroupVersionKind(), strictness)
	if err != nil && strictness == Written {
		return found{kinds: 1, refusals: []*Refusal{refusalOf(document, kind.Kind, err)}}, nil
	}
	return one, err
}

func refusalOf(document json.RawMessage, kind string, err error) *Refusal {
	var named struct {
		Metadata struct {
			Namespace    string `json:"namespace"`
			Name         string `json:"name"`
			GenerateName string `json:"generateName"`
		} `json:"metadata"`
	}
	_ = json.Unmarshal(document, &named) // what cannot be read stays empty
	return &Refusal{kind, named.Metadata.Namespace, cmp.Or(named.Metadata.Name, named.Metadata.GenerateName), err}
}

func decodeEach(items []json.RawMessage, implied metav1.TypeMeta, strictness Strictness, depth int) (all found, err error) {
	results, failures := make([]found, len(items)), make([]error, len(items))
	workqueue.ParallelizeUntil(context.Background(), goruntime.GOMAXPROCS(0), len(items), func(i int) {
		results[i], failures[i] = decode(items[i], implied, strictness, depth)
	}, workqueue.WithChunkSize(64))
	for i, one := range results {
		if failures[i] != nil {
			return found{}, fmt.Errorf("item %d: %w", i+1, failures[i])
		}
		for _, refusal := range one.refusals {
			refusal.Err = fmt.Errorf("item %d: %w", i+1, refusal.Err)
		}
		all = found{append(all.objects, one.objects...), append(all.notes, one.notes...), append(all.refusals, one.refusals...), all.kinds + one.kinds}
	}
	return all, nil
}

// The kinds that make pods, with the one version of each that a server still takes.
var podMakers = map[string]string{
	"Pod": "v1", "ReplicationController": "v1", "Job": "batch/v1", "CronJob": "batch/v1",
	"Deployment": "apps/v1", "ReplicaSet": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1",
}

func decodeObject(document json.RawMessage, kind schema.GroupVersionKind, strictness Strictness) (found, error) {
	result := found{kinds: 1}
	if right, ok := podMakers[kind.Kind]; ok && !isCustom(kind) && kind.GroupVersion().String() != right {
		return result, fmt.Errorf("the apiVersion of a %s is %s, not %s", kind.Kind, right, kind.GroupVersion())
	}
	blank, _ := scheme.Scheme.New(kind) // it fails only for a kind that is not built in
	object, known := blank.(Object)
	if !known {
		return decodeUnknown(document, kind, strictness)
	}
	if err := CheckQuantities(document, object); err != nil {
		return result, fmt.Errorf("%s: %w", kind.Kind, err)
	}
	var doubts []error
	var err error
	if strictness == Written {
		doubts, err = kjson.UnmarshalStrict(document, object)
	} else {
		err = Unmarshal(document, object)
	}
	name := strings.TrimSpace(kind.Kind + " " + cmp.Or(object.GetName(), object.GetGenerateName()))
	if err != nil {
		return result, fmt.Errorf("%s: %w", name, err)
	}
	// Only a server gives a UID.
	if _, makesPods := podMakers[kind.Kind]; makesPods && len(doubts) > 0 && object.GetUID() == "" {
		return result, fmt.Errorf("%s: %w; check its spelling and its indentation", name, doubts[0])
	}
	object.GetObjectKind().SetGroupVersionKind(kind)
	result.objects = []Object{object}
	return result, nil
}

// The API server requires a dot in a custom resource's group, and keeps k8s.io for the project.
func isCustom(kind schema.GroupVersionKind) bool {
	return strings.Contains(kind.Group, ".") && !strings.HasSuffix(kind.Group, ".k8s.io")
}

// decodeUnknown is for a custom resource, a misspelt kind, or one that is newer than this program.
func decodeUnknown(document json.RawMessage, kind schema.GroupVersionKind, strictness Strictness) (found, error) {
	result := found{kinds: 1}
	if isCustom(kind) {
		if strictness == Dumped {
			return result, nil
		}
		custom := &unstructured.Unstructured{}
		result.objects = []Object{custom}
		err := kjson.UnmarshalCaseSensitivePreserveInts(document, &custom.Object)
		custom.SetGroupVersionKind(kind)
		return result, err
	}
	meant := slices.ContainsFunc(slices.AppendSeq([]string{"Node", "Namespace"}, maps.Keys(podMakers)), func(right string) bool {
		return strings.EqualFold(right, kind.Kind)
	})
	switch inCore := !strings.Contains(kind.Group, "."); {
	case inCore && (meant || strictness == Written && bytes.Contains(document, []byte(`"containers":`))):
		return result, fmt.Errorf("%s has no kind %q; check its spelling and its case", kind.GroupVersion(), kind.Kind)
	case inCore || scheme.Scheme.IsVersionRegistered(kind.GroupVersion()) && strictness == Dumped:
		result.notes = []string{fmt.Sprintf("skipped, as %s has no kind %q that this program knows.", kind.GroupVersion(), kind.Kind)}
	}
	return result, nil
}
