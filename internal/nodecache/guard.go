package nodecache

import "plimsoll.dev/plimsoll/cshim"

// GuardNewNodes turns that setting on or off while the scheduler runs. C reads it only under the cache's lock.
func (c *Cache) GuardNewNodes(on bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.args.Settings.GuardNewNodes = cshim.FlagOf(on)
}
