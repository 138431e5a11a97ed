package cshim

import (
	"reflect"
	"testing"
)

func TestCapacityMirrorsMatchTheHeader(t *testing.T) {
	for _, pair := range [][2]any{{PodLoad{}, cPodLoad{}}, {NodeLoad{}, cNodeLoad{}}} {
		mirror := reflect.TypeOf(pair[0])
		compareLayouts(t, mirror.Name(), mirror, reflect.TypeOf(pair[1]))
	}
}
