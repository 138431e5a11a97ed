package setup

import (
	"context"
	"errors"
	"fmt"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// Where the chart keeps the configuration.
const (
	chartName = "plimsoll"
	chartKey  = "scheduler.yaml"
)

// Installed reads the configuration that the chart installed. It returns nil if there is none, and
// an error to be shown as a note if there may be one that cannot be used.
func Installed(ctx context.Context, client kubernetes.Interface) (*Setup, error) {
	found, err := findConfigMap(ctx, client)
	if apierrors.IsForbidden(err) {
		return nil, errors.New("you may not read ConfigMap plimsoll/plimsoll")
	}
	if found == nil {
		return nil, err
	}
	origin := fmt.Sprintf("ConfigMap %s/%s", found.Namespace, found.Name)
	s, err := Parse([]byte(found.Data[chartKey]), origin)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", origin, err)
	}
	return s, nil
}

func findConfigMap(ctx context.Context, client kubernetes.Interface) (*v1.ConfigMap, error) {
	usual, usualErr := client.CoreV1().ConfigMaps(chartName).Get(ctx, chartName, metav1.GetOptions{})
	if usualErr == nil {
		return usual, nil
	}
	list, err := client.CoreV1().ConfigMaps(metav1.NamespaceAll).List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=" + chartName})
	if apierrors.IsForbidden(err) && apierrors.IsNotFound(usualErr) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var found *v1.ConfigMap
	for i := range list.Items {
		candidate := &list.Items[i]
		if candidate.Data[chartKey] == "" {
			continue
		}
		if found != nil {
			return nil, fmt.Errorf("namespaces %s and %s both have one; choose with --config", found.Namespace, candidate.Namespace)
		}
		found = candidate
	}
	return found, nil
}
