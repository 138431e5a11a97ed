package cshim

import (
	"reflect"
	"strings"
	"testing"
)

// A mirror that drifts from its C struct would hand C the wrong figures, silently.
func TestMirrorsMatchTheHeader(t *testing.T) {
	for _, pair := range [][2]any{
		{Settings{}, cSettings{}}, {Rules{}, cRules{}},
		{Demand{}, cDemand{}}, {Node{}, cNode{}}, {Figures{}, cFigures{}}, {Hold{}, cHold{}},
		{Choice{}, cChoice{}}, {Plan{}, cPlan{}}, {Sizing{}, cSizing{}}, {ContainerSize{}, cContainerSize{}},
	} {
		mirror := reflect.TypeOf(pair[0])
		compareLayouts(t, mirror.Name(), mirror, reflect.TypeOf(pair[1]))
	}
}

func compareLayouts(t *testing.T, path string, mirror, c reflect.Type) {
	t.Helper()
	switch {
	case mirror.Size() != c.Size():
		t.Errorf("%s has %d bytes, and %d in C", path, mirror.Size(), c.Size())
	case mirror == c: // only C uses it
	case c.Kind() == reflect.Array:
		compareLayouts(t, path+"[]", mirror.Elem(), c.Elem())
	case c.Kind() == reflect.Struct:
		for i := range mirror.NumField() {
			ours, theirs := mirror.Field(i), c.Field(i)
			if !strings.EqualFold(ours.Name, strings.ReplaceAll(theirs.Name, "_", "")) || ours.Offset != theirs.Offset {
				t.Errorf("%s.%s is at %d, where C has %s at %d", path, ours.Name, ours.Offset, theirs.Name, theirs.Offset)
			}
			compareLayouts(t, path+"."+ours.Name, ours.Type, theirs.Type)
		}
	}
}
