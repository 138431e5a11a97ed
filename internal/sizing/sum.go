package sizing

import (
	"cmp"

	"plimsoll.dev/plimsoll/cshim"
)

// Total is one resource of all of a pod's lasting containers.
type Total struct {
	Written, Request, Peak, Size, Advised int64
	WatchedMs                             int64 // of the container that has had figures for the shortest time

	Known         bool   // each container has a peak
	EnoughHistory bool   // for a request below the written one, in each
	AtLimit       bool   // each one's size is its limit
	Alone         Reason // the first of any container
}

// Sum adds up what Advise returned.
func Sum(containers []Container, r cshim.Resource) Total {
	if len(containers) == 0 {
		return Total{}
	}
	t := Total{Known: true, EnoughHistory: true, AtLimit: true, WatchedMs: containers[0].Usage.WatchedMs}
	for i := range containers {
		c := &containers[i]
		t.Written, t.Request, t.Peak = t.Written+c.Written[r], t.Request+c.Request[r], t.Peak+c.Usage.Peak[r]
		t.Size, t.Advised, t.WatchedMs = t.Size+c.Size[r], t.Advised+c.Advised[r], min(t.WatchedMs, c.Usage.WatchedMs)
		t.Known, t.EnoughHistory = t.Known && c.Size[r] > 0, t.EnoughHistory && c.EnoughHistory()
		t.AtLimit, t.Alone = t.AtLimit && c.Size[r] == c.Limit[r], cmp.Or(t.Alone, c.Alone[r])
	}
	return t
}
