package check

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
)

// podIndex says whether a selector matches any pod, with no walk over the whole namespace.
type podIndex struct {
	byLabel    map[podLabel][]labels.Set
	answers    map[[2]string]bool          // by namespace and selector
	schedulers map[string]sets.Set[string] // that each namespace's pods name
	working    sets.Set[string]            // the schedulers named by a bound pod
}

// podLabel stands for every pod with the key if anyValue is set, and for every pod if the key is empty too.
type podLabel struct {
	namespace, key, value string
	anyValue              bool
}

func newPodIndex() *podIndex {
	return &podIndex{map[podLabel][]labels.Set{}, map[[2]string]bool{}, map[string]sets.Set[string]{}, sets.New[string]()}
}

func (x *podIndex) add(pod *v1.Pod) {
	file := func(l podLabel) { x.byLabel[l] = append(x.byLabel[l], pod.Labels) }
	file(podLabel{namespace: pod.Namespace, anyValue: true})
	for key, value := range pod.Labels {
		file(podLabel{pod.Namespace, key, value, false})
		file(podLabel{pod.Namespace, key, "", true})
	}
	if x.schedulers[pod.Namespace] == nil {
		x.schedulers[pod.Namespace] = sets.New[string]()
	}
	x.schedulers[pod.Namespace].Insert(pod.Spec.SchedulerName)
	if pod.Spec.NodeName != "" {
		x.working.Insert(pod.Spec.SchedulerName)
	}
}

func (x *podIndex) matchesAny(namespace string, selector labels.Selector) bool {
	requirements, selects := selector.Requirements()
	if !selects {
		return false
	}
	question := [2]string{namespace, selector.String()}
	answer, known := x.answers[question]
	if !known {
		answer = slices.ContainsFunc(x.candidates(namespace, requirements), func(list []labels.Set) bool {
			return slices.ContainsFunc(list, func(own labels.Set) bool { return selector.Matches(own) })
		})
		x.answers[question] = answer
	}
	return answer
}

// candidates returns the pods that meet the rarest requirement.
func (x *podIndex) candidates(namespace string, requirements labels.Requirements) [][]labels.Set {
	best := [][]labels.Set{x.byLabel[podLabel{namespace: namespace, anyValue: true}]}
	fewest := len(best[0])
	for _, r := range requirements {
		var lists [][]labels.Set
		switch r.Operator() {
		case selection.Equals, selection.In:
			for _, value := range r.ValuesUnsorted() {
				lists = append(lists, x.byLabel[podLabel{namespace, r.Key(), value, false}])
			}
		case selection.Exists:
			lists = append(lists, x.byLabel[podLabel{namespace, r.Key(), "", true}])
		default:
			continue
		}
		count := 0
		for _, list := range lists {
			count += len(list)
		}
		if count < fewest {
			best, fewest = lists, count
		}
	}
	return best
}
