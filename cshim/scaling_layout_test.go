package cshim

import (
	"reflect"
	"testing"
)

func TestStandInAndRebalancingMirrorsMatchTheHeader(t *testing.T) {
	for _, pair := range [][2]any{
		{StandIn{}, cStandIn{}}, {CandidateNode{}, cCandidateNode{}}, {Rounds{}, cRounds{}},
		{MarkPod{}, cMarkPod{}}, {MarkNode{}, cMarkNode{}}, {markPass{}, cMarkPass{}},
		{Replica{}, cReplica{}}, {Balance{}, cBalance{}},
	} {
		mirror := reflect.TypeOf(pair[0])
		compareLayouts(t, mirror.Name(), mirror, reflect.TypeOf(pair[1]))
	}
}
