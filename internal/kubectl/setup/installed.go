package setup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// Where the chart keeps the configuration.
const (
	chartName       = "plimsoll"
	chartSelector   = "app.kubernetes.io/name=" + chartName
	chartKey        = "scheduler.yaml"
	chartAnnotation = "config/" + chartKey
	chartVolume     = "config"
)

// Installed reads the configuration that the installed scheduler runs. It returns nil if there is
// none, and an error to be shown as a note if there may be one that cannot be used.
func Installed(ctx context.Context, client kubernetes.Interface) (*Setup, error) {
	found, err := findConfigMap(ctx, client)
	if apierrors.IsForbidden(err) {
		return nil, errors.New("you may not read ConfigMap plimsoll/plimsoll")
	}
	if found == nil {
		return nil, err
	}
	inForce := fromConfigMap(found)
	var notes []string
	if running, ok := fromReplica(ctx, client, found.Namespace); ok && running.differsFrom(inForce) {
		notes = append(notes, fmt.Sprintf("The scheduler's ready replicas do not run what %s holds, so theirs is used.", inForce.origin))
		inForce = running
	}
	s, err := Parse([]byte(inForce.text), inForce.origin)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", inForce.origin, err)
	}
	s.Notes = append(s.Notes, notes...)
	return s, nil
}

// configText is a configuration and where it was found.
type configText struct{ text, origin string }

func (c configText) differsFrom(other configText) bool {
	return strings.TrimSpace(c.text) != strings.TrimSpace(other.text)
}

func fromConfigMap(holder *v1.ConfigMap) configText {
	return configText{holder.Data[chartKey], fmt.Sprintf("ConfigMap %s/%s", holder.Namespace, holder.Name)}
}

// fromReplica reads what the oldest ready replica mounts. While a bad upgrade is stalled, the
// ConfigMap shows what was asked for, and only the replicas show what is in force.
func fromReplica(ctx context.Context, client kubernetes.Interface, namespace string) (configText, bool) {
	list, err := client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: chartSelector})
	if err != nil {
		return configText{}, false // the ConfigMap is right at all other times
	}
	ready := slices.DeleteFunc(list.Items, func(pod v1.Pod) bool { return pod.DeletionTimestamp != nil || !podutil.IsPodReady(&pod) })
	if len(ready) == 0 {
		return configText{}, false
	}
	oldest := slices.MinFunc(ready, func(a, b v1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	if text := oldest.Annotations[chartAnnotation]; text != "" {
		return configText{text, fmt.Sprintf("Pod %s/%s", namespace, oldest.Name)}, true
	}
	for _, volume := range oldest.Spec.Volumes {
		if volume.Name == chartVolume && volume.ConfigMap != nil {
			if holder, err := client.CoreV1().ConfigMaps(namespace).Get(ctx, volume.ConfigMap.Name, metav1.GetOptions{}); err == nil {
				return fromConfigMap(holder), true
			}
		}
	}
	return configText{}, false
}

func findConfigMap(ctx context.Context, client kubernetes.Interface) (*v1.ConfigMap, error) {
	usual, usualErr := client.CoreV1().ConfigMaps(chartName).Get(ctx, chartName, metav1.GetOptions{})
	if usualErr == nil {
		return usual, nil
	}
	list, err := client.CoreV1().ConfigMaps(metav1.NamespaceAll).List(ctx, metav1.ListOptions{LabelSelector: chartSelector})
	if apierrors.IsForbidden(err) {
		// The plain manifests' ConfigMap has a hash in its name.
		list, err = client.CoreV1().ConfigMaps(chartName).List(ctx, metav1.ListOptions{LabelSelector: chartSelector})
	}
	if apierrors.IsForbidden(err) && apierrors.IsNotFound(usualErr) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var newest *v1.ConfigMap // `kubectl apply -k` leaves the earlier ones behind
	for i := range list.Items {
		candidate := &list.Items[i]
		if candidate.Data[chartKey] == "" {
			continue
		}
		if newest != nil && newest.Namespace != candidate.Namespace {
			return nil, fmt.Errorf("namespaces %s and %s both have one; choose with --config", newest.Namespace, candidate.Namespace)
		}
		if newest == nil || newest.CreationTimestamp.Before(&candidate.CreationTimestamp) {
			newest = candidate
		}
	}
	return newest, nil
}
