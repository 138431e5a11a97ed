// Package autoscaler finds out which autoscalers a cluster has, and what they are about to do.
//
// A managed cluster hides its autoscaler's pods and flags, so the signs are objects that every
// installation has: Cluster Autoscaler's status, and Karpenter's NodePools.
package autoscaler

import (
	"context"
	"errors"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/internal/args"
)

const (
	// Cluster Autoscaler rewrites this ConfigMap, in its own namespace, after each of its loops.
	statusName       = "cluster-autoscaler-status"
	statusTimeKey    = "cluster-autoscaler.kubernetes.io/last-updated"
	statusTimeLayout = "2006-01-02 15:04:05.999999999 -0700 MST"
	// One that was killed leaves its status behind.
	statusLasts = 15 * time.Minute
	// One that restarts deletes its status for a while, so a sign must be gone for this many looks.
	looksToForget = 3

	lookTimeout = 30 * time.Second
)

var karpenterAPI = schema.GroupVersion{Group: "karpenter.sh", Version: "v1"}

// Set says which autoscalers there are. A cluster that is changing over has both.
type Set struct{ ClusterAutoscaler, Karpenter bool }

// Resolve returns the autoscalers that a value of scaleUp.autoscaler stands for, where these were found.
func (found Set) Resolve(argument string) Set {
	if argument == args.Auto {
		return found
	}
	return Set{ClusterAutoscaler: argument == args.ClusterAutoscaler, Karpenter: argument == args.Karpenter}
}

// Buyer names the one that is asked for new nodes, or is args.None.
func (found Set) Buyer() string {
	switch {
	case found.Karpenter:
		return args.Karpenter
	case found.ClusterAutoscaler:
		return args.ClusterAutoscaler
	}
	return args.None
}

// Finder looks for the autoscalers. It is for one goroutine.
type Finder struct {
	client                       metadata.Interface
	clusterAutoscaler, karpenter sign
}

type sign struct {
	what      string // is listed
	looksLeft int    // before it is forgotten
	forbidden bool
}

// NewFinder makes no request.
func NewFinder(client metadata.Interface) *Finder {
	return &Finder{client, sign{what: "configmaps named " + statusName}, sign{what: "nodepools.karpenter.sh"}}
}

// Look makes two requests. If one of them fails, the set has what was known before.
func (f *Finder) Look(ctx context.Context, now time.Time) (Set, error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	// The selector lets a role grant this list for the one name. The API server answers from its cache.
	statuses, statusErr := f.client.Resource(v1.SchemeGroupVersion.WithResource("configmaps")).
		List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + statusName, ResourceVersion: "0"})
	written := statusErr == nil && slices.ContainsFunc(statuses.Items, func(status metav1.PartialObjectMetadata) bool {
		at, err := time.Parse(statusTimeLayout, status.Annotations[statusTimeKey])
		return err == nil && now.Sub(at) < statusLasts
	})
	// Helm leaves Karpenter's CRDs behind when it is uninstalled, so only a NodePool shows that it is there.
	pools, poolsErr := f.client.Resource(karpenterAPI.WithResource("nodepools")).List(ctx, metav1.ListOptions{Limit: 1})
	err := errors.Join(
		f.clusterAutoscaler.note(ctx, written, statusErr),
		f.karpenter.note(ctx, poolsErr == nil && len(pools.Items) > 0, poolsErr))
	return Set{ClusterAutoscaler: f.clusterAutoscaler.looksLeft > 0, Karpenter: f.karpenter.looksLeft > 0}, err
}

// note returns an error only if it leaves open whether the sign is there.
func (s *sign) note(ctx context.Context, seen bool, err error) error {
	forbidden := apierrors.IsForbidden(err)
	if err != nil && !forbidden && !apierrors.IsNotFound(err) {
		return err
	}
	if forbidden && !s.forbidden {
		klog.FromContext(ctx).Info("Plimsoll lacks a right that it needs to find an autoscaler, and goes on without", "list", s.what)
	}
	s.forbidden, s.looksLeft = forbidden, max(s.looksLeft-1, 0)
	if seen {
		s.looksLeft = looksToForget
	}
	return nil
}
