package upstream

import (
	"errors"
	"fmt"
	"reflect"

	v1 "k8s.io/api/core/v1"
	affinityhelper "k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"
)

// private is the name of an unexported field of kube-scheduler's, which has the type T.
type private[T any] string

// All that Plimsoll uses. The compiler cannot check them, so checkPrivateFields does.
const (
	parallelizerField  private[fwk.Parallelizer]                         = "parallelizer"
	preFilterPlugins   private[[]fwk.PreFilterPlugin]                    = "preFilterPlugins"
	defaultConstraints private[[]v1.TopologySpreadConstraint]            = "defaultConstraints"
	systemDefaulted    private[bool]                                     = "systemDefaulted"
	affinityArgs       private[config.InterPodAffinityArgs]              = "args"
	addedPreferences   private[*affinityhelper.PreferredSchedulingTerms] = "addedPrefSchedTerms"
)

// checkPrivateFields is for start-up. Without one of them, scores would change with no word of why.
func checkPrivateFields(profile framework.Framework) error {
	spread := &podtopologyspread.PodTopologySpread{}
	return errors.Join(
		parallelizerField.check(profile), preFilterPlugins.check(profile), defaultConstraints.check(spread), systemDefaulted.check(spread),
		affinityArgs.check(&interpodaffinity.InterPodAffinity{}), addedPreferences.check(&nodeaffinity.NodeAffinity{}))
}

func (name private[T]) check(holder any) error {
	if name.in(holder) == nil {
		return fmt.Errorf("this build of Plimsoll does not suit its Kubernetes: %T has no field %s of type %v", holder, string(name), reflect.TypeFor[T]())
	}
	return nil
}

// in finds the field in the struct that holder points to, or returns nil.
func (name private[T]) in(holder any) *T {
	value := reflect.Indirect(reflect.ValueOf(holder))
	if value.Kind() != reflect.Struct {
		return nil
	}
	field := value.FieldByName(string(name))
	if !field.CanAddr() || field.Type() != reflect.TypeFor[T]() {
		return nil
	}
	return (*T)(field.Addr().UnsafePointer())
}

// read gives the zero value for a holder of another type, such as a plugin that only has a stock one's name.
func (name private[T]) read(holder any) (value T) {
	if field := name.in(holder); field != nil {
		value = *field
	}
	return value
}
