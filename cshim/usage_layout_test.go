package cshim

import (
	"reflect"
	"testing"
)

func TestUsageAndPlacementMirrorsMatchTheHeader(t *testing.T) {
	for _, pair := range [][2]any{
		{PodTrack{}, cPodTrack{}}, {LikeRecord{}, cLikeRecord{}}, {Period{}, cPeriod{}}, {Cluster{}, cCluster{}},
		{NodeClock{}, cNodeClock{}}, {NodeInfo{}, cNodeInfo{}}, {NodeFigures{}, cNodeFigures{}}, {PodFigures{}, cPodFigures{}},
		{ContainerRecord{}, cContainerRecord{}}, {StoredContainer{}, cStoredContainer{}}, {PastUse{}, cPastUse{}},
		{OOMKill{}, cOOMKill{}}, {Running{}, cRunning{}},
		{Placement{}, cPlacement{}}, {votes{}, cVotes{}}, {Pull{}, cPull{}},
	} {
		mirror := reflect.TypeOf(pair[0])
		compareLayouts(t, mirror.Name(), mirror, reflect.TypeOf(pair[1]))
	}
}
