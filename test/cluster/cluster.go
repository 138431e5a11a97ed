package cluster

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// T is the part of testing.TB that a Cluster needs, so that the demo can drive one too.
type T interface {
	Cleanup(func())
	Context() context.Context
	Errorf(format string, args ...any)
	Failed() bool
	Fatalf(format string, args ...any)
	Helper()
	Logf(format string, args ...any)
}

// Cluster is one test's use of a control plane. Its methods end the test on any error, so they
// belong on the test's goroutine. They work in Namespace.
type Cluster struct {
	*ControlPlane
	Namespace string

	t     T
	since time.Time
}

// New starts a control plane that lasts as long as the test.
func New(t T, options Options) *Cluster {
	t.Helper()
	plane, err := Start(t.Context(), options)
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(plane.Stop)
	return plane.For(t)
}

var shared struct {
	once  sync.Once
	inUse sync.Mutex
	plane *ControlPlane
	err   error
}

// Shared lends the test the package's one control plane, after a Reset. Tests take turns on it.
// The package's TestMain must call Main.
func Shared(t T) *Cluster {
	t.Helper()
	shared.once.Do(func() { shared.plane, shared.err = Start(context.Background(), Options{}) })
	if shared.err != nil {
		t.Fatalf("%v", shared.err)
	}
	shared.inUse.Lock()
	t.Cleanup(shared.inUse.Unlock)
	c := shared.plane.For(t)
	c.Reset()
	return c
}

// Main runs a package's tests, stops the shared control plane, and returns the exit status.
func Main(m interface{ Run() int }) int {
	status := m.Run()
	if shared.plane != nil {
		shared.plane.Stop()
	}
	return status
}

// For ties the control plane to a test, in the namespace `default`.
func (p *ControlPlane) For(t T) *Cluster {
	return &Cluster{ControlPlane: p, Namespace: metav1.NamespaceDefault, t: t, since: time.Now()}
}

// Context ends with the test.
func (c *Cluster) Context() context.Context { return c.t.Context() }

// Must ends the test if there is an error.
func (c *Cluster) Must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("%v", err)
	}
}

// Eventually waits for a condition. If Patience runs out, it ends the test and describes the pods.
func (c *Cluster) Eventually(what string, holds func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); {
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting for %s\n%s", what, c.Describe())
		}
		select {
		case <-c.Context().Done():
			c.t.Fatalf("waiting for %s: %v", what, c.Context().Err())
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Describe lists the namespace's pods, for the report of a failure.
func (c *Cluster) Describe() string {
	const most = 60
	var text strings.Builder
	pods := listAll(c.pods.Pods(c.Namespace).List)
	for _, pod := range pods[:min(most, len(pods))] {
		fmt.Fprintf(&text, "  %s %s node=%q seat=%q terminating=%t %s\n", pod.Name, pod.Status.Phase, pod.Spec.NodeName,
			pod.Annotations[SeatAnnotation], pod.DeletionTimestamp != nil, WhyPending(pod))
	}
	if len(pods) > most {
		fmt.Fprintf(&text, "  and %d more\n", len(pods)-most)
	}
	return text.String()
}
