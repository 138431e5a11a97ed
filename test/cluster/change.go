package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"
)

// Create makes objects of any built-in kind, in order. It returns when the nodes and pods among
// them show in Nodes and Pods.
func (c *Cluster) Create(objects ...runtime.Object) {
	c.t.Helper()
	var shown []func() bool
	for _, object := range objects {
		kinds, _, err := scheme.Scheme.ObjectKinds(object)
		c.Must(err)
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		c.Must(err)
		generic := &unstructured.Unstructured{Object: fields}
		generic.SetGroupVersionKind(kinds[0])
		api, err := c.resourceOf(generic, c.Namespace)
		c.Must(err)
		made, err := api.Create(c.Context(), generic, metav1.CreateOptions{})
		c.Must(err)
		switch object.(type) {
		case *v1.Node:
			shown = append(shown, func() bool { return c.Node(made.GetName()) != nil })
		case *v1.Pod:
			shown = append(shown, func() bool {
				pod, err := c.pods.Pods(made.GetNamespace()).Get(made.GetName())
				return err == nil && pod.UID == made.GetUID()
			})
		}
	}
	for _, isShown := range shown {
		c.Eventually("a new object to show", isShown)
	}
}

// Apply is `kubectl apply --server-side` on YAML documents.
func (c *Cluster) Apply(manifests string) {
	c.t.Helper()
	c.Must(c.apply(c.Context(), c.Namespace, manifests))
}

// ApplyFile applies a file, named from the repository's root.
func (c *Cluster) ApplyFile(path string) {
	c.t.Helper()
	text, err := os.ReadFile(RepoPath(path))
	c.Must(err)
	c.Apply(string(text))
}

func (p *ControlPlane) apply(ctx context.Context, namespace, manifests string) error {
	decoder := utilyaml.NewYAMLOrJSONDecoder(strings.NewReader(manifests), 4096)
	for {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if len(object.Object) == 0 {
			continue
		}
		api, err := p.resourceOf(object, namespace)
		if err == nil {
			_, err = api.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: "test", Force: true})
		}
		if err != nil {
			return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
}

func (p *ControlPlane) resourceOf(object *unstructured.Unstructured, namespace string) (dynamic.ResourceInterface, error) {
	if object.GetNamespace() != "" {
		namespace = object.GetNamespace()
	}
	return p.resourceOfKind(object.GroupVersionKind(), namespace)
}

func (p *ControlPlane) resourceOfKind(kind schema.GroupVersionKind, namespace string) (dynamic.ResourceInterface, error) {
	mapping, err := p.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if meta.IsNoMatchError(err) { // perhaps a new CRD
		p.mapper.Reset()
		mapping, err = p.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	}
	if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return p.Dynamic.Resource(mapping.Resource), nil
	}
	return p.Dynamic.Resource(mapping.Resource).Namespace(namespace), nil
}

// resource finds a resource as kubectl names it: "node", "deployment", "events.events.k8s.io".
func (c *Cluster) resource(name string) dynamic.ResourceInterface {
	c.t.Helper()
	kind, err := c.mapper.KindFor(schema.ParseGroupResource(name).WithVersion(""))
	c.Must(err)
	api, err := c.resourceOfKind(kind, c.Namespace)
	c.Must(err)
	return api
}

// Patch sends a merge patch, written in YAML: Patch("node", "a", "spec: {unschedulable: true}").
func (c *Cluster) Patch(resource, name, patch string) {
	c.t.Helper()
	body, err := yaml.YAMLToJSON([]byte(patch))
	c.Must(err)
	_, err = c.resource(resource).Patch(c.Context(), name, types.MergePatchType, body, metav1.PatchOptions{})
	c.Must(err)
}

// Delete deletes objects as kubectl does, and does not wait. One that is already gone is no error.
func (c *Cluster) Delete(resource string, names ...string) {
	c.t.Helper()
	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	for _, name := range names {
		if err := c.resource(resource).Delete(c.Context(), name, options); !apierrors.IsNotFound(err) {
			c.Must(err)
		}
	}
}

// Scale resizes a Deployment and waits until it has settled.
func (c *Cluster) Scale(app string, replicas int) {
	c.t.Helper()
	c.Patch("deployment", app, fmt.Sprintf("spec: {replicas: %d}", replicas))
	c.Settle(app, replicas)
}

const rolloutAnnotation = "test/rollout"

// StartRollout gives a Deployment a new revision, and returns a test for the pods of that revision.
func (c *Cluster) StartRollout(app string) (isNew func(*v1.Pod) bool) {
	c.t.Helper()
	mark := time.Now().Format(time.RFC3339Nano)
	c.Patch("deployment", app, fmt.Sprintf("spec: {template: {metadata: {annotations: {%s: %q}}}}", rolloutAnnotation, mark))
	return func(pod *v1.Pod) bool { return pod.Annotations[rolloutAnnotation] == mark }
}

// Roll takes a Deployment of this size through a whole rolling update.
func (c *Cluster) Roll(app string, replicas int) {
	c.t.Helper()
	isNew := c.StartRollout(app)
	c.Eventually("the rollout of "+app, func() bool {
		pods := c.Pods(app)
		return len(pods) == replicas && Count(pods, isNew) == replicas && Count(pods, IsRunning) == replicas
	})
}

// In returns the same cluster working in another namespace, which it creates if need be.
func (c *Cluster) In(namespace string) *Cluster {
	c.t.Helper()
	object := &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
	if _, err := c.Client.CoreV1().Namespaces().Create(c.Context(), object, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		c.Must(err)
	}
	c.Must(c.awaitNamespace(c.Context(), namespace))
	other := *c
	other.Namespace = namespace
	return &other
}

// awaitNamespace waits for the service account without which no pod is admitted.
func (p *ControlPlane) awaitNamespace(ctx context.Context, namespace string) error {
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, Patience, true, func(ctx context.Context) (bool, error) {
		_, err := p.Client.CoreV1().ServiceAccounts(namespace).Get(ctx, "default", metav1.GetOptions{})
		return err == nil, nil
	})
}
