package podinfo

import (
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"plimsoll.dev/plimsoll/cshim"
)

// written reads "split:spot=1 wait:5m" as annotations with a prefix.
func written(prefix, text string) map[string]string {
	annotations := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(pair, ":")
		annotations[prefix+name] = value
	}
	return annotations
}

func newResolver(t testing.TB, profile string) (r *Resolver, annotate func(map[string]string)) {
	defaults, err := ProfileDefaults(written("", profile))
	if err != nil {
		t.Fatal(err)
	}
	store := cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)
	return NewResolver(corelisters.NewNamespaceLister(store), defaults), func(annotations map[string]string) {
		if err := store.Update(&v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Annotations: annotations}}); err != nil {
			t.Fatal(err)
		}
	}
}

func podInShop(annotations string) *v1.Pod {
	return &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Annotations: written(Prefix, annotations)}}
}

func TestWhereEachRuleComesFrom(t *testing.T) {
	selects := func(key string) func(*v1.Pod) {
		return func(pod *v1.Pod) { pod.Spec.NodeSelector = map[string]string{key: "x"} }
	}
	prefersSpot := func(pod *v1.Pod) {
		pod.Spec.Affinity = &v1.Affinity{NodeAffinity: &v1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []v1.PreferredSchedulingTerm{
			{Preference: v1.NodeSelectorTerm{MatchExpressions: []v1.NodeSelectorRequirement{{Key: "cloud.google.com/gke-spot"}}}},
		}}}
	}
	daemon := func(pod *v1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}}
	}
	for name, row := range map[string]struct {
		pod, namespace, profile string
		change                  func(*v1.Pod)
		want                    string
	}{
		"each level":                   {"wait:1m seat:3", "wait:2m rebalance:true", "wait:3m rebalance:false split:a=1", nil, "rebalance<namespace split<profile wait<pod"},
		"the split comes whole":        {"split-max:a=1", "split:a=1", "split-min:a=1", nil, "split-max<pod"},
		"never inherited":              {"", "group:g seat:1 expected-memory:1Gi wait:1m", "", nil, "wait<namespace"},
		"a typo on the pod":            {"split:on-demand rebalance:flase", "split:spot=1 rebalance:true", "", nil, ""},
		"a typo on the namespace":      {"", "split:spot=1 split-min:one wait:1m", "split:a=1", nil, "wait<namespace"},
		"a DaemonSet":                  {"wait:1m", "split:a=1", "rebalance:true", daemon, "wait<pod"},
		"it selects a capacity type":   {"", "split:spot=1 wait:1m", "split:a=1 split-by:pool", selects("karpenter.sh/capacity-type"), "wait<namespace"},
		"it prefers a capacity type":   {"", "", "split:spot=1", prefersSpot, ""},
		"it selects the pools' label":  {"", "split:a=1 split-by:Pool", "", selects("pool"), ""},
		"it selects some other label":  {"", "split:spot=1", "", selects("pool"), "split<namespace"},
		"the pools have another label": {"", "split:a=1 split-by:pool", "", prefersSpot, "split<namespace split-by<namespace"},
	} {
		r, annotate := newResolver(t, row.profile)
		annotate(written(Prefix, row.namespace))
		pod := podInShop(row.pod)
		if row.change != nil {
			row.change(pod)
		}
		var got []string
		var inForce string
		for _, origin := range r.Origins(pod) {
			got = append(got, fmt.Sprintf("%s<%s", origin.Name, []string{"", "pod", "namespace", "profile"}[origin.Source]))
			inForce += " " + origin.Name + ":" + origin.Value
		}
		if strings.Join(got, " ") != row.want {
			t.Errorf("%s: got %q, want %q", name, got, row.want)
		}
		// The rules are those of a pod that has them all itself, whatever the spare held before.
		spare, _ := Rules(podInShop("split:z=1 wait:9m group:z"), nil)
		resolved := *r.Resolve(pod, spare).Rules
		resolved.Seat = 0
		if own, _ := Rules(podInShop(inForce), nil); resolved != *own {
			t.Errorf("%s: the rules are not those of%s", name, inForce)
		}
	}
}

func TestAChangeToANamespaceIsSeenAtOnce(t *testing.T) {
	r, annotate := newResolver(t, "")
	for _, step := range []struct {
		namespace string
		waitMs    int64
	}{{"wait:1s", 1000}, {"wait:2s", 2000}, {"", 0}} {
		annotate(written(Prefix, step.namespace))
		if rules, _ := r.Rules(podInShop(""), nil); rules.WaitMs != step.waitMs {
			t.Errorf("with %q, it waits %d ms", step.namespace, rules.WaitMs)
		}
	}
}

func TestAWrongArgumentIsNamed(t *testing.T) {
	for argument, want := range map[string]string{
		"split:spot=seventy":     `defaults.split: "spot=seventy" cannot be read`,
		"group:all":              `defaults has no key "group"`,
		"plimsoll.dev/split:a=1": "with no prefix",
	} {
		if _, err := ProfileDefaults(written("", argument)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", argument, err, want)
		}
	}
}

func TestAPlainPodAllocatesNothing(t *testing.T) {
	r, annotate := newResolver(t, "")
	annotate(map[string]string{"example.com/team": "shop"})
	pod := podInShop("")
	if allocations := testing.AllocsPerRun(10, func() { r.Resolve(pod, nil) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkResolve(b *testing.B) {
	for name, namespace := range map[string]string{"plain": "", "inherited": "split:spot=70% split-min:on-demand=1"} {
		b.Run(name, func(b *testing.B) {
			r, annotate := newResolver(b, "")
			annotate(written(Prefix, namespace))
			pod, spare := podInShop(""), new(cshim.Rules)
			for b.Loop() {
				r.Resolve(pod, spare)
			}
		})
	}
}
