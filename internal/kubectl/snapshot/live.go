package snapshot

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/usage"
)

// Budgets is the resource name of PodDisruptionBudgets, for Lacks.
const Budgets = "poddisruptionbudgets"

type resource struct {
	schema.GroupVersionResource
	namespaced bool
}

var resources = []resource{
	{v1.SchemeGroupVersion.WithResource("nodes"), false},
	{v1.SchemeGroupVersion.WithResource("pods"), true},
	{v1.SchemeGroupVersion.WithResource("namespaces"), false},
	{v1.SchemeGroupVersion.WithResource("services"), true},
	{v1.SchemeGroupVersion.WithResource("replicationcontrollers"), true},
	{appsv1.SchemeGroupVersion.WithResource("replicasets"), true},
	{appsv1.SchemeGroupVersion.WithResource("statefulsets"), true},
	{policyv1.SchemeGroupVersion.WithResource(Budgets), true},
	{v1.SchemeGroupVersion.WithResource("persistentvolumeclaims"), true},
	{v1.SchemeGroupVersion.WithResource("persistentvolumes"), false},
	{storagev1.SchemeGroupVersion.WithResource("storageclasses"), false},
	{storagev1.SchemeGroupVersion.WithResource("csinodes"), false},
	{storagev1.SchemeGroupVersion.WithResource("csidrivers"), false},
	{storagev1.SchemeGroupVersion.WithResource("csistoragecapacities"), true},
	{storagev1.SchemeGroupVersion.WithResource("volumeattachments"), false},
}

// Take lists a cluster's objects. What may not be listed across the cluster is listed in the
// given namespace, and what may not be listed at all is noted.
func Take(ctx context.Context, client kubernetes.Interface, namespace string) (*Snapshot, error) {
	s := &Snapshot{}
	for _, r := range resources {
		err := s.list(ctx, client, r, metav1.NamespaceAll)
		if apierrors.IsForbidden(err) && r.namespaced {
			if err = s.list(ctx, client, r, namespace); err == nil {
				s.Partial = append(s.Partial, r.Resource)
			}
		}
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			s.Unread = append(s.Unread, r.Resource)
		} else if err != nil {
			return nil, fmt.Errorf("listing %s: %w", r.Resource, err)
		}
	}
	if s.Lacks("nodes") && s.Lacks("pods") {
		return nil, fmt.Errorf("you may list neither nodes nor the pods of namespace %s", namespace)
	}
	if len(s.Unread) > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("You may not list %s, so they are left out.", screen.List(s.Unread, len(resources))))
	}
	if len(s.Partial) > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("You may list %s only in namespace %s, so nodes may be fuller than they look.", screen.List(s.Partial, len(resources)), namespace))
	}
	s.DeviceResources = listDeviceResources(ctx, client)
	if !slices.Contains(s.Partial, "pods") {
		namespace = metav1.NamespaceAll
	}
	var err error
	if s.Scalers, err = takeScalers(ctx, client, namespace); err != nil {
		return nil, err
	}
	s.tidy()
	s.TakenAt = time.Now().UTC().Truncate(time.Millisecond)
	return s, nil
}

func (s *Snapshot) list(ctx context.Context, client kubernetes.Interface, r resource, namespace string) error {
	group := map[string]rest.Interface{
		v1.GroupName: client.CoreV1().RESTClient(), appsv1.GroupName: client.AppsV1().RESTClient(),
		policyv1.GroupName: client.PolicyV1().RESTClient(), storagev1.GroupName: client.StorageV1().RESTClient(),
	}[r.Group]
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return group.Get().UseProtobufAsDefault().NamespaceIfScoped(namespace, namespace != "").Resource(r.Resource).
			VersionedParams(&options, scheme.ParameterCodec).Do(ctx).Get()
	})
	return pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		object, ok := item.(manifest.Object)
		if !ok {
			return fmt.Errorf("the server sent a %T", item)
		}
		s.keep(Reduce(object))
		return nil
	})
}

// noFigures begins the note of a snapshot that has no sample.
const noFigures = "No usage figures, so the line refuses nothing and nodes rank by requests"

// Measure adds a sample, or a note of why there is none. The source has the given name.
// The note names no host. The error, which is for the user alone, may.
func (s *Snapshot) Measure(ctx context.Context, source usage.Source, name string) error {
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	sample, err := source.Sample(ctx)
	if err != nil {
		s.Notes = append(s.Notes, fmt.Sprintf("%s: %s %s.", noFigures, name, complaint(err)))
		return err
	}
	s.Notes = slices.DeleteFunc(s.Notes, func(note string) bool { return strings.HasPrefix(note, noFigures) || note == dumpHasNoFigures })
	s.Usage = &usage.Sample{Nodes: map[string]usage.Figure{}, Pods: map[types.NamespacedName]usage.Figure{}}
	for _, pod := range s.Pods {
		if figure := sample.Pod(pod); figure.AtMillis != 0 {
			s.Usage.Pods[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] = figure
		}
	}
	for _, node := range s.Nodes {
		if figure := sample.Node(node); figure.AtMillis != 0 {
			s.Usage.Nodes[node.Name] = figure
		}
	}
	return nil
}

func complaint(err error) string {
	switch {
	case apierrors.IsNotFound(err):
		return "is not installed"
	case apierrors.IsForbidden(err):
		return "needs permission to list nodes and pods in metrics.k8s.io"
	}
	return "failed: " + screen.Clip(strings.TrimSuffix(usage.Summary(err), "."), 200)
}
