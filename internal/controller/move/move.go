package move

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/controller/standin"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/metrics"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

const (
	evictionTimeout = 30 * time.Second
	longestNote     = 1000 // the API server refuses an event with more than 1,024 bytes
)

// move is one pass over one workload.
type move struct {
	*Rebalancer
	*workload
	record   *record
	rehearse Rehearse
	balance  cshim.Balance
}

// attempt evicts at most one pod. If none has anywhere to go, it returns those that need a new node.
func (m *move) attempt(ctx context.Context) []standin.Need {
	m.weigh()
	if len(m.balance.Movers()) == 0 {
		return nil
	}
	tried, awaited, crowded := time.Now(), m.awaited(), false
	landings := map[types.UID]cycle.Landing{}
	for _, mover := range m.balance.Movers() {
		pod := m.pods[mover.Replica]
		if _, known := landings[likeness(pod)]; known {
			continue
		}
		landing, err := m.rehearse(ctx, cycle.Replacement{
			Pod: pod, Survey: m.config.ScaleUp && len(landings) == 0 && heedsOtherPods(pod),
			Eligible: func(node *v1.Node) bool { return mover.Helps(podinfo.PoolOf(node, m.rules)) },
			Awaited:  awaited,
		})
		if err != nil {
			klog.FromContext(ctx).Error(err, "Cannot tell where a pod's replacement would go", "pod", klog.KObj(pod))
			return nil
		}
		if landing.Node != nil {
			m.evict(ctx, pod, landing.Node)
			return nil
		}
		landings[likeness(pod)], crowded = landing, crowded || landing.Crowded
	}
	if crowded || !m.config.ScaleUp {
		return nil
	}
	return m.needsOf(ctx, landings, tried)
}

func (m *move) weigh() {
	m.balance = m.census.balance(m.workload)
	m.balance.NowMs = time.Now().UnixMilli()
	// The informer may not yet show that the evicted pod is leaving.
	if m.record.history.MovedMs > 0 && slices.ContainsFunc(m.pods, func(pod *v1.Pod) bool { return pod.UID == m.record.evicted }) {
		m.balance.InFlux++
	}
	m.rules.Weigh(m.replicas, &m.record.history, &m.balance)
	if m.balance.Setback.On() {
		m.warn(m.newest, "The last eviction brought this workload no nearer to its split")
	}
}

// likeness is equal for pods whose replacements would fit the same nodes.
func likeness(pod *v1.Pod) types.UID {
	claims := slices.ContainsFunc(pod.Spec.Volumes, func(volume v1.Volume) bool { return volume.PersistentVolumeClaim != nil })
	if kind := podinfo.ControllerKind(pod); kind == "ReplicaSet" && !claims && !heedsOtherPods(pod) {
		return metav1.GetControllerOfNoCopy(pod).UID
	}
	return pod.UID
}

func heedsOtherPods(pod *v1.Pod) bool {
	affinity := pod.Spec.Affinity
	return affinity != nil && affinity.PodAffinity != nil && len(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 ||
		affinity != nil && affinity.PodAntiAffinity != nil && len(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 ||
		slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(rule v1.TopologySpreadConstraint) bool {
			return rule.WhenUnsatisfiable == v1.DoNotSchedule
		})
}

func (m *move) evict(ctx context.Context, pod *v1.Pod, landing *v1.Node) {
	if !m.request(ctx, pod, nil) {
		return
	}
	m.record.history.Record(&m.balance, cshim.Evicted)
	m.record.evicted, m.record.landing = pod.UID, landing.Name
	metrics.RebalanceEvictions.WithLabelValues(m.config.Profile).Inc()
	m.recorder.Eventf(pod, nil, v1.EventTypeNormal, "Rebalanced", "Rebalance",
		"Evicted to bring the split back: pool %s has room again, and the split is short of %d replicas",
		podinfo.Quote(podinfo.PoolLabel(landing, m.rules.SplitBy())), m.balance.Owed)
}

// request records a refusal. The precondition spares a new pod of the same name.
func (m *move) request(ctx context.Context, pod *v1.Pod, dryRun []string) (granted bool) {
	ctx, cancel := context.WithTimeout(ctx, evictionTimeout)
	defer cancel()
	// By itself the client would retry a refusal for minutes, by which time the choice is stale.
	err := m.client.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		Body(&policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID)), DryRun: dryRun},
		}).MaxRetries(0).Do(ctx).Error()
	switch {
	case err == nil:
		return true
	case apierrors.IsNotFound(err), apierrors.IsConflict(err):
	case apierrors.IsTooManyRequests(err):
		m.record.history.Record(&m.balance, cshim.OverBudget)
		klog.FromContext(ctx).V(2).Info("A disruption budget puts off rebalancing", "pod", klog.KObj(pod))
	default:
		m.record.history.Record(&m.balance, cshim.EvictionFailed)
		klog.FromContext(ctx).Error(err, "Cannot evict a pod to rebalance its workload", "pod", klog.KObj(pod))
		m.warn(pod, failure(err))
	}
	return false
}

func failure(err error) string {
	if apierrors.IsForbidden(err) {
		return fmt.Sprintf("The scheduler may not evict this pod. It needs create on pods/eviction, which the chart grants with rebalance.enabled: %v", err)
	}
	return fmt.Sprintf("Cannot evict this pod: %v", err)
}

func (m *move) warn(pod *v1.Pod, cause string) {
	pause := time.Duration(m.record.history.PauseUntilMs-m.balance.NowMs) * time.Millisecond
	note := fmt.Sprintf("Rebalancing pauses for %v. %s", pause, cause)
	m.recorder.Eventf(pod, nil, v1.EventTypeWarning, "RebalanceFailed", "Rebalance", "%s", strings.ToValidUTF8(note[:min(len(note), longestNote)], ""))
}

// needsOf asks for nodes only if a pod could then be evicted, or they would stand empty.
func (m *move) needsOf(ctx context.Context, landings map[types.UID]cycle.Landing, tried time.Time) (needs []standin.Need) {
	movers := m.balance.Movers()
	foremost := m.pods[movers[0].Replica]
	if !m.request(ctx, foremost, []string{metav1.DryRunAll}) {
		return nil
	}
	if m.record.needySince.IsZero() {
		m.record.needySince = tried
	}
	allowed := landings[likeness(foremost)].Allowed
	for _, mover := range movers[:min(len(movers), int(m.balance.Owed))] {
		pod := m.pods[mover.Replica]
		needs = append(needs, standin.Need{
			Pod: pod, Rules: m.rules, Choice: cshim.Choice{First: mover.First}, Waits: true,
			Demand: landings[likeness(pod)].Demand, Allowed: func() []*v1.Node { return allowed },
			Since: m.record.needySince, Tried: tried,
		})
	}
	return needs
}
