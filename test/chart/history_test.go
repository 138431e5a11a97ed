package chart

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applyv1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"plimsoll.dev/plimsoll/test/cluster"
)

const store = home + "-history"

func TestTheAccountMayMakeItsStoreAndNoOtherConfigMap(t *testing.T) {
	c := install(t, "")
	config, err := clientcmd.BuildConfigFromFlags("", c.KubeconfigFor(home, home))
	c.Must(err)
	configMaps := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps(home)
	c.Eventually("the role to take effect", func() bool { return may(c, "create configmaps "+home+"/"+store) })
	for name, allowed := range map[string]bool{store: true, "another": false, home: false} {
		_, err := configMaps.Apply(c.Context(), applyv1.ConfigMap(name, home), metav1.ApplyOptions{FieldManager: "test", DryRun: []string{metav1.DryRunAll}})
		if (allowed && err != nil) || (!allowed && !apierrors.IsForbidden(err)) {
			t.Errorf("applying %s gives %v", name, err)
		}
	}
}

func TestHistoryOutlastsAnUpgrade(t *testing.T) {
	const values = "usage: {interval: 250ms, warmUp: 1s}"
	c := install(t, values)
	c.Create(cluster.Node("a", "8", "16Gi"))
	c.Metrics.SetAppMemory("web", "1Gi")
	replica := startReplica(t, c, c.KubeconfigFor(home, home))
	c.Create(cluster.Deployment(1, cluster.Template("web")), cluster.Deployment(1, cluster.Template("batch", scheduledBy("plimsoll-pack"))))
	stored := func() *v1.ConfigMap {
		found, _ := c.Client.CoreV1().ConfigMaps(home).Get(c.Context(), store, metav1.GetOptions{})
		return found // empty if there is none
	}
	c.Eventually("the leader to write its store", func() bool { return len(stored().Data)+len(stored().BinaryData) > 0 })
	stop(replica)

	before := stored()
	upgrade(c, "shortlist: 8")
	if diff := cmp.Diff(before, stored()); diff != "" {
		t.Error(diff)
	}
}
