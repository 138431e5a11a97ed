package snapshot

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	quantity "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/randfill"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
)

// Every field of every kind is filled, so this also covers the fields that Kubernetes adds later.
func TestNoFieldThatCouldHoldASecretIsSaved(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1).Funcs(
		func(text *string, _ randfill.Continue) { *text = "x" },
		func(*metav1.FieldsV1, randfill.Continue) {},
		func(q *quantity.Quantity, _ randfill.Continue) { q.Set(1) },
	)
	risky := regexp.MustCompile(`(?i)"[a-z]*(env|envFrom|args|command|secret[a-z]*|configMap|headers|annotations|managedFields|parameters|attributes|options|message|podIP|clusterIP|ips|addresses|template)":`)
	s := &Snapshot{}
	for _, object := range []manifest.Object{
		&v1.Pod{}, &v1.Node{}, &v1.Namespace{}, &v1.Service{}, &v1.ReplicationController{}, &appsv1.ReplicaSet{}, &appsv1.StatefulSet{},
		&v1.PersistentVolume{}, &v1.PersistentVolumeClaim{}, &storagev1.StorageClass{}, &storagev1.CSINode{}, &storagev1.CSIDriver{},
		&storagev1.CSIStorageCapacity{}, &storagev1.VolumeAttachment{}, &v1.Secret{}, &v1.ConfigMap{}, &appsv1.Deployment{},
	} {
		filler.Fill(object)
		if whole, err := json.Marshal(object); err != nil || !risky.Match(whole) {
			t.Fatalf("%T has nothing to hide: %v", object, err)
		}
		s.keep(Reduce(object))
	}
	var saved bytes.Buffer
	if err := s.Write(&saved, "test"); err != nil {
		t.Fatal(err)
	}
	if got := len(s.Objects()); got != len(resources) {
		t.Errorf("kept %d kinds, want the %d that are listed", got, len(resources))
	}
	// A controller's template is a struct, which JSON writes even when it is empty.
	text := strings.ReplaceAll(saved.String(), `"template":{"metadata":{},"spec":{"containers":null}}`, "")
	if found := risky.FindAllString(text, -1); len(found) > 0 {
		t.Errorf("the snapshot has %q:\n%s", found, text)
	}
}

func TestOnlyAnnotationsThatBearOnSchedulingAreKept(t *testing.T) {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
		v1.LastAppliedConfigAnnotation: "{...}", v1.PodDeletionCost: "-1", "plimsoll.dev/split": "spot=1", "example.com/token": "x",
	}}}
	got := slices.Sorted(maps.Keys(Reduce(pod).GetAnnotations()))
	if want := []string{v1.PodDeletionCost, "plimsoll.dev/split"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
