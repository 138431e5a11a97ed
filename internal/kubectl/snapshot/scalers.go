package snapshot

import (
	"context"
	"encoding/json"
	"fmt"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
	"plimsoll.dev/plimsoll/internal/sizing"
)

// Scalers has all that is kept of the HPAs and the VPAs, by namespace. It is nil if they were not read.
type Scalers map[string][]sizing.Scaler

func (s Scalers) add(object *unstructured.Unstructured) {
	if found := sizing.ScalersOf(object); len(found) > 0 {
		s[object.GetNamespace()] = append(s[object.GetNamespace()], found...)
	}
}

// takeScalers lists them where the pods were listed. It returns nil if it may not.
func takeScalers(ctx context.Context, client kubernetes.Interface, namespace string) (Scalers, error) {
	scalers, server := Scalers{}, client.Discovery().RESTClient()
	for _, r := range []schema.GroupVersionResource{sizing.HPAs, sizing.VPAs} {
		// The server refuses a request before it looks for the kind, so ask first whether there is one.
		if apierrors.IsNotFound(server.Get().AbsPath("/apis", r.Group, r.Version).Do(ctx).Error()) {
			continue
		}
		text, err := server.Get().AbsPath("/apis", r.Group, r.Version).NamespaceIfScoped(namespace, namespace != metav1.NamespaceAll).
			Resource(r.Resource).SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(ctx)
		if apierrors.IsForbidden(err) {
			return nil, nil
		}
		var list unstructured.UnstructuredList
		if err == nil {
			err = json.Unmarshal(text, &list)
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("listing %s: %w", r.Resource, err)
		}
		for i := range list.Items {
			scalers.add(&list.Items[i])
		}
	}
	return scalers, nil
}

// scalersIn reads the HPAs of a dump. With none, it cannot be told whether they were asked for.
func scalersIn(objects []manifest.Object) (scalers Scalers) {
	for _, object := range objects {
		if hpa, ok := object.(*autoscalingv2.HorizontalPodAutoscaler); ok {
			if scalers == nil {
				scalers = Scalers{}
			}
			fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(hpa) // which cannot fail on this type
			scalers.add(&unstructured.Unstructured{Object: fields})
		}
	}
	return scalers
}
