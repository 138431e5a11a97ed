package snapshot

import (
	"context"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
)

// DeviceResources are the extended resources that DeviceClasses provide. No node need list them.
type DeviceResources []v1.ResourceName

// DeviceResourcesOf reads the DeviceClasses among the objects.
func DeviceResourcesOf(objects []manifest.Object) (names DeviceResources) {
	for _, object := range objects {
		if class, ok := object.(*resourcev1.DeviceClass); ok && class.Spec.ExtendedResourceName != nil {
			names = append(names, v1.ResourceName(*class.Spec.ExtendedResourceName))
		}
	}
	return names
}

// listDeviceResources finds none on an older server, or without the right. Few clusters have any, so that earns no note.
func listDeviceResources(ctx context.Context, client kubernetes.Interface) DeviceResources {
	var classes []manifest.Object
	if list, err := client.ResourceV1().DeviceClasses().List(ctx, metav1.ListOptions{}); err == nil {
		for i := range list.Items {
			classes = append(classes, &list.Items[i])
		}
	}
	return DeviceResourcesOf(classes)
}

// Drop takes their requests out of a pod's containers, and says whether it had any.
func (d DeviceResources) Drop(spec *v1.PodSpec) (dropped bool) {
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for name := range container.Resources.Requests {
			if slices.Contains(d, name) || strings.HasPrefix(string(name), resourcev1.ResourceDeviceClassPrefix) {
				delete(container.Resources.Requests, name)
				delete(container.Resources.Limits, name)
				dropped = true
			}
		}
	}
	return dropped
}
