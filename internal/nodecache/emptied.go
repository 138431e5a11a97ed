package nodecache

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"plimsoll.dev/plimsoll/cshim"
)

// SetEmptied names the nodes that moves have emptied or are emptying. They come last for new pods.
func (c *Cache) SetEmptied(names sets.Set[string]) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	changed := names.SymmetricDifference(c.emptied)
	c.emptied = names
	for name := range changed {
		if r := c.rowOf(name); r != nil {
			r.in.Emptied = cshim.FlagOf(names.Has(name))
			c.project(r)
		}
	}
}
