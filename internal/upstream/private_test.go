package upstream

import (
	"strings"
	"testing"

	"k8s.io/kubernetes/pkg/scheduler/framework"
)

func TestAFieldThatIsGoneOrChangedStopsTheStart(t *testing.T) {
	type changed struct {
		framework.Framework
		parallelizer int
	}
	_, err := FrameworkOf(&changed{parallelizer: 16})
	for _, field := range []string{"parallelizer", "preFilterPlugins"} {
		if err == nil || !strings.Contains(err.Error(), "has no field "+field) {
			t.Errorf("the error does not name %s: %v", field, err)
		}
	}
}
