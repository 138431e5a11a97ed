package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
	"k8s.io/client-go/util/workqueue"
)

// ageAnnotation holds a duration: the kubelet reports that the pod started that long ago.
const ageAnnotation = "kubelet.test/age"

// slowInit names an init container that runs until Cluster.FinishInit.
const slowInit = "slow-init"

// Kubelets stands in for the kubelet of every node. A bound pod turns Running and Ready at once,
// a resize is applied at once, and a deleted pod goes after its shutdown time. The pods of a deleted node go at once, where a
// real cluster's pod garbage collector takes a minute.
type Kubelets struct {
	client kubernetes.Interface
	pods   corelisters.PodLister
	nodes  corelisters.NodeLister
	queue  workqueue.TypedRateLimitingInterface[cache.ObjectName]

	mu       sync.Mutex
	paused   map[string]bool // by namespace
	shutdown time.Duration
}

// Pause leaves bound pods Pending, as during an image pull, until Resume.
func (k *Kubelets) Pause() { k.PauseIn(metav1.NamespaceAll, true) }

// PauseIn pauses or resumes the pods of one namespace.
func (k *Kubelets) PauseIn(namespace string, paused bool) {
	k.change(func() { k.paused[namespace] = paused })
}

// Resume starts the pods that Pause or PauseIn kept.
func (k *Kubelets) Resume() { k.change(func() { clear(k.paused) }) }

// SetShutdownTime sets how long a deleted pod stays Terminating, within its grace period.
func (k *Kubelets) SetShutdownTime(d time.Duration) { k.change(func() { k.shutdown = d }) }

func (k *Kubelets) change(apply func()) {
	k.mu.Lock()
	apply()
	k.mu.Unlock()
	k.syncAll()
}

func (k *Kubelets) syncAll() {
	for _, pod := range listAll(k.pods.List) {
		k.queue.Add(cache.MetaObjectToName(pod))
	}
}

func startKubelets(ctx context.Context, client kubernetes.Interface, factory informers.SharedInformerFactory) (*Kubelets, error) {
	pods, nodes := factory.Core().V1().Pods(), factory.Core().V1().Nodes()
	k := &Kubelets{client: client, pods: pods.Lister(), nodes: nodes.Lister(), paused: map[string]bool{}, queue: workqueue.NewTypedRateLimitingQueue(
		workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](10*time.Millisecond, time.Second))}
	enqueue := func(object any) {
		if pod, ok := object.(*v1.Pod); ok && (pod.Spec.NodeName != "" || halfDeleted(pod)) {
			k.queue.Add(cache.MetaObjectToName(pod))
		}
	}
	_, podsErr := pods.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    enqueue,
		UpdateFunc: func(_, object any) { enqueue(object) },
	})
	_, nodesErr := nodes.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{DeleteFunc: func(any) { k.syncAll() }})
	context.AfterFunc(ctx, k.queue.ShutDown)
	for range workers {
		go k.work(ctx)
	}
	return k, errors.Join(podsErr, nodesErr)
}

func (k *Kubelets) work(ctx context.Context) {
	for {
		name, closed := k.queue.Get()
		if closed {
			return
		}
		if err := k.sync(ctx, name); err != nil && !apierrors.IsNotFound(err) {
			k.queue.AddRateLimited(name)
		} else {
			k.queue.Forget(name)
		}
		k.queue.Done(name)
	}
}

func (k *Kubelets) sync(ctx context.Context, name cache.ObjectName) error {
	pod, err := k.pods.Pods(name.Namespace).Get(name.Name)
	if err == nil && halfDeleted(pod) {
		return k.remove(ctx, pod)
	}
	if err != nil || pod.Spec.NodeName == "" {
		return err
	}
	k.mu.Lock()
	paused, shutdown := k.paused[metav1.NamespaceAll] || k.paused[pod.Namespace], k.shutdown
	k.mu.Unlock()

	switch {
	case k.nodeIsGone(ctx, pod.Spec.NodeName):
		return k.remove(ctx, pod)
	case pod.DeletionTimestamp != nil:
		grace := time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second
		if left := time.Until(pod.DeletionTimestamp.Add(min(shutdown, grace) - grace)); left > 0 {
			k.queue.AddAfter(name, left)
			return nil
		}
		return k.remove(ctx, pod)
	case pod.Status.Phase == v1.PodRunning:
		if applied := withResources(pod.DeepCopy()); !equality.Semantic.DeepEqual(applied.Status, pod.Status) {
			_, err = k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, applied, metav1.UpdateOptions{})
		}
	case pod.Status.Phase != v1.PodPending || paused || IsInitializing(pod):
	case slices.ContainsFunc(pod.Spec.InitContainers, func(c v1.Container) bool { return c.Name == slowInit }):
		_, err = k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, initializing(pod), metav1.UpdateOptions{})
	default:
		_, err = k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, started(pod), metav1.UpdateOptions{})
	}
	return err
}

