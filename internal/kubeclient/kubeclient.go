// Package kubeclient makes clients for Plimsoll's own requests.
package kubeclient

import (
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// Scheduler is the part of a framework handle that reaches the API server.
type Scheduler interface {
	ClientSet() kubernetes.Interface
	KubeConfig() *rest.Config
}

// New returns a client with a rate limit of its own, so that its requests delay no binding and wait
// behind none. The timeout, unlike a context's, leaves out the wait for that limit; 0 is none.
// A scheduler that was given no kubeconfig has only its own client.
func New(scheduler Scheduler, timeout time.Duration) (kubernetes.Interface, error) {
	if scheduler.KubeConfig() == nil {
		return scheduler.ClientSet(), nil
	}
	config := rest.CopyConfig(scheduler.KubeConfig())
	config.RateLimiter, config.Timeout = nil, timeout
	return kubernetes.NewForConfig(config)
}
