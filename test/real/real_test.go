//go:build realnodes

package real

import (
	"testing"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/test/cluster"
)

func TestRealNodes(t *testing.T) {
	bed := Start(t)
	for _, c := range Cases {
		t.Run(c.Name+"/plimsoll", func(t *testing.T) { c.CheckPlimsoll(t, bed.Play(t, c, cluster.SchedulerName)) })
		t.Run(c.Name+"/stock", func(t *testing.T) { c.CheckStock(t, bed.Play(t, c, v1.DefaultSchedulerName)) })
	}
	t.Run("resize", bed.Resize)
	t.Run("replacement-first", bed.Move)
}