// The API server deletes an unbound pod in two writes. If it stops between them, no kubelet will
// finish the job, and a real cluster leaves it to the pod garbage collector.
func halfDeleted(pod *v1.Pod) bool {
	return pod.Spec.NodeName == "" && pod.DeletionTimestamp != nil && len(pod.Finalizers) == 0
}

func (k *Kubelets) nodeIsGone(ctx context.Context, name string) bool {
	_, err := k.nodes.Get(name)
	if err != nil { // the cache may only be behind
		_, err = k.client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	}
	return apierrors.IsNotFound(err)
}

func (k *Kubelets) remove(ctx context.Context, pod *v1.Pod) error {
	api := k.client.CoreV1().Pods(pod.Namespace)
	// A Job waits for the final phase before it lets go of its pod.
	if len(pod.Finalizers) > 0 && !finished(pod) {
		if _, err := api.UpdateStatus(ctx, stopped(pod, v1.PodFailed), metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	return api.Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
	})
}

func finished(pod *v1.Pod) bool {
	return pod.Status.Phase == v1.PodSucceeded || pod.Status.Phase == v1.PodFailed
}

func startTime(pod *v1.Pod) metav1.Time {
	age, _ := time.ParseDuration(pod.Annotations[ageAnnotation])
	return metav1.NewTime(time.Now().Add(-age))
}

func initializing(pod *v1.Pod) *v1.Pod {
	at := startTime(pod)
	pod = pod.DeepCopy()
	pod.Status.StartTime = &at
	waiting := func(containers []v1.Container) (statuses []v1.ContainerStatus) {
		for _, container := range containers {
			state := v1.ContainerState{Waiting: &v1.ContainerStateWaiting{Reason: "PodInitializing"}}
			if container.Name == slowInit {
				state = v1.ContainerState{Running: &v1.ContainerStateRunning{StartedAt: at}}
			}
			statuses = append(statuses, v1.ContainerStatus{Name: container.Name, Image: container.Image, State: state})
		}
		return statuses
	}
	pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses = waiting(pod.Spec.InitContainers), waiting(pod.Spec.Containers)
	return pod
}

var podsStarted atomic.Uint32

// nextAddress is in a range that is kept for tests. Nothing listens there, but an endpoint needs one.
func nextAddress() string {
	count := podsStarted.Add(1)
	return fmt.Sprintf("198.18.%d.%d", count>>8%256, count%256)
}

func started(pod *v1.Pod) *v1.Pod {
	at := startTime(pod)
	if IsInitializing(pod) {
		at = metav1.Now()
	}
	pod = pod.DeepCopy()
	pod.Status.Phase, pod.Status.StartTime = v1.PodRunning, cmp.Or(pod.Status.StartTime, &at)
	pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses = nil, nil
	if pod.Status.PodIP == "" && !pod.Spec.HostNetwork {
		pod.Status.PodIP = nextAddress()
	}
	for _, kind := range []v1.PodConditionType{v1.PodScheduled, v1.PodInitialized, v1.ContainersReady, v1.PodReady} {
		if !slices.ContainsFunc(pod.Status.Conditions, func(c v1.PodCondition) bool { return c.Type == kind }) {
			pod.Status.Conditions = append(pod.Status.Conditions, v1.PodCondition{Type: kind, Status: v1.ConditionTrue, LastTransitionTime: at})
		}
	}
	status := func(container v1.Container, running bool) v1.ContainerStatus {
		state := v1.ContainerState{Terminated: &v1.ContainerStateTerminated{Reason: "Completed", StartedAt: at, FinishedAt: at}}
		if running {
			state = v1.ContainerState{Running: &v1.ContainerStateRunning{StartedAt: at}}
		}
		return v1.ContainerStatus{Name: container.Name, Image: container.Image, Ready: true, Started: &running, State: state}
	}
	for _, container := range pod.Spec.InitContainers {
		pod.Status.InitContainerStatuses = append(pod.Status.InitContainerStatuses, status(container, isSidecar(container)))
	}
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, status(container, true))
	}
	return withResources(pod)
}

