package seats

import (
	"testing"
	"testing/synctest"

	"plimsoll.dev/plimsoll/test/fixture"
)

func TestASeatThatChangesBackIsWrittenThoughTheInformerIsBehind(t *testing.T) {
	inCluster(t, func(c *cluster) {
		pod := c.create("web", split, fixture.On("spot"), seated(1))
		c.sync()
		for _, seat := range []int32{2, 1} {
			c.mutex.Lock()
			claim := c.claims[pod.UID]
			claim.move(claim.sequence.key, seat)
			c.enqueue(claim)
			c.mutex.Unlock()
			synctest.Wait()
		}
		c.expectWritten(2, map[string]string{"web": "1/-1"})
	})
}
