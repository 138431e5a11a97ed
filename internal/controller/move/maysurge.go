package move

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// This file tells a replacement that cannot come first from a move that should not be made at all.
// The first stops a pod that serves, so no passing error may be taken for it.

// vetSurge clears move.Surges if the pod must stop first. It returns false if that cannot be told now.
func (c *Controller) vetSurge(ctx context.Context, p *pass, move *cshim.Move) bool {
	pod := p.pods[move.Pod].pod
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var adopter string
	surges, err := c.deploymentSurges(ctx, p.ownerOf(pod).ReplicaSet)
	if surges {
		adopter, err = c.adopterOf(ctx, podinfo.Release(pod))
	}
	switch {
	case apierrors.IsForbidden(err):
		c.reportNoSurge(pod, err.Error())
	case err != nil:
		p.Record(*move, cshim.MoveFailed)
		c.reportPause(p, pod, p.byKey[p.pods[move.Pod].key], fmt.Sprintf("Cannot tell whether this pod's replacement may come first: %v", err))
		return false
	case adopter != "":
		c.reportNoSurge(pod, fmt.Sprintf("the selector of %s matches this pod too, so that would take it over", adopter))
	case surges:
		return true
	}
	p.Record(*move, cshim.MoveCannotSurge)
	move.Surges = 0
	return true
}

func (c *Controller) reportNoSurge(pod *v1.Pod, cause string) {
	c.event(pod, v1.EventTypeWarning, "RebalanceFailed", "The replacement cannot come first: "+cause)
}

func (c *Controller) deploymentSurges(ctx context.Context, set *appsv1.ReplicaSet) (bool, error) {
	owner := metav1.GetControllerOfNoCopy(set)
	deployment, err := c.client.AppsV1().Deployments(set.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
	return err == nil && deployment.UID == owner.UID && deploymentutil.MaxSurge(*deployment) > 0, err
}

// adopterOf names a controller that would adopt a released pod, and then delete it or one of its own
// as one too many. A chart may well give a DaemonSet and a Deployment the same selector, which does no
// harm while each pod has its controller.
func (c *Controller) adopterOf(ctx context.Context, released *v1.Pod) (string, error) {
	selects := func(written *metav1.LabelSelector) bool {
		selector, err := metav1.LabelSelectorAsSelector(written)
		return err == nil && selector.Matches(labels.Set(released.Labels))
	}
	informers := c.Framework.SharedInformerFactory()
	sets, _ := informers.Apps().V1().ReplicaSets().Lister().ReplicaSets(released.Namespace).List(labels.Everything()) // a lister never fails
	for _, set := range sets {
		if selects(set.Spec.Selector) {
			return "ReplicaSet " + set.Name, nil
		}
	}
	older, _ := informers.Core().V1().ReplicationControllers().Lister().ReplicationControllers(released.Namespace).List(labels.Everything())
	for _, set := range older {
		if selects(&metav1.LabelSelector{MatchLabels: set.Spec.Selector}) {
			return "ReplicationController " + set.Name, nil
		}
	}
	daemons, err := c.client.AppsV1().DaemonSets(released.Namespace).List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return "", err
	}
	for i := range daemons.Items {
		if selects(daemons.Items[i].Spec.Selector) {
			return "DaemonSet " + daemons.Items[i].Name, nil
		}
	}
	return "", nil
}

// cannotCreate returns why a ReplicaSet may not make a pod, or "".
func cannotCreate(set *appsv1.ReplicaSet) string {
	i := slices.IndexFunc(set.Status.Conditions, func(c appsv1.ReplicaSetCondition) bool {
		return c.Type == appsv1.ReplicaSetReplicaFailure && c.Status == v1.ConditionTrue && c.Reason == "FailedCreate"
	})
	if i < 0 {
		return ""
	}
	return set.Status.Conditions[i].Message
}

// Only this message has the figures, without the right to read quotas.
var exceededQuota = regexp.MustCompile(`exceeded quota: \S+, requested: (\S+), used: (\S+), limited: (\S+)$`)

// makesWay says whether a refused pod would be admitted once the old one has gone. That is so only of
// a quota, and not of one that has been lowered below its use, or if the old pod has been shrunk.
func makesWay(old *v1.Pod, refusal string) bool {
	figures := exceededQuota.FindStringSubmatch(refusal)
	if figures == nil {
		return false
	}
	requested, used, limited := quantities(figures[1]), quantities(figures[2]), quantities(figures[3])
	held := resourcehelper.PodRequests(old, resourcehelper.PodResourcesOptions{})
	for name, amount := range requested {
		after := used[name]
		if freed, isRequest := held[v1.ResourceName(strings.TrimPrefix(name, v1.DefaultResourceRequestsPrefix))]; isRequest {
			after.Add(amount)
			after.Sub(freed)
		}
		if after.Cmp(limited[name]) > 0 {
			return false
		}
	}
	return len(requested) > 0
}

// quantities reads "pods=2,requests.cpu=100m".
func quantities(text string) map[string]resource.Quantity {
	list := map[string]resource.Quantity{}
	for entry := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(entry, "=")
		if quantity, err := resource.ParseQuantity(value); err == nil {
			list[name] = quantity
		}
	}
	return list
}
