package cshim

import "testing"

// Every pod makes this call. It passes structs of Go pointers, which cgo must neither refuse nor copy to the heap.
func TestScheduleAllocatesNothing(t *testing.T) {
	table, attempt, rules, replicas := NewNodeTable(&Settings{}, 4), &Attempt{}, &Rules{}, []int32{0, 1}
	attempt.Begin(table)
	allocations := testing.AllocsPerRun(100, func() {
		attempt.Placement = Placement{Nominated: -1}
		if request, err := attempt.Schedule(rules, replicas); request != Done || err != nil {
			t.Errorf("got request %d and error %v", request, err)
		}
	})
	if allocations != 0 {
		t.Errorf("a call makes %v allocations", allocations)
	}
	if attempt.Verdicts[3]&Empty == 0 {
		t.Errorf("the verdicts on empty slots are %v", attempt.Verdicts)
	}
}