// withResources reports that the containers have what they request. It takes for granted that the node has room.
func withResources(pod *v1.Pod) *v1.Pod {
	report := func(containers []v1.Container, statuses []v1.ContainerStatus) {
		for i := range min(len(containers), len(statuses)) {
			statuses[i].Resources = &containers[i].Resources
		}
	}
	report(pod.Spec.InitContainers, pod.Status.InitContainerStatuses)
	report(pod.Spec.Containers, pod.Status.ContainerStatuses)
	return pod
}

func isSidecar(container v1.Container) bool {
	return container.RestartPolicy != nil && *container.RestartPolicy == v1.ContainerRestartPolicyAlways
}

func stopped(pod *v1.Pod, phase v1.PodPhase) *v1.Pod {
	pod, now := pod.DeepCopy(), metav1.Now()
	pod.Status.Phase = phase
	for i, condition := range pod.Status.Conditions {
		if condition.Type == v1.PodReady || condition.Type == v1.ContainersReady {
			pod.Status.Conditions[i] = v1.PodCondition{Type: condition.Type, Status: v1.ConditionFalse, LastTransitionTime: now}
		}
	}
	for i := range pod.Status.ContainerStatuses {
		status := &pod.Status.ContainerStatuses[i]
		end := &v1.ContainerStateTerminated{Reason: "Completed", FinishedAt: now}
		if phase == v1.PodFailed {
			end.Reason, end.ExitCode = "Error", 143
		}
		status.Ready, status.Started, status.State = false, new(false), v1.ContainerState{Terminated: end}
	}
	return pod
}

// Finish makes a running pod's containers exit with status 0.
func (c *Cluster) Finish(pod *v1.Pod) {
	c.t.Helper()
	c.updateStatus(pod, func(pod *v1.Pod) *v1.Pod { return stopped(pod, v1.PodSucceeded) })
}

// FinishInit ends the init container of a SlowInit pod, and starts its other containers.
func (c *Cluster) FinishInit(pod *v1.Pod) {
	c.t.Helper()
	c.updateStatus(pod, started)
}

// RestartContainers reports that a running pod's containers have just crashed and started again.
func (c *Cluster) RestartContainers(pod *v1.Pod) { c.t.Helper(); c.restart(pod, "Error", 1) }

// KillForMemory is RestartContainers after an OOM kill.
func (c *Cluster) KillForMemory(pod *v1.Pod) { c.t.Helper(); c.restart(pod, "OOMKilled", 137) }

// EvictForMemory ends a pod as a kubelet does whose node has run out.
func (c *Cluster) EvictForMemory(pod *v1.Pod) {
	c.t.Helper()
	c.updateStatus(pod, func(pod *v1.Pod) *v1.Pod {
		pod = stopped(pod, v1.PodFailed)
		pod.Status.Reason, pod.Status.Message = "Evicted", "The node was low on resource: memory."
		return pod
	})
}

func (c *Cluster) restart(pod *v1.Pod, reason string, exitCode int32) {
	c.t.Helper()
	c.updateStatus(pod, func(pod *v1.Pod) *v1.Pod {
		for i := range pod.Status.ContainerStatuses {
			status := &pod.Status.ContainerStatuses[i]
			status.RestartCount++
			status.LastTerminationState.Terminated = &v1.ContainerStateTerminated{
				Reason: reason, ExitCode: exitCode, StartedAt: status.State.Running.StartedAt, FinishedAt: metav1.Now(),
			}
			status.State.Running.StartedAt = metav1.Now()
		}
		return pod
	})
}

// Backdate moves the times of a pod's conditions into the past.
func (c *Cluster) Backdate(pod *v1.Pod, by time.Duration) {
	c.t.Helper()
	c.updateStatus(pod, func(pod *v1.Pod) *v1.Pod {
		for i, condition := range pod.Status.Conditions {
			pod.Status.Conditions[i].LastTransitionTime.Time = condition.LastTransitionTime.Add(-by)
		}
		return pod
	})
}

func (c *Cluster) updateStatus(pod *v1.Pod, change func(*v1.Pod) *v1.Pod) {
	c.t.Helper()
	api := c.Client.CoreV1().Pods(pod.Namespace)
	c.Must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		latest, err := api.Get(c.Context(), pod.Name, metav1.GetOptions{})
		if err == nil {
			_, err = api.UpdateStatus(c.Context(), change(latest), metav1.UpdateOptions{})
		}
		return err
	}))
}
