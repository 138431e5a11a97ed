package cshim

import (
	"reflect"
	"testing"
)

func TestMoveMirrorsMatchTheHeader(t *testing.T) {
	for _, pair := range [][2]any{
		{MovePod{}, cMovePod{}}, {MoveNode{}, cMoveNode{}}, {MoveWorkload{}, cMoveWorkload{}},
		{MovePass{}, cMovePass{}},
	} {
		mirror := reflect.TypeOf(pair[0])
		compareLayouts(t, mirror.Name(), mirror, reflect.TypeOf(pair[1]))
	}
}
