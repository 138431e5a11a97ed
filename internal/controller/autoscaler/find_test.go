package autoscaler

import (
	"errors"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata/fake"
	clienttesting "k8s.io/client-go/testing"
)

func TestASignOutlastsARestartAndAnOutage(t *testing.T) {
	// As Cluster Autoscaler writes it.
	const written = "2026-03-01 12:00:00.123456789 +0000 UTC"
	began := time.Date(2026, 3, 1, 12, 0, 1, 0, time.UTC)
	status := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{statusTimeKey: written}}}
	outage, forbidden := errors.New("down"), apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))

	var refusal error
	client := fake.NewSimpleMetadataClient(fake.NewTestScheme())
	client.PrependReactor("list", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		if action.GetResource().Resource != "configmaps" {
			return true, nil, apierrors.NewNotFound(schema.GroupResource{}, "")
		}
		if refusal != nil {
			return true, nil, refusal
		}
		return true, &metav1.List{Items: []runtime.RawExtension{{Object: status}}}, nil
	})
	finder := NewFinder(client)
	for i, step := range []struct {
		after   time.Duration
		refusal error
		found   bool
	}{
		{0, forbidden, false},
		{statusLasts, nil, false},
		{0, nil, true},
		{0, outage, true}, {0, outage, true}, {0, outage, true},
		{statusLasts, nil, true}, {0, forbidden, true}, {statusLasts, nil, false},
	} {
		refusal = step.refusal
		found, err := finder.Look(t.Context(), began.Add(step.after))
		if found != (Set{ClusterAutoscaler: step.found}) || (err != nil) != errors.Is(refusal, outage) {
			t.Errorf("step %d: found %+v with the error %v", i, found, err)
		}
	}
}
